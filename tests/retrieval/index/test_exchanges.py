"""Links that grow turn by turn are the same as links that are made at once."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from support import call_of

from expmem.retrieval.index.exchanges import Exchanges

START = datetime(2026, 1, 1, tzinfo=UTC)


def links(exchanges, memory):
    index = call_of(memory).personal.index.turns
    index.update()
    exchanges.update(index.facts)
    return np.array([exchanges.of_turn, exchanges.last_reply, exchanges.before, exchanges.after])


def test_each_turn_is_linked_to_its_exchange_and_that_to_its_neighbours(memory):
    exchanges = Exchanges()
    for role in ("user", "assistant", "assistant", "user", "assistant"):
        memory.observe("one", role, "some words")
        found = links(exchanges, memory)
    assert found[:, :6].tolist() == [[0, 1, 1, 1, 4, 4], [0, 3, 0, 0, 5, 0], [0, 0, 0, 0, 1, 0], [0, 4, 0, 0, 0, 0]]


@pytest.mark.parametrize("seed", [1, 2])
def test_links_follow_new_backdated_and_forgotten_turns(memory, seed):
    chance, exchanges, session = random.Random(seed), Exchanges(), 0
    for n in range(290):  # more than one block of facts
        minutes = n - chance.choice([0] * 9 + [20])
        role = chance.choice(["user", "assistant", "assistant"])
        memory.observe(f"s{session + chance.randrange(2)}", role, f"turn {n}", START + timedelta(minutes=minutes))
        if n % 100 == 99:
            memory.recall.forget(f"s{session}")
            session += 1
        if chance.random() < 0.4:
            assert np.array_equal(links(exchanges, memory), links(Exchanges(), memory)), n
