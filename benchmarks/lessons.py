"""Measure what is learned from real histories with no language model.

A history is a folder of Claude Code logs, with HISTORY.labels.json beside it. Its conversations go through the hooks
in time order. A prompt counts as learned from if a lesson was drawn from it. Those labelled `maybe` count neither way.
"""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from harness import arguments, leave_real_homes, report

from expmem.cognition.learning.learner import looks_like_a_correction
from expmem.hosts.claude.log_reader import ClaudeReader
from expmem.hosts.hooks.answer import answer
from expmem.hosts.hooks.request import HookRequest
from expmem.hosts.open_store import open_store
from expmem.model.ids import derive_id
from expmem.records.new_lessons import unreviewed_lessons
from expmem.settings import Settings


def play(history: Path, folder: Path) -> Counter[str]:
    """Print each lesson with the label of its prompt, and return the counts."""
    labels = {
        one["uuid"]: one["label"] for one in json.loads(history.with_suffix(".labels.json").read_text())["lessons"]
    }
    logs = [(header, log) for log in history.glob("*.jsonl") if (header := ClaudeReader.read_header(log))]
    (project := folder / "project").mkdir()
    call = open_store(folder / "store", workspace=project, watch=False)
    call.store.embedder.fetch()
    counts = Counter(labelled=sum(label != "maybe" for label in labels.values()))
    label_of: dict[str | None, str] = {}
    for header, log in sorted(logs, key=lambda pair: pair[0].started_at):
        here = call.at(session_id=header.session_id)
        answer(here, HookRequest("claude", "stop", header.session_id, log=str(log)))
        label_of |= {derive_id("claude", header.session_id, uuid): label for uuid, label in labels.items()}
        prompts = [turn.text for turn in call.personal.recall.turns(header.session_id) if turn.role == "user"]
        counts.update(prompts=len(prompts), asked=sum(looks_like_a_correction(here, prompt) for prompt in prompts))
    drawn_from = set()
    for lesson in unreviewed_lessons(call.personal):
        source = lesson.evidence[-1].turn_id
        print(f"{history.name}, {lesson.lesson}, labelled {label_of.get(source, 'none')}: {lesson.content}")
        if lesson.lesson == "fix":
            counts["fixes"] += 1
        else:
            drawn_from.add(source)
    call.store.close()
    verdicts = {"rule": "right", "fact": "right", "maybe": "maybe"}
    return counts + Counter(verdicts.get(label_of.get(source, ""), "wrong") for source in drawn_from)


def scores(counts: Counter[str]) -> dict[str, object]:
    judged = counts["right"] + counts["wrong"]
    return {name: counts[name] for name in ("prompts", "labelled", "right", "wrong", "maybe", "fixes", "asked")} | {
        "precision": counts["right"] / judged if judged else "",
        "recall": counts["right"] / max(counts["labelled"], 1),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("histories", type=Path, nargs="+", help="the histories' folders")
    parser.add_argument("--model", default=Settings().model, help="the embedding model, or none")
    asked = parser.parse_args()
    leave_real_homes(asked.work)
    os.environ["EXPMEM_MODEL"] = asked.model
    counts = {}
    for history in asked.histories:
        with tempfile.TemporaryDirectory(dir=asked.work) as folder:
            counts[history.name] = play(history.absolute(), Path(folder))
    counts["all"] = sum(counts.values(), Counter())
    report(asked.work, "lessons", {name: scores(one) for name, one in counts.items()})


if __name__ == "__main__":
    main()
