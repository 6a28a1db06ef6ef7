"""Measure whether rules that were stated among other talk reach a new session, with no language model.

Each dialogue goes into a store of its own through `Memory.observe`, a session a day. Then each task's prompt goes to
`Memory.context` in a new session. A text states a rule when one of its lines matches all of the rule's patterns.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from harness import arguments, leave_real_homes, report

from expmem import Memory
from expmem.settings import Settings


def states(text: str, patterns: list[str]) -> bool:
    return any(all(re.search(pattern, line, re.IGNORECASE) for pattern in patterns) for line in text.splitlines())


def play(dialogue: dict[str, Any], folder: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each task with what the agent is told."""
    first_day = datetime.now(UTC) - timedelta(days=len(dialogue["sessions"]))
    (project := folder / "project").mkdir()
    with Memory(folder / "store", workspace=project) as memory:
        for day, session in enumerate(dialogue["sessions"]):
            for place, turn in enumerate(session):
                memory.observe(f"day-{day}", turn["role"], turn["text"], first_day + timedelta(days=day, seconds=place))
        for number, task in enumerate(dialogue["tasks"]):
            yield task, memory.context(task["prompt"], session_id=f"task-{number}")


def scores(told: list[tuple[dict[str, Any], str]]) -> dict[str, object]:
    changed = [(task, text) for task, text in told if task["outdated"]]
    misled = [
        any(states(text, old) for old in task["outdated"]) and not states(text, task["current"])
        for task, text in changed
    ]
    outdated = [any(states(text, old) for old in task["outdated"]) for task, text in changed]
    return {
        "tasks": len(told),
        "told": sum(states(text, task["current"]) for task, text in told) / len(told),
        "misled": sum(misled) / max(len(changed), 1),
        "also told an outdated rule": sum(outdated) / max(len(changed), 1),
        "largest text": max(len(text) for _, text in told),
    }


def main() -> None:
    parser = arguments(__doc__, "rules")
    parser.add_argument("--model", default=Settings().model, help="the embedding model, or none")
    parser.add_argument("--texts", type=Path, help="write what the agent was told to this file, to be read")
    asked = parser.parse_args()
    leave_real_homes(asked.work)
    os.environ["EXPMEM_MODEL"] = asked.model
    results = []
    for dialogue in json.loads(asked.rules.read_text("utf-8")):
        with tempfile.TemporaryDirectory(dir=asked.work) as folder:
            results.append(list(play(dialogue, Path(folder))))
    if asked.texts:
        asked.texts.write_text(json.dumps(results, indent=1), "utf-8")
    parts = {"all": results, "even dialogues": results[::2], "odd dialogues": results[1::2]}
    report(asked.work, "rules", {name: scores([one for told in part for one in told]) for name, part in parts.items()})


if __name__ == "__main__":
    main()
