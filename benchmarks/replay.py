"""Play real histories through the hooks, and score what the agent is told.

A history is a folder of Claude Code logs, with HISTORY.labels.json beside it. Its conversations are played line by line
in time order, for an agent that never calls a memory tool. The hooks' code runs in this process, as in a warm one.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import answers
from harness import arguments, leave_real_homes, report
from labels import count_lessons, labels_of
from questions import answered

from expmem.cognition.reflection.auto import reflect_automatically
from expmem.hosts.hooks.answer import answer, call_in, is_quiet
from expmem.hosts.open_store import open_store
from expmem.hosts.registry import get_host
from expmem.model.record import Record
from expmem.model.search import Query
from expmem.records.searching import run_query
from expmem.settings import Settings

Line = dict[str, Any]

_ACTING_TOOLS = ("Bash", "Edit", "MultiEdit", "Write")  # the others are played only when they fail
_NOT_TYPED = re.compile(
    r"\s*(?:<(?:command-|local-command|bash-|task-notification|system)|\[Request interrupted|Caveat:)"
)
_NOTICE = re.compile(r'<expmem kind="(?:pressure|reflection|recovery)">.*?</expmem>', re.DOTALL)
_SHARES = ("helped", "quiet", "failures helped", "quiet at other failures")
_OF_THE_STORE = ("questions R@5", "lesson precision", "lesson recall")


@dataclass
class Step:
    """One run of a hook. `uuid` is that of the log's line, and `text` is the prompt, command or error."""

    session: str
    moment: str
    uuid: str | None
    text: str
    told: str


class Player:
    """Stands in for the host: it writes the logs and fires the hooks."""

    def __init__(self, folder: Path, project: Path) -> None:
        self.home, self.project = str(folder / "store"), project
        os.environ.update(CLAUDE_CONFIG_DIR=str(folder / "claude"), CLAUDE_PROJECT_DIR=str(project))
        self.logs = folder / "claude" / "projects" / re.sub(r"\W", "-", str(project))
        self.logs.mkdir(parents=True)
        self.hook = get_host("claude").hook()
        self.call = open_store(self.home, workspace=project, watch=False)
        self.call.store.embedder.fetch()
        self.lessons: list[Record] = []  # that a model wrote

    def play(self, session: str, lines: list[Line]) -> Iterator[Step]:
        tool_calls: dict[str, Line] = {}
        yield Step(session, "start", None, "", self._fire(session, "SessionStart", source="startup"))
        for line in lines:
            if not line.get("isSidechain"):
                yield from self._before_logging(session, line, tool_calls)
            with (self.logs / f"{session}.jsonl").open("a", encoding="utf-8") as log:
                log.write(json.dumps(line, ensure_ascii=False) + "\n")
            yield from self._after_logging(session, line, tool_calls)
        self._fire(session, "Stop")
        self._fire(session, "SessionEnd", reason="other")
        if self.call.settings.llm.command:
            self._reflect()
        # A warm process indexes while the user is away.
        run_query(self.call, self.call.libraries(), Query(text="index", tier="all"))

    def _reflect(self) -> None:
        result = reflect_automatically(self.call)
        for cause in result.failed.values():
            sys.exit(cause)
        self.lessons += (lesson for run in result.completed for lesson in run.insights)

    def _before_logging(self, session: str, line: Line, tool_calls: dict[str, Line]) -> Iterator[Step]:
        if prompt := _prompt_in(line):
            self._fire(session, "Stop")
            yield Step(session, "prompt", line["uuid"], prompt, self._fire(session, "UserPromptSubmit", prompt=prompt))
        for result in _parts(line.get("message"), "tool_result"):
            tool_call, output = tool_calls.get(result["tool_use_id"], {}), _text_of(result)
            if result.get("is_error"):
                told = self._fire(session, "PostToolUseFailure", **tool_call, error=output)
                yield Step(session, "failure", line["uuid"], output, told)
            elif tool_call.get("tool_name") in _ACTING_TOOLS:
                if (file := Path(tool_call["tool_input"].get("file_path", ""))).is_relative_to(self.project):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.touch()
                told = self._fire(session, "PostToolUse", **tool_call, tool_response={"stdout": output})
                yield Step(session, "result", line["uuid"], "", told)

    def _after_logging(self, session: str, line: Line, tool_calls: dict[str, Line]) -> Iterator[Step]:
        for use in [] if line.get("isSidechain") else _parts(line.get("message"), "tool_use"):
            tool_calls[use["id"]] = {"tool_name": use["name"], "tool_input": use["input"], "tool_use_id": use["id"]}
            if use["name"] in _ACTING_TOOLS:
                act = use["input"].get("command") or use["input"].get("file_path", "")
                yield Step(
                    session, "act", line["uuid"], act, self._fire(session, "PreToolUse", **tool_calls[use["id"]])
                )
        if line.get("subtype") == "compact_boundary":
            yield Step(session, "compaction", line["uuid"], "", self._fire(session, "SessionStart", source="compact"))

    def _fire(self, session: str, event: str, **fields: object) -> str:
        where = {
            "session_id": session,
            "transcript_path": str(self.logs / f"{session}.jsonl"),
            "cwd": str(self.project),
        }
        request = self.hook.request(self.home, where | fields | {"hook_event_name": event})
        if not request or is_quiet(self.call.store.conversation_states, request):
            return ""
        said = answer(call_in(self.call, request), request)
        return said.text or said.objection


