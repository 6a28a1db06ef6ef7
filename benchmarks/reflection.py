"""Scores the lessons that a language model distils from real histories.

A history is a folder of Claude Code logs, with `NAME.labels.json` in the folder of `--labels`.

`step` runs `expmem reflect --auto --since` over one history, with an `llm.command` that replays the answers in
`--work`. At the first request that has none, it writes that request to a file and stops. Whoever answers, a person or
a model, writes the answer beside it and steps again. `step` never reads the labels.

`score` replays all saved answers into a new store, and compares its lessons with the labels.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from harness import arguments, leave_real_homes, report

_TIME = re.compile(r'("timestamp": ?")([^"]+)')
_WAITING = 75  # the exit status of the command when it has no answer


def prepare(history: Path, folder: Path) -> None:
    """Make scratch homes in the folder, with the history's logs moved in time so that they end now."""
    leave_real_homes(folder)
    logs = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", history.name)
    if logs.exists():
        return
    texts = {path.name: path.read_text(encoding="utf-8") for path in history.glob("*.jsonl")}
    last = max(datetime.fromisoformat(time) for text in texts.values() for _, time in _TIME.findall(text))
    shift = datetime.now(UTC) - last
    logs.mkdir(parents=True)
    for name, text in texts.items():
        moved = _TIME.sub(lambda found: found[1] + (datetime.fromisoformat(found[2]) + shift).isoformat(), text)
        (logs / name).write_text(moved, encoding="utf-8")


