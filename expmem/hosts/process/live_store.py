"""A store for a process that runs as long as its host."""

import os
import threading
import weakref
from pathlib import Path

from expmem.core.call import Call
from expmem.core.store import Store
from expmem.disk.files import stamp_of
from expmem.hosts.open_store import open_store
from expmem.retrieval.embedding.embedder import Embedder


class LiveStore:
    """Opens the store at first use, so that a broken one fails only a call, and again for new settings.

    `model_in_child` suits a process that is idle most of the time: see `Embedder`.
    """

    def __init__(self, home: Path, *, model_in_child: bool = False) -> None:
        self.home = home
        self._model_in_child = model_in_child
        self._opening = threading.Lock()
        self._settings_stamp: str | None = None
        self._current: Call | None = None
        self._stores: weakref.WeakSet[Store] = weakref.WeakSet()  # an earlier one lasts while a thread uses it

    def call(self) -> Call:
        """Return a call in no workspace, which never waits for the model's download."""
        config = self.home / "config.toml"
        stamp = stamp_of(config.stat()) if os.path.exists(config) else ""
        with self._opening:
            if self._current is None or stamp != self._settings_stamp:
                call = open_store(self.home, fetch=False)
                if self._model_in_child:
                    call.store.embedder = Embedder(call.settings.model, call.store.home / "cache", in_child=True)
                if earlier := self._current:
                    if earlier.settings.model == call.settings.model:
                        call.store.embedder = earlier.store.embedder
                    earlier.store.unload()
                self._stores.add(call.store)
                self._current, self._settings_stamp = call, stamp
            return self._current

    def close(self) -> None:
        for store in list(self._stores):
            store.close()
