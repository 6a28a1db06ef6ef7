"""`Memory`, the Python API."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from expmem.cognition.remembering import remember
from expmem.config import is_private
from expmem.core.call import AnyPath, Call
from expmem.hosts.open_store import open_store
from expmem.model.record import Kind, ReasonCode, Record, Status
from expmem.model.search import Hit, Tier
from expmem.records import editing, forgetting, lifecycle, reading, searching
from expmem.records.requests import ContextRequest, Listing

if TYPE_CHECKING:
    from expmem.api.libraries import Libraries
    from expmem.api.recall import Recall
    from expmem.api.reflection import Reflection
    from expmem.api.transfer import Transfer
    from expmem.api.upkeep import Upkeep
    from expmem.model.import_report import ImportReport
    from expmem.model.turn import Role, Turn

When = datetime | str


class Hits(list[Hit]):
    """The hits of a search, best first. `warnings` names broken files, and says if the search was by words alone."""

    warnings: list[str]


class Memory:
    """A store, seen from one workspace. Without a workspace it holds and finds global records only.

    Threads may share it, and any number of processes may open the same store. Wherever an id is asked for, a unique
    start of it will do.
    """

    def __init__(
        self, home: AnyPath | None = None, workspace: AnyPath | None = None, *, library: str | None = None
    ) -> None:
        self._call = open_store(home, workspace=workspace, library=library)
        self._owns_store = True

    @property
    def home(self) -> Path:
        return self._call.store.home

    def scoped(
        self, *, workspace: AnyPath | None = None, library: str | None = None, session_id: str | None = None
    ) -> Memory:
        """The same open store from another workspace, library or conversation. It needs no closing."""
        return _around(
            self._call.narrowed(workspace=workspace, library=library, session_id=session_id), owns_store=False
        )

    def add(
        self,
        content: str,
        title: str | None = None,
        kind: Kind = "experience",
        importance: int = 5,
        created_at: When | None = None,
        *,
        tags: Sequence[str] | None = None,
        key: str | None = None,
        subject: str | None = None,
        scope: str | None = None,
        paths: Sequence[AnyPath] | None = None,
        ttl_days: float | None = None,
        pinned: bool | None = None,
        supersedes: Sequence[str] = (),
    ) -> Record:
        """Save a candidate. The record's `outcome` says whether it is new, and `warnings` what was redacted.

        An importance of 5 leaves that of a record that is already there as it is.
        """
        fields = {
            "content": content,
            "title": title,
            "kind": kind,
            "importance": None if importance == 5 else importance,
            "created_at": created_at,
            "tags": tags,
            "key": key,
            "subject": subject,
            "scope": scope,
            "paths": paths,
            "ttl_days": ttl_days,
            "pinned": pinned,
            "supersedes": supersedes,
        }
        return self.add_many([fields])[0]

    def add_many(self, records: Iterable[Mapping[str, Any]]) -> builtins.list[Record]:
        """Save many, each with the arguments of `add`. If one is invalid, none is saved."""
        return remember(self._call, list(records))

    def get(self, id: str) -> Record:
        """The whole record. Fetching it raises its heat. For a turn, see `recall.turns`."""
        return reading.fetch_record(self._call, id)

    def list(
        self,
        *,
        kinds: Sequence[Kind] | None = None,
        statuses: Sequence[Status] | None = None,
        tags: Sequence[str] = (),
        subject: str | None = None,
        scope: str | None = None,
        workspace: AnyPath | None = None,
        limit: int | None = None,
    ) -> builtins.list[Record]:
        """Newest first, superseded and expired ones too. `scope` is a prefix, and `workspace="*"` covers all."""
        fields = {
            "kinds": kinds,
            "statuses": statuses,
            "tags": tags,
            "subject": subject,
            "scope": scope,
            "limit": limit,
        }
        return reading.list_matching(self._call, Listing.parse(fields), workspace)

    def lookup(self, key: str) -> reading.Value:
        """A key's `current` record, and its `history`."""
        return reading.look_up(self._call, key)

    def update(
        self,
        id: str,
        content: str | None = None,
        *,
        title: str | None = None,
        importance: int | None = None,
        tags: Sequence[str] | None = None,
        key: str | None = None,
        subject: str | None = None,
        scope: str | None = None,
        paths: Sequence[AnyPath] | None = None,
        ttl_days: float | None = None,
        pinned: bool | None = None,
        expected: Record | None = None,
    ) -> Record:
        """Change what is given, keeping the earlier text. Raises EditConflict if it is no longer as `expected`."""
        fields = {
            "content": content,
            "title": title,
            "importance": importance,
            "tags": tags,
            "key": key,
            "subject": subject,
            "scope": scope,
            "paths": paths,
            "ttl_days": ttl_days,
            "pinned": pinned,
        }
        return editing.update_record(self._call, id, fields, expected=expected)

    def transition(
        self,
        id: str,
        status: Literal["candidate", "verified", "disputed"],
        *,
        supersedes: Sequence[str] = (),
        conflicts_with: Sequence[str] = (),
        note: str | None = None,
    ) -> Record:
        """Verify it as the user, dispute it, or end a dispute by making it a candidate again."""
        fields = {"status": status, "supersedes": supersedes, "conflicts_with": conflicts_with, "evidence_text": note}
        return lifecycle.transition_record(self._call, id, fields)

    def confirm(self, id: str) -> Record:
        """It still holds: renew its anchors, and stop its fading."""
        return editing.confirm_record(self._call, id)

    def forget(self, id: str, reason: ReasonCode = "user-request") -> None:
        """Remove its text from every file of the store, and leave a tombstone."""
        forgetting.forget_record(self._call, id, reason)

    def search(
        self,
        query: str,
        tier: Tier = "archive",
        limit: int = 10,
        *,
        workspace: AnyPath | None = None,
        kinds: Sequence[Kind] | None = None,
        statuses: Sequence[Status] | None = None,
        tags: Sequence[str] = (),
        scope: str | None = None,
        session_id: str | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> Hits:
        """Search this workspace and global memory; `workspace="*"` covers all. An empty query lists the newest."""
        found = searching.search(
            self._call,
            query=query,
            tier=tier,
            limit=limit,
            workspace=workspace,
            kinds=kinds,
            statuses=statuses,
            tags=tags,
            scope=scope,
            session_id=session_id,
            since=since,
            until=until,
        )
        hits = Hits(found.hits)
        hits.warnings = found.warnings
        return hits

    def observe(
        self, session_id: str, role: Role, text: str, at: When | None = None, speaker: str | None = None
    ) -> Turn:
        """Keep one turn of a conversation in Recall, word for word."""
        session_id = ContextRequest.parse({"session_id": session_id}).session_id
        if is_private():
            from expmem.recall.marks import mark_private

            mark_private(self.home, session_id)
        library = self._call.at(session_id=session_id).personal
        turn = library.recall.observe(session_id, role, text, at, speaker, self._call.workspace)
        library.note_written(turns=[turn.id])
        return turn

    def context(
        self,
        prompt: str,
        session_id: str = "default",
        used_tokens: int | None = None,
        limit_tokens: int | None = None,
        compacted: bool = False,
    ) -> str:
        """What to put before the model with this prompt, or "". `limit_tokens` is where the agent compacts."""
        from expmem.cognition.injection.inject import Moment, inject

        fields = {"prompt": prompt, "session_id": session_id, "used_tokens": used_tokens, "limit_tokens": limit_tokens}
        asked = ContextRequest.parse(fields)
        return inject(self._call, Moment(event="prompt", compacted=compacted, **dict(asked)))

    def import_from(
        self, source: str, folder: AnyPath | None = None, *, workspace: AnyPath | None = None, dry_run: bool = False
    ) -> ImportReport:
        """Bring in the memory of "claude", "codex" or "dsh-expmem", from its usual folder unless one is given."""
        from expmem.importing.imports import import_from

        return import_from(self._call, source, folder, workspace=workspace, dry_run=dry_run)

    @property
    def reflection(self) -> Reflection:
        from expmem.api.reflection import Reflection

        return Reflection(self._call)

    @property
    def recall(self) -> Recall:
        from expmem.api.recall import Recall

        return Recall(self._call)

    @property
    def upkeep(self) -> Upkeep:
        from expmem.api.upkeep import Upkeep

        return Upkeep(self._call)

    @property
    def libraries(self) -> Libraries:
        from expmem.api.libraries import Libraries

        return Libraries(self._call)

    @property
    def transfer(self) -> Transfer:
        from expmem.api.transfer import Transfer

        return Transfer(self._call)

    def close(self) -> None:
        if self._owns_store:
            self._call.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _around(call: Call, *, owns_store: bool) -> Memory:
    memory = Memory.__new__(Memory)
    memory._call, memory._owns_store = call, owns_store
    return memory