def reflect(answers: Path, mode: str, *flags: str) -> dict:
    os.environ["EXPMEM_LLM_COMMAND"] = shlex.join([sys.executable, __file__, mode, str(answers)])
    command = [sys.executable, "-m", "expmem", "reflect", "--auto", "--since", "9999d", "--all-workspaces", "--json"]
    ran = subprocess.run([*command, *flags], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    return json.loads(ran.stdout) if ran.stdout else sys.exit(ran.stderr)


def turns_in(request: str) -> list[str]:
    data = json.loads(request[request.index('\n{\n  "records"') :])
    return [turn["id"] for conversation in data["conversations"] for turn in conversation["turns"]]


def answer_next(answers: Path) -> None:
    """Be `llm.command` for `step`: print the saved answer to this request, or save the request."""
    request = sys.stdin.read()
    asked = sorted(answers.glob("*.request.txt"))
    path = next((path for path in asked if turns_in(path.read_text()) == turns_in(request)), None)
    if not path:
        (path := answers / f"{len(asked) + 1:03}.request.txt").write_text(request)
    answer = path.with_name(path.name.replace("request.txt", "answer.json"))
    print(answer.read_text()) if answer.exists() else sys.exit(_WAITING)


def answer_again(answers: Path) -> None:
    """Be `llm.command` for `score`: print the saved lessons that cite this request's turns, however it is worded."""
    turns, lessons, done = turns_in(sys.stdin.read()), [], []
    ledger = Path(os.environ["HOME"], "replayed.json")
    replayed = json.loads(ledger.read_text()) if ledger.exists() else []
    for path in sorted(answers.glob("*.answer.json")):
        saved = json.loads(path.read_text())
        for lesson in saved["lessons"]:
            if (here := [turn for turn in lesson["turns"] if turn in turns]) and lesson not in replayed:
                replayed.append(lesson)
                lessons.append(lesson | {"turns": here})
        if turns_in(path.with_name(path.name.replace("answer.json", "request.txt")).read_text())[-1] in turns:
            done += saved.get("done", [])
    ledger.write_text(json.dumps(replayed))
    print(json.dumps({"lessons": lessons, "done": done}))


def step(history: Path, work: Path) -> None:
    (answers := work / "answers" / history.name).mkdir(parents=True, exist_ok=True)
    prepare(history, work / "stepping" / history.name)
    result = reflect(answers, "answer-next")
    for warning in result["warnings"]:
        print(f"Left out {warning}")
    if not result["failed"]:
        return print("FINISHED")
    if f"status {_WAITING}" not in (error := result["failed"][0]["error"]):
        sys.exit(f"Mend the last answer, and step again: {error}")
    request = max(answers.glob("*.request.txt"))
    return print(f"READ  {request}\nWRITE {str(request).replace('request.txt', 'answer.json')}")


def score(history: Path, labels: Path, work: Path) -> dict[str, object]:
    from expmem import Memory
    from expmem.model.ids import derive_id

    shutil.rmtree(folder := work / "scoring" / history.name, ignore_errors=True)
    prepare(history, folder)
    result = reflect(work / "answers" / history.name, "answer-again")
    if result["failed"]:
        sys.exit(result["failed"][0]["error"])
    with Memory(workspace=None) as memory:
        records = [memory.get(record["id"]) for run in result["completed"] for record in run["insights"]]
    # A turn's id is derived from its line's, or from that of the tool call that the user answered with these words.
    lines = {
        derive_id("claude", path.stem, name + part): uuid
        for path in history.glob("*.jsonl")
        for line in path.read_text(encoding="utf-8").split("\n")
        if line and (uuid := json.loads(line).get("uuid"))
        for name in (uuid, *re.findall(r'"tool_use_id": ?"([^"]+)', line))
        for part in ("", "/feedback", "/1", "/2", "/3")  # a line holds up to four answers
    }
    labelled = json.loads((labels / f"{history.name}.labels.json").read_text())["lessons"]
    lasting = {label["uuid"] for label in labelled if label["label"] != "maybe"}
    doubtful = {label["uuid"] for label in labelled} - lasting

    def prompts(record) -> set[str]:
        # A message that was queued in mid-turn has no line of its own, and so no label.
        return {lines.get(item.turn_id, item.turn_id) for item in record.evidence if item.found_in == "user"}

    # The labels mark prompts that state a rule or a fact. Decisions, fixes and open items have no labels.
    stated = [record for record in records if record.lesson in ("rule", "how") and prompts(record)]
    judged = [record for record in stated if prompts(record) & lasting or not prompts(record) & doubtful]
    right = sum(bool(prompts(record) & lasting) for record in judged)
    binding = [record for record in judged if any(item.target_sha256 for item in record.evidence)]
    found = lasting & {uuid for record in stated for uuid in prompts(record)}
    rows = (
        {"id": one.short_id, "type": one.lesson, "status": one.status, "content": one.content}
        | {"binds": any(item.target_sha256 for item in one.evidence), "prompts": sorted(prompts(one))}
        for one in records
    )
    (folder / "lessons.jsonl").write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return {
        "requests": result["calls"],
        "lessons": len(records),
        "refused": len(result["warnings"]),
        "judged": len(judged),
        "right": right,
        "binding": len(binding),
        "binding, right": sum(bool(prompts(record) & lasting) for record in binding),
        "labelled": len(lasting),
        "found": len(found),
    }


def main() -> None:
    if sys.argv[1:2] in (["answer-next"], ["answer-again"]):
        return (answer_next if sys.argv[1] == "answer-next" else answer_again)(Path(sys.argv[2]))
    parser = arguments(__doc__)
    parser.add_argument("action", choices=["step", "score"])
    parser.add_argument("histories", type=Path, nargs="+")
    parser.add_argument("--labels", type=Path, help="score: the folder of the labels")
    given = parser.parse_args()
    if given.action == "step":
        return step(given.histories[0], given.work)
    if not given.labels:
        parser.error("score needs --labels")
    table = {history.name: score(history, given.labels, given.work) for history in given.histories}
    table["all"] = {name: sum(row[name] for row in table.values()) for name in next(iter(table.values()))}
    for row in table.values():
        row |= {"precision": row["right"] / max(row["judged"], 1), "recall": row["found"] / max(row["labelled"], 1)}
    return report(given.work, "reflection", table)


if __name__ == "__main__":
    main()
