"""Links the turns of an index to their exchanges, and each exchange to its neighbours."""

import numpy as np

from expmem.retrieval.index.columns import Columns, Numbers
from expmem.retrieval.index.turn_source import ASSISTANT


class Exchanges:
    """Arrays by the number of a turn. An exchange has the number of its first turn, and 0 stands for none."""

    def __init__(self) -> None:
        self.of_turn, self.last_reply, self.before, self.after = self._links = np.zeros((4, 0), np.uint32)
        self._version = ("", 0)
        self._last_turn = 0  # later turns can be linked without a look at these; 0 if not

    def update(self, facts: Columns) -> None:
        """Follow the facts. Every prompt adds a turn, so linking all of them again is the exception."""
        if facts.version == self._version:
            return
        epoch, change = self._version
        turns = np.flatnonzero(facts["change"] > change)
        if not (epoch == facts.version[0] and len(turns) and turns[0] > self._last_turn > 0):
            turns, self._links = np.flatnonzero(facts["change"]), np.zeros((4, facts.size), np.uint32)
        if room := facts.size - self._links.shape[1]:
            self._links = np.pad(self._links, ((0, 0), (0, room)))
        self.of_turn, self.last_reply, self.before, self.after = self._links
        self._link(turns, facts)
        self._version = facts.version

    def _link(self, turns: Numbers, facts: Columns) -> None:
        exchange, previous = facts["exchange"][turns], facts["previous"][turns]
        # In the middle of catching up, a turn can name one that has not been read yet.
        last = int(turns.max(initial=0))
        self._last_turn = last if max(exchange.max(initial=0), previous.max(initial=0)) <= last else 0
        self.of_turn[turns] = exchange = np.where(exchange < facts.size, exchange, 0)
        is_reply, is_first = facts["role"][turns] == ASSISTANT, exchange == turns
        self.last_reply[exchange[is_reply]] = turns[is_reply]
        self.before[turns[is_first]] = before = self.of_turn.take(previous[is_first], mode="clip")
        self.after[before] = turns[is_first]
        self.last_reply[0] = self.after[0] = 0
