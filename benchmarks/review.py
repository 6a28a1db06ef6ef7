"""How `expmem review` grows with the store, and how many planted pairs it lists.

Records are made-up sentences, half English-like and half Chinese-like, with word frequencies as in real text.
One in 50 is an earlier record with another number, or with one more word.
It also counts how the model-labelled pairs of rules in own_set/rule_pairs.txt are listed.
With --notes, it also compares the pairs found among real paragraphs with those that comparing all pairs finds.
"""

import compileall
import json
import os
import random
import shutil
import string
import subprocess
import sys
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path

import corpora
import harness
import numpy as np

import expmem
from expmem.upkeep.review import similar

_PLANTED_EVERY = 50
_VOCABULARY = 20_000


def fill(home: Path, size: int) -> dict[frozenset[str], str]:
    """Writes the files as a person might. Returns the type of each planted pair."""
    chance = random.Random(size)
    english = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))) for _ in range(_VOCABULARY)]
    chinese = ["".join(chr(chance.randint(0x4E00, 0x5DFF)) for _ in range(2)) for _ in range(_VOCABULARY)]
    frequencies = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    shutil.rmtree(home, ignore_errors=True)
    (folder := home / "archive" / "experience").mkdir(parents=True)
    planted = {}
    unused: list[tuple[int, str, str]] = []
    for number in range(size):
        words, space = chance.choice(((english, " "), (chinese, "")))
        if number % _PLANTED_EVERY == _PLANTED_EVERY - 1:
            earlier, text, word = unused.pop(chance.randrange(len(unused)))
            type_ = chance.choice(("disagreement", "duplicate"))
            text = f"{text}0" if type_ == "disagreement" else f"{word} {text}"
            planted[frozenset((f"r{earlier:07}", f"r{number:07}"))] = type_
        else:
            sentence = space.join(chance.choices(words, cum_weights=frequencies, k=chance.randint(8, 60)))
            text = f"{sentence} {chance.randint(1, 999)}"
            unused.append((number, text, chance.choice(words)))
        (folder / f"{number}.json").write_text(json.dumps({"id": f"r{number:07}", "content": text}))
    return planted


def measured(*arguments: object) -> tuple[bytes, float, float, int]:
    """A Python process's output, seconds on the clock and on the CPU, and peak megabytes."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        start = time.perf_counter()
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    peak = usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
    return output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def growth(work: Path, size: int) -> dict[str, object]:
    home = work / "review" / str(size)
    planted = fill(home, size)
    measured("-m", "expmem", "review", "--home", home, "--type", "conflict")  # builds the catalogue
    importing = measured("-c", "import sklearn.feature_extraction.text")[2]
    output, seconds, cpu, peak = measured("-m", "expmem", "review", "--home", home, "--limit", size, "--json")
    listed = {frozenset(r["id"] for r in item["records"]): item["type"] for item in json.loads(output)["items"]}
    shutil.rmtree(home)
    return {
        "seconds": seconds,
        "CPU seconds": cpu,
        "× importing scikit-learn": cpu / importing,
        "peak MB": peak,
        "planted": len(planted),
        "listed as planted": sum(listed.get(pair) == type_ for pair, type_ in planted.items()),
        "other items": len(listed.keys() - planted.keys()),
    }


def rule_pairs(work: Path) -> dict[str, dict[str, object]]:
    """How the pairs of each label are listed, with each pair in a store of its own."""
    lines = (Path(__file__).parent / "own_set" / "rule_pairs.txt").read_text(encoding="utf-8").splitlines()[1:]
    counts: dict[str, Counter[str]] = {"both": Counter(), "disagree": Counter()}
    home = work / "review" / "rules"
    for label, *texts in (line.split(" | ") for line in lines):
        shutil.rmtree(home, ignore_errors=True)
        with expmem.Memory(home) as memory:
            memory.add_many({"content": text} for text in texts)
            counts[label].update([item.type for item in memory.upkeep.review().items] or ["not listed"])
    columns = ("disagreement", "duplicate", "not listed")
    return {label: {column: found[column] for column in columns} for label, found in counts.items()}


def against_all_pairs(corpus: corpora.Corpus) -> dict[str, object]:
    texts = [part for note in corpus.texts for part in note.text.split("\n\n") if len(part) > 40]
    matrix = similar.term_matrix(texts)
    best = np.array([(matrix[:row] @ matrix[row].T).max() if row else 0 for row in range(len(texts))])
    matches = similar.earlier_matches(texts)
    row: dict[str, object] = {"paragraphs": len(texts)}
    for cosine in (similar.ALIKE, 0.75):
        wanted = np.flatnonzero(best >= cosine)
        row[f"with a match at {cosine}"] = len(wanted)
        row[f"found at {cosine}"] = sum(text in matches and bool(matches[text][0][1] >= cosine) for text in wanted)
    return row


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 10_000, 100_000])
    parser.add_argument("--notes", type=Path, help="the notes data, as JSON")
    asked = parser.parse_args()
    harness.leave_real_homes(asked.work)
    os.environ["EXPMEM_MODEL"] = "none"
    compileall.compile_dir(Path(expmem.__file__).parent, quiet=1)
    harness.report(asked.work, "review-rules", rule_pairs(asked.work))
    if asked.sizes:
        harness.report(asked.work, "review", {f"{size:,} records": growth(asked.work, size) for size in asked.sizes})
    if asked.notes:
        table = {corpus.name: against_all_pairs(corpus) for corpus in corpora.notes(asked.notes)}
        harness.report(asked.work, "review-pairs", table)


if __name__ == "__main__":
    main()
