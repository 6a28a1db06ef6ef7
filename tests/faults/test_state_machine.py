"""Any sequence of calls, hand edits, restarts and lost caches leaves a store that agrees with a simple model."""

import itertools
import json
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support import files_holding, open_memory

from expmem.errors import InvalidInput, NotFound

# `TEST_EFFORT=50 pytest ...` tries 50 times as many sequences.
EFFORT = int(os.environ.get("TEST_EFFORT", "1"))
PLACES = st.sampled_from([None, "path:/a/app", "path:/b/app"])
SESSIONS = st.sampled_from(["s1", "s2", "s3"])
PICK = st.integers(0, 11)
needs_a_record = precondition(lambda machine: machine.records)


@dataclass
class Expected:
    place: str | None
    content: str
    status: str = "candidate"
    history: list[str] = field(default_factory=list)


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        # Two open stores take turns, as two processes would.
        self.opened = [open_memory(self.home, watch=False) for _ in range(2)]
        self.numbers = itertools.count(100)
        self.records, self.turns, self.forgotten_sessions = {}, [], set()

    def teardown(self):
        for memory in self.opened:
            memory.close()
        shutil.rmtree(self.home)

    def memory(self, place=None):
        self.opened.reverse()
        return self.opened[0].scoped(workspace=place)

    def new_text(self):
        return f"harbour zq{next(self.numbers)}"

    def pick(self, number):
        record_id = list(self.records)[number % len(self.records)]
        return record_id, self.records[record_id], self.memory(self.records[record_id].place)

    @initialize(place=PLACES)
    def start(self, place):
        self.add(place)

    @rule(place=PLACES)
    def add(self, place):
        record = self.memory(place).add(text := self.new_text())
        self.records[record.id] = Expected(place, text)

    @needs_a_record
    @rule(number=PICK, place=PLACES)
    def say_again(self, number, place):
        text = self.pick(number)[1].content
        same = [
            record_id
            for record_id, each in self.records.items()
            if (each.place, each.content) == (place, text) and each.status != "superseded"
        ]
        record = self.memory(place).add(text)
        assert [record.id] == same or (not same and record.id not in self.records)
        self.records.setdefault(record.id, Expected(place, text))

    @needs_a_record
    @rule(number=PICK)
    def edit(self, number):
        record_id, expected, memory = self.pick(number)
        memory.update(record_id, text := self.new_text())
        expected.history.append(expected.content)
        self.reword(expected, text)

    @needs_a_record
    @rule(number=PICK)
    def edit_and_move_by_hand(self, number):
        record_id, expected, memory = self.pick(number)
        path, text = Path(memory.get(record_id).path), self.new_text()
        document = json.loads(path.read_bytes()) | {"title": text, "content": text}
        path.unlink()
        path.with_name(f"moved-{next(self.numbers)}.json").write_text(json.dumps(document))
        self.reword(expected, text)
        self.restart()

    def reword(self, expected, text):
        expected.content = text
        if expected.status == "verified":
            expected.status = "candidate"

    @needs_a_record
    @rule(number=PICK, status=st.sampled_from(["verified", "disputed", "candidate"]))
    def transition(self, number, status):
        record_id, expected, memory = self.pick(number)
        if expected.status == "superseded":
            with pytest.raises(InvalidInput, match="is superseded"):
                memory.transition(record_id, status)
        else:
            memory.transition(record_id, status)
            expected.status = status

    @needs_a_record
    @rule(number=PICK)
    def supersede(self, number):
        record_id, expected, memory = self.pick(number)
        if expected.status == "candidate":
            successor = memory.add(text := self.new_text(), supersedes=[record_id])
            self.records[successor.id], expected.status = Expected(expected.place, text), "superseded"

    @needs_a_record
    @rule(number=PICK)
    def forget(self, number):
        record_id, expected, memory = self.pick(number)
        memory.forget(record_id)
        del self.records[record_id]
        with pytest.raises(NotFound):
            self.memory(expected.place).get(record_id)
        elsewhere = {text for each in self.records.values() for text in (each.content, *each.history)}
        self.check_no_trace({expected.content, *expected.history} - elsewhere)

    @rule(session=SESSIONS, place=PLACES)
    def observe(self, session, place):
        turn = self.memory(place).observe(session, "user", self.new_text())
        assert bool(turn.skipped) == (session in self.forgotten_sessions)
        if not turn.skipped:
            self.turns.append((session, place, turn.text))

    @precondition(lambda machine: machine.turns)
    @rule(number=PICK)
    def forget_conversation(self, number):
        session = self.turns[number % len(self.turns)][0]
        texts = [text for owner, _, text in self.turns if owner == session]
        assert self.memory().recall.forget(session) == len(texts)
        self.turns = [turn for turn in self.turns if turn[0] != session]
        self.forgotten_sessions.add(session)
        self.check_no_trace(texts)

    def check_no_trace(self, texts):
        for text in texts:
            assert files_holding(self.home, text.split()[-1]) == []

    @rule(lose_cache=st.booleans())
    def restart(self, lose_cache=False):
        for memory in self.opened:
            memory.close()
        if lose_cache:
            shutil.rmtree(self.home / "cache")
        self.opened = [open_memory(self.home, watch=False) for _ in range(2)]

    @rule(place=PLACES)
    def search(self, place):
        current = [(each.place, each.content) for each in self.records.values() if each.status != "superseded"]
        visible = {text for *_, owner, text in (*current, *self.turns) if owner in (None, place)}
        hits = self.memory(place).search("harbour", tier="all", limit=100)
        assert {hit.text for hit in hits} == visible

    @invariant()
    def lists_what_the_model_holds(self):
        listed = {
            record.id: Expected(
                next(iter(record.workspaces), None),
                record.content,
                record.status,
                [old.content for old in record.history],
            )
            for record in self.memory().list(workspace="*")
        }
        assert listed == self.records


TestStore = Store.TestCase
TestStore.settings = settings(
    max_examples=6 * EFFORT,
    stateful_step_count=25,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate] if EFFORT == 1 else [Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)
