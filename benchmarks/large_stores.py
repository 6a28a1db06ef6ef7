"""Stores to time: 10,000 records and 100,000 turns, or a multiple of that."""

import json
import random
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from unittest.mock import patch
from uuid import UUID, uuid4

import corpora
import injection
import numpy as np
import stores

from expmem import Memory
from expmem.model.record import title_of

RECORDS, TURNS, MEMORY_FILES = 10_000, 100_000, 200
_TURNS_PER_LOG = 100


def project(work: Path) -> Path:
    (folder := work / "project").mkdir(exist_ok=True)
    return folder


def claude_folder(work: Path, notes: corpora.Corpus, scale: int) -> Path:
    """Claude Code's logs of one project, spread over a year, and its memory files."""
    root = work / f"claude-{scale}"
    if (done := root / "written").exists():
        return root
    folder, texts, chance = root / "projects" / "-project", corpora.filler(notes, seed=2), random.Random(2)
    (folder / "memory").mkdir(parents=True, exist_ok=True)
    logs, cwd = scale * TURNS // _TURNS_PER_LOG, str(project(work))
    for number in range(logs):
        session = str(UUID(int=chance.getrandbits(128)))
        start = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(365 * number / logs)
        with (folder / f"{session}.jsonl").open("w") as log:
            for turn, text in enumerate(islice(texts, _TURNS_PER_LOG)):
                role, at = ("user", "assistant")[turn % 2], start + timedelta(seconds=20 * turn)
                line = {"type": role, "uuid": f"{session}-{turn}", "sessionId": session, "cwd": cwd}
                message = {"role": role, "content": [{"type": "text", "text": text}]}
                print(json.dumps(line | {"timestamp": at.isoformat(), "message": message}), file=log)
    for number, text in enumerate(islice(texts, MEMORY_FILES)):
        (folder / "memory" / f"{number}.md").write_text(
            f"---\nname: Note {number}\ntype: project\n---\n{text}", "utf-8"
        )
    done.touch()
    return root


def build(work: Path, notes: corpora.Corpus, scale: int) -> Path:
    """The first 10,000 records have the model's vectors. All else has random ones, which take as long to search."""
    home, claude = work / "expmem" / f"large-{scale}", claude_folder(work, notes, scale)
    if not (done := home.with_suffix(".built")).exists():
        with stores.opened(work, injection.crowded(notes)) as store:
            source = store.memory.home
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(source, home)
        # Written as files, which is quicker than saving each one durably.
        folder = home / "archive" / "experience"
        model = json.loads(next(folder.iterdir()).read_bytes())
        for text in islice(corpora.filler(notes, seed=3), (scale - 1) * RECORDS):
            record = model | {"id": str(uuid4()), "title": title_of(text), "content": text}
            (folder / f"{record['id']}.json").write_text(json.dumps(record, indent=2))
        with Memory(home, project(work)) as memory:
            memory.import_from("claude", claude, workspace=project(work))
            memory.recall.backfill({"claude": claude})
        done.touch()
    with Memory(home) as memory:
        call, chance = memory._call, np.random.default_rng(1)
        encoder = call.store.embedder.encoder

        def random_vectors(texts: Sequence[str]) -> np.ndarray:
            return chance.standard_normal((len(texts), encoder.dimensions), np.float32)

        with patch.object(encoder, "encode", random_vectors):
            call.personal.index.embed_pending()
    return home
