"""Reads a history's labels, which name lines of its logs, and compares a model's lessons with them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from expmem.model.ids import derive_id
from expmem.model.record import Record

_CALL_ID = re.compile(r'"(?:tool_use_id|id)": ?"(toolu_[^"]+)')
# A line can hold a plan and the user's words on it, or up to four questions with their answers.
_PARTS = ("", "/plan", "/feedback", *(f"{n}{part}" for n in ("", "/1", "/2", "/3") for part in ("", "/question")))


def labels_of(history: Path) -> dict[str, Any]:
    return json.loads(history.with_suffix(".labels.json").read_text(encoding="utf-8"))


def turns_of_lines(history: Path, uuids: set[str]) -> dict[str, set[str]]:
    """Return for each line the ids of the turns that can come from it."""
    turns: dict[str, set[str]] = {uuid: set() for uuid in uuids}
    for log in history.glob("*.jsonl"):
        for line in filter(None, log.read_text(encoding="utf-8").split("\n")):
            if (uuid := json.loads(line).get("uuid")) in turns:
                names = (uuid, *_CALL_ID.findall(line))
                turns[uuid] |= {derive_id("claude", log.stem, name + part) for name in names for part in _PARTS}
    return turns


def count_lessons(lessons: Sequence[Record], history: Path) -> Counter[str]:
    """Count for precision and recall. Labels mark the prompts that state a rule or a fact, and nothing else."""
    labelled = labels_of(history)["lessons"]
    turns = turns_of_lines(history, {label["uuid"] for label in labelled})
    lasting = [turns[label["uuid"]] for label in labelled if label["label"] != "maybe"]
    right, doubtful = set().union(*lasting), set().union(*turns.values())
    stated = [
        prompts
        for lesson in lessons
        if lesson.lesson in ("rule", "how")
        and (prompts := {item.turn_id for item in lesson.evidence if item.found_in == "user"})
    ]
    judged = [prompts for prompts in stated if prompts & right or not prompts & doubtful]
    return Counter(
        {
            "lesson precision": sum(bool(prompts & right) for prompts in judged),
            "of lesson precision": len(judged),
            "lesson recall": sum(any(prompts & line for prompts in stated) for line in lasting),
            "of lesson recall": len(lasting),
        }
    )
