"""forgotten.jsonl: the conversations and workspaces that must never be in Recall again."""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path

import orjson

from expmem.recall.jsonl import read_lines, stamp
from expmem.recall.log_reader import mapping, string
from expmem.workspaces.keys import typed_key

FILE_NAME = "forgotten.jsonl"


class Forgotten:
    """The conversations and workspaces that some forgotten.jsonl files list at one moment."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.stamp = self.stamp_of(paths)
        self.sessions: set[str] = set()
        self.workspaces: set[str] = set()
        self.warnings: list[str] = []
        # The times at which each workspace was listed. One exclusion lists all its keys at one time.
        self._times: dict[str, set[str]] = {}
        for path in paths:
            for number, line in enumerate(read_lines(path), 1):
                if line.strip() and not self._take(line):
                    self.warnings.append(f"{path}, line {number}: not JSON with a sessionId or a workspace")
        self._folders = _folders_among(self.workspaces)

    @staticmethod
    def stamp_of(paths: Sequence[Path]) -> str:
        return " ".join(map(stamp, paths))

    def reason(self, sessions: Iterable[str | None], keys: Iterable[str]) -> str | None:
        """Return why a conversation is barred, given its own and its parents' ids.

        A folder's exclusion covers those below.
        """
        if not self.sessions.isdisjoint(sessions):
            return "forgotten"
        if any(key in self.workspaces or key.startswith(self._folders) for key in keys):
            return "excluded"
        return None

    def without_commits_of_others(self, keys: Sequence[str]) -> list[str]:
        """Return a workspace's keys, less a root commit that was listed along with another project's remote."""
        remotes = (times for key, times in self._times.items() if key.startswith("git:") and key not in keys)
        of_others = {time for times in remotes for time in times if time}
        return [
            key
            for key in keys
            if key == keys[0] or not key.startswith("commit:") or not self._times.get(key, {""}) <= of_others
        ]

    def _take(self, line: bytes) -> bool:
        try:
            entry = mapping(orjson.loads(line))
        except orjson.JSONDecodeError:
            return False
        if session := string(entry.get("sessionId")):
            self.sessions.add(session)
        if workspace := string(entry.get("workspace")):
            self.workspaces.add(key := typed_key(workspace))
            self._times.setdefault(key, set()).add(string(entry.get("at")))
        return bool(session or workspace)

    def including(self, sessions: Iterable[str] = (), workspaces: Iterable[str] = ()) -> "Forgotten":
        wider = copy.copy(self)
        wider.sessions = {*self.sessions, *sessions}
        wider.workspaces = {*self.workspaces, *workspaces}
        wider._folders = _folders_among(wider.workspaces)
        return wider


def _folders_among(keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{key.rstrip('/')}/" for key in keys if key.startswith("path:"))
