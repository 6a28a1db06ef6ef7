"""The benchmark data, read from the paths that the caller gives. None of it is part of this repository."""

import json
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple


class Text(NamedTuple):
    text: str
    at: str
    session: str = ""
    speaker: str = ""


class Corpus(NamedTuple):
    """What goes into one store, and each query with the positions of the texts that answer it."""

    name: str
    texts: list[Text]
    queries: list[str]
    answers: list[set[int]]


def locomo(path: Path) -> list[Corpus]:
    """One corpus for each conversation. Category 5 has no answer in it, and is left out."""
    corpora = []
    for sample in json.loads(path.read_bytes()):
        texts, position, conversation = [], {}, sample["conversation"]
        for session, turns in conversation.items():
            for turn in turns if isinstance(turns, list) else ():
                at = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                    tzinfo=UTC
                )
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                position[turn["dia_id"]] = len(texts)
                texts.append(Text(turn["text"] + image, at.isoformat(), session, turn["speaker"]))
        asked = [qa for qa in sample["qa"] if qa["category"] != 5 and position.keys() & qa["evidence"]]
        answers = [{position[turn] for turn in qa["evidence"] if turn in position} for qa in asked]
        corpora.append(Corpus(sample["sample_id"], texts, [qa["question"] for qa in asked], answers))
    return corpora


def notes(path: Path) -> list[Corpus]:
    """One corpus for each language."""
    corpora = []
    for language, data in json.loads(path.read_bytes()).items():
        position = {note["id"]: number for number, note in enumerate(data["documents"])}
        texts = [Text(note["text"], note["date"]) for note in data["documents"]]
        answers = [{position[query["relevant"]]} for query in data["queries"]]
        corpora.append(Corpus(language, texts, [query["query"] for query in data["queries"]], answers))
    return corpora


def filler(corpus: Corpus, seed: int = 1) -> Iterator[str]:
    """Endless short texts, each of two sentences from the corpus, to make a store of any size."""
    stop = "。" if corpus.name == "zh" else ". "
    sentences = [part for text in corpus.texts for part in text.text.split(stop) if 30 <= len(part) <= 300]
    chance = random.Random(seed)
    while True:
        yield stop.join(chance.sample(sentences, 2))


def recall_at(k: int, hits: Sequence[Sequence[int]], answers: Sequence[set[int]]) -> float:
    """The mean share of a query's answers that are among its first k hits."""
    return mean(len(right.intersection(found[:k])) / len(right) for found, right in zip(hits, answers, strict=True))


def reciprocal_rank(hits: Sequence[Sequence[int]], answers: Sequence[set[int]]) -> float:
    return mean(
        next((1 / rank for rank, hit in enumerate(found[:10], 1) if hit in right), 0)
        for found, right in zip(hits, answers, strict=True)
    )
