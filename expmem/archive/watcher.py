"""Notices hand edits in a running process, so that a search need not look at every file."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from expmem.disk.files import RecentlyUsed

# Not opening and closing, which every read causes.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_MOST_PATHS = 5_000  # past this, one scan is cheaper
# On macOS watchdog does not say when events were dropped, and a network drive may send none.
_TRUST_SECONDS = 60
_MOST_RUNNING = 16  # in one process. Each has four threads


class Watcher(events.FileSystemEventHandler):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guard = threading.Lock()
        self._changed: set[str] | None = set()
        self._observer: BaseObserver | None = None
        self._inode = 0
        self._scanned_at = 0.0

    def take_changes(self) -> set[str] | None:
        """Return relative paths that changed since the last call, or None where the caller must look at every file."""
        if not (was_working := self._is_working()):
            self._restart()
        _running.note_use(self)
        with self._guard:
            changed, self._changed = self._changed, set()
        if was_working and changed is not None and time.monotonic() - self._scanned_at < _TRUST_SECONDS:
            return changed
        self._scanned_at = time.monotonic()
        return None

    def close(self) -> None:
        """Stop watching, from any thread. The next `take_changes` starts again, and asks for a scan."""
        if observer := self._observer:
            self._observer = None
            observer.stop()
            with suppress(RuntimeError):  # it never started
                observer.join()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        with self._guard:
            if self._changed is None:
                return
            if event.is_directory or isinstance(event, events.EventsLostEvent) or len(self._changed) > _MOST_PATHS:
                self._changed = None
                return
            for path in filter(None, (event.src_path, event.dest_path)):
                relative = os.path.relpath(os.fsdecode(path), self._real_folder).replace(os.sep, "/")
                is_hidden, is_json = "/." in f"/{relative}", relative.lower().endswith(".json")
                may_be_folder = isinstance(event, events.FileDeletedEvent) and not is_hidden and not is_json
                # macOS may spell our folder in another case. Windows reports a folder that has gone as a file.
                if relative.startswith("../") or may_be_folder:
                    self._changed = None
                    return
                if is_json and not is_hidden:
                    self._changed.add(relative)

    def _is_working(self) -> bool:
        observer = self._observer
        if not observer or not observer.is_alive() or not observer.emitters:
            return False
        try:
            return (
                all(emitter.is_alive() for emitter in observer.emitters) and self._inode == self._folder.stat().st_ino
            )
        except OSError:
            return False

    def _restart(self) -> None:
        self.close()
        # Without the folder, or with the system's watches or threads used up, every call scans instead.
        with suppress(OSError, RuntimeError):
            self._inode = self._folder.stat().st_ino
            self._real_folder = os.path.realpath(self._folder)  # macOS reports real paths
            observer = Observer()
            try:
                observer.schedule(self, self._real_folder, recursive=True, event_filter=_EVENTS)
                observer.start()
            finally:
                self._observer = observer  # only now, or another thread could close it before it starts


_running = RecentlyUsed(_MOST_RUNNING, Watcher.close)
