"""Ask each real history its labelled questions, and score how often the evidence is among the first hits.

A history is a folder of Claude Code logs, with HISTORY.labels.json beside it. It is backfilled into a store that stays
in the work folder, so that each turn is embedded once.
"""

import os
import random
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness import arguments, leave_real_homes, report
from labels import labels_of, turns_of_lines

from expmem.conversations.backfilling import backfill_logs
from expmem.core.call import Call
from expmem.hosts.open_store import open_store
from expmem.model.search import Hit
from expmem.records.searching import search
from expmem.retrieval.language.term_weights import topic_words
from expmem.settings import Settings

_TIME = re.compile(r'("timestamp": ?")([^"]+)')


def evidence_turns(history: Path, labels: dict[str, Any]) -> list[set[str]]:
    """Return for each question the ids of the turns that can come from its evidence lines."""
    turns = turns_of_lines(history, {uuid for question in labels["questions"] for uuid in question["evidence"]})
    return [set().union(*map(turns.get, question["evidence"])) for question in labels["questions"]]


def ranks(call: Call, history: Path, labels: dict[str, Any]) -> list[int | None]:
    """Return for each question the place, from 1 to 10, of the first hit that is its evidence or a record citing it.

    The store must hold the whole history, under the logs' own names. What has no vector yet gets one first.
    """
    for library in call.libraries():
        library.index.embed_pending()
    places = []
    for question, right in zip(labels["questions"], evidence_turns(history, labels), strict=True):
        hits = search(call, query=question["question"], tier="all", workspace="*").hits
        places.append(next((place for place, hit in enumerate(hits, 1) if right & _turns_of(hit)), None))
    return places


def answered(call: Call, history: Path, labels: dict[str, Any], among: int = 5) -> list[bool]:
    """Say for each question whether its evidence is among the first hits. The mean of these is "Questions R@5"."""
    return [place is not None and place <= among for place in ranks(call, history, labels)]


def phrases(call: Call, count: int = 40) -> list[tuple[str, set[str]]]:
    """Return five words in a row from each of some random turns, with the ids of the turns that hold them.

    The questions avoid the words of their evidence. These stand for the other use of a search: words that one recalls.
    """
    recall = call.personal.recall
    sessions = sorted(conversation.session_id for conversation in recall.conversations())
    texts = {turn.id: " ".join(turn.text.split()) for session in sessions for turn in recall.turns(session)}
    chance, found = random.Random(0), []
    for text in chance.choices(list(texts.values()), list(map(len, texts.values())), k=10 * count):
        start = chance.randrange(max(len(words := text.split()) - 4, 1))
        phrase = " ".join(words[start : start + 5])
        if sum(weight for weight, _ in topic_words(phrase)) >= 3:
            found.append((phrase, {turn_id for turn_id, other in texts.items() if phrase in other}))
        if len(found) == count:
            break
    return found


def _turns_of(hit: Hit) -> set[str | None]:
    return {item.turn_id for item in hit.record.evidence} if hit.record else {hit.id}


def _prepare(history: Path, folder: Path) -> None:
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


@contextmanager
def opened(work: Path, history: Path, model: str = Settings().model) -> Iterator[Call]:
    """Open a store of the history's turns, which has no records."""
    _prepare(history, work / "questions" / history.name)
    os.environ["EXPMEM_MODEL"] = model
    call = open_store(watch=False)
    with closing(call.store):
        if not call.store.embedder.fetch() and call.store.embedder.enabled:
            raise SystemExit(call.store.embedder.problem)
        backfill_logs(call, {"claude": None}, workspace="*")
        call.personal.index.embed_pending()
        yield call


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("histories", type=Path, nargs="+", help="the histories' folders")
    parser.add_argument("--model", default=Settings().model, help="the embedding model, or none")
    asked = parser.parse_args()
    leave_real_homes(asked.work)
    found = {}
    for history in map(Path.absolute, asked.histories):
        with opened(asked.work, history, asked.model) as call:
            found[history.name] = ranks(call, history, labels_of(history))
    found["all"] = [place for places in found.values() for place in places]
    table = {
        name: {"questions": len(places)}
        | {f"R@{k}": sum(place <= k for place in places if place) / len(places) for k in (1, 5, 10)}
        for name, places in found.items()
    }
    report(asked.work, "questions", table)


if __name__ == "__main__":
    main()
