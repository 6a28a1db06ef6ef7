"""Three stores change at random while apart, with clocks that disagree. SYNC_SEEDS=200 runs more of them."""

import json
import os
import random

import pytest
from support import Clock, files_holding

LIBRARIES = ("default", "work")


class Trial:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.words = {}  # by record id: every text and tag that it was given
        self.forgotten = set()
        self.count = 0

    def word(self):
        self.count += 1
        return f"word{self.count}x"

    def change(self, store):
        choose, word = self.random.choice, self.word()
        name = choose(LIBRARIES)
        memory = store.scoped(library=name)
        records = memory.list()
        current = [record for record in records if record.status != "superseded"]
        action = choose(["add", "key", "edit", "edit", "tag", "verify", "supersede", "move", "forget"])
        if action in ("add", "key") or not current:
            record = memory.add(word, key=choose(["port", "host"]) if action == "key" else None)
            self.words[record.id] = [word]
            return
        record = choose(current)
        if action == "edit":
            memory.update(record.id, word)
            self.words[record.id].append(word)
        elif action == "tag":
            memory.update(record.id, tags=[*record.tags, word])
            self.words[record.id].append(word)
        elif action == "verify":
            memory.transition(record.id, "verified")
        elif action == "supersede" and (other := choose(current)) is not record:
            memory.transition(record.id, "verified", supersedes=[other.id])
        elif action == "move":
            memory.libraries.move(record.id, LIBRARIES[name == "default"])
        elif action == "forget":
            self.forgotten.add((record := choose(records)).id)
            memory.forget(record.id)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", "1"))))
@pytest.mark.slow
def test_three_stores_converge_with_nothing_lost(seed, machine, remote, state):
    trial = Trial(seed)
    stores = []
    for name, hours in (("a", 0), ("b", -5), ("c", 5)):
        (clock := Clock()).advance(hours=hours)
        stores.append(machine(name, clock=clock))
        stores[-1].libraries.create("work")
    for _ in range(5):
        for _ in range(12):
            trial.change(trial.random.choice(stores))
        remote.sync(*trial.random.sample(stores, trial.random.randint(1, 3)))
    remote.sync(*stores, *stores[:2])
    commits = remote.commits()
    remote.sync(*stores)

    final = state(stores[0])
    assert state(stores[1]) == state(stores[2]) == final and remote.commits() == commits
    assert sorted(name for _, name in final) == sorted(trial.words.keys() - trial.forgotten)
    for (_, name), record in final.items():
        assert all(word in json.dumps(record) for word in trial.words[name])
    for word in (word for name in trial.forgotten for word in trial.words[name]):
        assert not any(files_holding(store.home, word) for store in stores)
    standing = [(place, record) for (place, _), record in final.items() if record["status"] != "superseded"]
    for place, record in standing:
        rivals = {one["id"] for where, one in standing if (where, one.get("key", 0)) == (place, record.get("key"))}
        assert rivals - {record["id"]} <= set(record.get("conflictsWith", ()))