def _parts(message: Line | None, kind: str) -> list[Line]:
    content = (message or {}).get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part for part in parts if part.get("type") == kind]


def _text_of(message: Line | None) -> str:
    return "\n".join(part.get("text", "") for part in _parts(message, "text"))


def _prompt_in(line: Line) -> str:
    if line["type"] != "user" or line.get("isMeta") or line.get("isCompactSummary"):
        return ""
    text = _text_of(line.get("message"))
    return "" if not text.strip() or _NOT_TYPED.match(text) else text


def conversations(history: Path, project: Path) -> list[tuple[str, list[Line]]]:
    """Return the conversations in time order, as if they were held in `project` and the last had just ended."""
    logs = {}
    for log in history.glob("*.jsonl"):
        text = log.read_text(encoding="utf-8").replace(f"/home/dev/{history.name}", project.as_posix())
        logs[log.stem] = [json.loads(line) for line in text.split("\n") if line]
    timed = [
        (line, datetime.fromisoformat(line["timestamp"]))
        for log in logs.values()
        for line in log
        if line.get("timestamp")
    ]
    age = datetime.now(UTC) - max(at for _, at in timed)
    for line, at in timed:
        line["timestamp"] = f"{at + age:%Y-%m-%dT%H:%M:%S.%fZ}"
    return sorted(logs.items(), key=lambda log: min(line["timestamp"] for line in log[1] if line.get("timestamp")))


def replay(history: Path, folder: Path) -> tuple[list[Step], Counter[str]]:
    """Return every step, and the counts for all scores."""
    (project := folder / history.name).mkdir()
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    player, labels = Player(folder, project), labels_of(history)
    with closing(player.call.store):
        steps = [step for session, lines in conversations(history, project) for step in player.play(session, lines)]
        found = answered(player.call, history, labels)
    for step in steps:  # a label's key may name the project's folder
        step.told = step.told.replace(project.as_posix(), f"/home/dev/{history.name}")
    counts = count(steps, labels)
    counts.update({"questions R@5": sum(found), "of questions R@5": len(found)})
    counts.update(count_lessons(player.lessons, history) if player.lessons else {})
    return steps, counts


def count(steps: list[Step], labels: dict[str, Any]) -> Counter[str]:
    """Return how often each score held, and under "of SCORE" how often it could have."""
    place = {step.uuid: number for number, step in reversed(list(enumerate(steps)))}

    def was_told(label: Line, until_next_prompt: bool) -> bool:
        here = place[label["uuid"]]
        first = next(n for n in range(here, -1, -1) if steps[n].moment in ("start", "compaction"))
        later = (n for n in range(here + 1, len(steps)) if steps[n].moment in ("start", "prompt"))
        told = " ".join(step.told for step in steps[first : next(later, None) if until_next_prompt else here + 1])
        return any(_folded(key) in _folded(told) for key in label["keys"])

    def was_quiet(uuid: str) -> bool:
        return not _NOTICE.sub("", steps[place[uuid]].told).strip()

    outcomes = (
        [was_told(need, True) for need in labels["needs"] if need["uuid"] in place],
        [was_quiet(uuid) for uuid in labels["quiet"] if uuid in place],
        [was_told(failure, False) for failure in labels["failures"] if failure["uuid"] in place],
        [was_quiet(uuid) for uuid in labels["quietFailures"] if uuid in place],
    )
    counts = Counter(sessions=sum(step.moment == "start" for step in steps))
    counts["characters"] = sum(len(step.told) for step in steps)
    for name, held in zip(_SHARES, outcomes, strict=True):
        counts.update({name: sum(held), f"of {name}": len(held)})
    return counts


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def scores(counts: Counter[str]) -> dict[str, object]:
    shares = {
        name: f"{counts[name] / total:.2f} ({counts[name]}/{total})"
        for name in (*_SHARES, *_OF_THE_STORE)
        if (total := counts[f"of {name}"])
    }
    return {
        "sessions": counts["sessions"],
        **shares,
        "characters a session": counts["characters"] // counts["sessions"],
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("histories", type=Path, nargs="+", help="the histories' folders")
    parser.add_argument("--model", default=Settings().model, help="the embedding model, or none")
    parser.add_argument("--dump", action="store_true", help="write every step to told/HISTORY.json in the work folder")
    parser.add_argument(
        "--reflect", choices=answers.MODES, help="reflect after each conversation, with the answers in the work folder"
    )
    asked = parser.parse_args()
    leave_real_homes(asked.work)
    os.environ["EXPMEM_MODEL"] = asked.model
    counts = {}
    for history in map(Path.absolute, asked.histories):
        if asked.reflect:
            os.environ.update(answers.settings(asked.work / "answers" / history.name, asked.reflect))
        with tempfile.TemporaryDirectory(dir=asked.work) as folder:
            steps, counts[history.name] = replay(history, Path(folder))
        if asked.dump:
            (told := asked.work / "told").mkdir(exist_ok=True)
            (told / f"{history.name}.json").write_text(json.dumps(list(map(asdict, steps)), indent=1))
    counts["all"] = sum(counts.values(), Counter())
    report(asked.work, "replay", {name: scores(one) for name, one in counts.items()})


if __name__ == "__main__":
    main()
