"""`Memory`, the Python API."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import expmem  # `expmem.Recall` in an annotation resolves at run time, yet loads nothing before then
from expmem.api.handle import Handle, StoreHandle, StoreUser, UserHandle
from expmem.api.open_users import OPEN_USERS
from expmem.api.user_store import user_folder, without_folder
from expmem.cognition.remembering import remember
from expmem.config import is_private
from expmem.core.call import UNNAMED_SESSION, AnyPath, Call
from expmem.disk.layout import PROJECT
from expmem.errors import InvalidInput
from expmem.hosts.open_store import open_store
from expmem.model.import_report import ImportReport
from expmem.model.record import Kind, ReasonCode, Record, Status
from expmem.model.search import Hits, Tier
from expmem.model.turn import Role, Turn
from expmem.records import editing, forgetting, lifecycle, reading, searching
from expmem.records.requests import ContextRequest, Listing

When = datetime | str


class Memory(StoreUser):
    """A store of memories, seen from one workspace.

    Threads may share a Memory, and any number of processes may open the same store. Besides the errors that it lists,
    every method raises `StoreError` if the store cannot be read or written.

    Args:
        home: The store's folder, which is created on first use. None is `$EXPMEM_HOME`, or else `~/.expmem`.
        workspace: The project's folder or workspace key. With None, only global records are saved and found.
        library: The library to use. None is the one bound to the workspace, or else the default one.

    Raises:
        InvalidInput: `home` is a file or a store of dsh-expmem, or a setting, the workspace or the name is invalid.

    Example:
        >>> from expmem import Memory
        >>> with Memory(workspace=".") as memory:
        ...     record = memory.add("The staging database listens on port 6543")
        ...     memory.search("staging port")[0].text
        'The staging database listens on port 6543'
    """

    def __init__(
        self, home: AnyPath | None = None, workspace: AnyPath | None = None, *, library: str | None = None
    ) -> None:
        call = open_store(home, workspace=workspace, library=library)
        super().__init__(call, StoreHandle(call.store, close_when_dropped=True))
        self._owns_store = True

    @property
    def home(self) -> Path:
        """The store's folder."""
        return self._handle.home

    @property
    def closed(self) -> bool:
        """True from `close` until the next use of this memory, of one of its parts or of a scoped memory."""
        return self._handle.closed

    def scoped(
        self, *, workspace: AnyPath | None = None, library: str | None = None, session_id: str | None = None
    ) -> Memory:
        """Return a Memory on the same open store for another workspace, library or conversation.

        Args:
            workspace: A folder or a workspace key. None keeps this memory's.
            library: A library's name. None keeps this memory's.
            session_id: The conversation that calls are made in. Its library binding applies, and what it saves
                is not injected into it again. None keeps this memory's.

        Returns:
            A Memory that needs no closing: its `close` does nothing.

        Raises:
            InvalidInput: The workspace or the library's name is invalid.

        Example:
            >>> trial = memory.scoped(library="scratch")
            >>> trial.add("Only a trial").library
            'scratch'
            >>> memory.list()
            []
        """
        call = self._call.narrowed(workspace=workspace, library=library, session_id=session_id)
        return _around(call, owns_store=False, handle=self._handle)

    def for_user(self, name: str) -> Memory:
        """Return the memory of one end user of your program. Nothing crosses between users, or between them and you.

        It has this memory's settings, workspace, library name and conversation, and none of its contents.
        `transfer.backup` on it exports all that is held about the user, and `forget_user` erases that.

        Args:
            name: Any text, such as an id or an e-mail address. It is taken exactly: "Ada" and "ada" are two users.

        Returns:
            A Memory that is cheap to make, holds nothing open and needs no closing.

        Raises:
            InvalidInput: The name is empty or is no text, or this is already a user's memory.

        Example:
            >>> record = memory.for_user("ada@example.com").add("Is allergic to peanuts")
            >>> [hit.text for hit in memory.for_user("ada@example.com").search("peanuts")]
            ['Is allergic to peanuts']
            >>> memory.for_user("李雷").search("peanuts"), memory.search("peanuts")
            ([], [])
        """
        call = self._call
        call = replace(
            call,
            workspace=call.workspace and without_folder(call.workspace),
            library_name=None if call.library_name == PROJECT else call.library_name,
        )
        return _around(call, owns_store=True, handle=UserHandle(self._owners_handle, user_folder(self.home, name)))

    def forget_user(self, name: str) -> bool:
        """Erase all that is held about an end user, with caches and logs. This cannot be undone.

        It waits for that user's calls in this process. A later call for the same name starts with an empty memory.

        Args:
            name: The name that was given to `for_user`.

        Returns:
            True if anything was held.

        Raises:
            InvalidInput: The name is empty or is no text, or this is a user's memory.

        Example:
            >>> record = memory.for_user("ada@example.com").add("Is allergic to peanuts")
            >>> memory.forget_user("ada@example.com")
            True
            >>> memory.for_user("ada@example.com").list()
            []
        """
        return OPEN_USERS.erase(str(user_folder(self._owners_handle.home, name)))

    @property
    def _owners_handle(self) -> StoreHandle:
        if not isinstance(self._handle, StoreHandle):
            raise InvalidInput("this is one user's memory, which cannot reach another's: use the Memory it came from")
        return self._handle

    def tools(self) -> builtins.list[expmem.MemoryTool]:
        """Return the agent's tools, which act in this memory's workspace, library and conversation.

        A user's tools stay there: they have no `workspace` argument, and ignore one.

        Returns:
            The seven tools that a host's agent has.

        Example:
            >>> tools = {tool.name: tool for tool in memory.tools()}
            >>> tools["expmem_write"].parameters["required"]
            ['content']
            >>> saved = tools["expmem_write"](content="Refunds take five days")
            >>> tools["expmem_search"](query="refunds")["hits"][0]["text"]
            'Refunds take five days'
        """
        from expmem.api.tools import tools_of

        return tools_of(self._context, self._handle, confined=isinstance(self._handle, UserHandle))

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
        commands: Sequence[str] | None = None,
        guard: bool | None = None,
    ) -> Record:
        """Save a record as a candidate. Credentials are redacted first, and a repeated text makes no second record.

        Args:
            content: The text to remember.
            title: A short title. None is the subject, or else the start of the text.
            kind: What sort of memory it is.
            importance: From 1 to 10. The default leaves the importance of an existing record as it is.
            created_at: A datetime or ISO 8601 text, in UTC if it has no zone. None is now.
            tags: Labels by which `search` and `list` can filter.
            key: Names a fact that has one current value. The record supersedes the key's earlier one, or
                disputes it if that is verified.
            subject: What the record is about. A new text with the same subject, kind and scope edits that record.
            scope: The part of the project to which it applies, such as "src/auth".
            paths: Files, folders or globs of the workspace that it is about. It is `stale` once such a file changes.
            ttl_days: The number of days after which it expires. With None or 0, a new record never does.
            pinned: Offer it at the start of every conversation, and never let it expire.
            supersedes: The ids of records that it replaces. A verified one stays, and the new one disputes it.
                A workspace's record replaces a global one in that workspace only.
            commands: Commands that it is about, such as "git push --force": these words, in this order.
            guard: Have the host ask or refuse before it runs one of `commands` or edits one of `paths`.

        Returns:
            The record. Its `outcome` is "created", "updated" or "existing"; `warnings` says what was redacted,
            and quotes the text that it replaced.

        Raises:
            InvalidInput: The text is blank, a value is out of range, or a path is no file of the workspace.
            NotFound: A record in `supersedes` does not exist.

        Example:
            >>> memory.add("Wants the failing test first", kind="habit", importance=8).outcome
            'created'
            >>> memory.add("Wants the failing test first", kind="habit").outcome
            'existing'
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
            "commands": commands,
            "guard": guard,
        }
        return self.add_many([fields])[0]

    def add_many(self, records: Iterable[Mapping[str, Any]]) -> builtins.list[Record]:
        """Save several records, faster than one by one. If one is invalid, none is saved.

        Args:
            records: For each record, a mapping with the arguments of `add`.

        Returns:
            The records, in the order given.

        Raises:
            InvalidInput: A record is invalid or has an unknown field. The message gives its position.
            NotFound: A record in a `supersedes` does not exist.

        Example:
            >>> saved = memory.add_many([{"content": "Use pnpm"}, {"content": "Use tabs", "kind": "convention"}])
            >>> [record.kind for record in saved]
            ['experience', 'convention']
        """
        return remember(self._call, list(records))

    def get(self, id: str) -> Record:
        """Fetch a record, which raises its heat. For turns, see `recall.turns`.

        Args:
            id: The record's id, or a unique start of it.

        Returns:
            The whole record, with its evidence and earlier texts.

        Raises:
            NotFound: There is no such record, or it has been forgotten.
            InvalidInput: The id is the start of several, or the record's file is broken.
        """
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
        """List a workspace's records and the global ones, including those that are superseded or expired.

        Args:
            kinds: Only records of these kinds.
            statuses: Only records with these statuses.
            tags: Only records that have all of these tags.
            subject: Only records with this subject.
            scope: Only records whose scope starts with this.
            workspace: A folder, a workspace key, or "*" for all. None is this memory's workspace.
            limit: The most records to return. None is all.

        Returns:
            The records, newest first.

        Raises:
            InvalidInput: A kind or status is unknown, or `limit` is below 1.
        """
        fields = {
            "kinds": kinds,
            "statuses": statuses,
            "tags": tags,
            "subject": subject,
            "scope": scope,
            "limit": limit,
        }
        return reading.list_matching(self._call, Listing.parse(fields), workspace)

    def lookup(self, key: str) -> reading.KeyHistory:
        """Look up the current value of a key, and its earlier values.

        Args:
            key: The key that was given to `add`.

        Returns:
            The `current` record, which is None if all are expired or superseded, and the `history`.

        Raises:
            NotFound: No record has this key.

        Example:
            >>> old = memory.add("5432", key="staging-port")
            >>> new = memory.add("6543", key="staging-port")
            >>> found = memory.lookup("staging-port")
            >>> found.current.content, len(found.history)
            ('6543', 2)
        """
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
        commands: Sequence[str] | None = None,
        guard: bool | None = None,
        expected: Record | None = None,
    ) -> Record:
        """Edit a record. An argument that is None changes nothing, and an empty label or list clears its field.

        A new text or title keeps the earlier one in `history`, and makes a verified record a candidate again.
        A stale record stays stale until you `confirm` it or give its `paths` again.

        Args:
            id: The record's id, or a unique start of it.
            content: The new text.
            title: The new title. "" takes it from the start of the text.
            importance: From 1 to 10.
            tags: Replaces all tags.
            key: The new key, as in `add`.
            subject: The new subject.
            scope: The new scope.
            paths: Replaces the files that the record is anchored to.
            ttl_days: The number of days from now after which it expires. 0 is never.
            pinned: Pin or unpin it.
            commands: Replaces the commands that it is about.
            guard: Set or lift its guard.
            expected: The record as you read it, so that an edit made since then is not overwritten.

        Returns:
            The record. Its `outcome` is "updated", or "existing" if nothing changed.

        Raises:
            EditConflict: The record is no longer as `expected`.
            NotFound: There is no such record.
            InvalidInput: The id is the start of several, or a value is invalid.

        Example:
            >>> record = memory.add("Deploys run on Monday")
            >>> edited = memory.update(record.id, "Deploys run on Tuesday", expected=record)
            >>> edited.history[0].content
            'Deploys run on Monday'
        """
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
            "commands": commands,
            "guard": guard,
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
        """Verify a record as the user, dispute it, end its dispute, or bring it back once it is superseded.

        Args:
            id: The record's id, or a unique start of it.
            status: The new status. "candidate" ends a dispute and removes a verification. On a superseded record,
                "verified" and "candidate" undo the supersession, and a verification that it had stays.
            supersedes: The ids of records that this one replaces. Not with "disputed".
            conflicts_with: The ids of records that this one contradicts. Only with "disputed".
            note: The reason, which is added to the record's `evidence_text`.

        Returns:
            The record with its new status.

        Raises:
            NotFound: One of the records does not exist.
            InvalidInput: A superseded record is to be disputed, or the arguments do not go with the status.

        Example:
            >>> record = memory.add("The API is rate limited")
            >>> memory.transition(record.id, "verified", note="Saw a 429").status
            'verified'
        """
        fields = {"status": status, "supersedes": supersedes, "conflicts_with": conflicts_with, "evidence_text": note}
        return lifecycle.transition_record(self._call, id, fields)

    def confirm(self, id: str) -> Record:
        """Confirm that a record still holds: anchor it to its files as they are now, and raise its heat.

        Args:
            id: The record's id, or a unique start of it.

        Returns:
            The record, no longer stale. Its `warnings` name the anchors that were dropped because their files are gone.

        Raises:
            NotFound: There is no such record.
            InvalidInput: The id is the start of several, or the record is anchored in another workspace.
        """
        return editing.confirm_record(self._call, id)

    def forget(self, id: str, reason: ReasonCode = "user-request") -> None:
        """Remove a record's text from every file of the store, and leave a tombstone. This cannot be undone.

        Args:
            id: The record's id, or a unique start of it. Forgetting a record twice is no error.
            reason: The reason that the tombstone keeps.

        Raises:
            NotFound: There is no such record.
            InvalidInput: The id is the start of several, or the reason is unknown.

        Example:
            >>> memory.forget(memory.add("The release is frozen").id)
            >>> memory.list()
            []
        """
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
        """Search a workspace's memory and the global memory, by words and by meaning. Expired records never match.

        The first search downloads the embedding model and waits for it, unless the setting `model` is "none".

        Args:
            query: A question or keywords. An empty query lists the newest.
            tier: "archive" searches records, "recall" searches turns, and "all" searches both.
            limit: The most hits to return, from 1 to 10,000.
            workspace: A folder, a workspace key, or "*" for all. None is this memory's workspace.
            kinds: Only records of these kinds.
            statuses: Only records with these statuses. None is all but "superseded".
            tags: Only records that have all of these tags.
            scope: Only records whose scope starts with this.
            session_id: Only turns of this conversation.
            since: Nothing before this time. A time without a zone is UTC; a bare date is that day in your zone.
            until: Nothing after this time, or after the end of this date.

        Returns:
            A list of hits, best first, that also has `warnings`.

        Raises:
            InvalidInput: The query is too long, or the tier, the limit or a filter is invalid.

        Example:
            >>> record = memory.add("Flaky tests come from the real clock", tags=["ci"])
            >>> [hit.text for hit in memory.search("flaky tests", tags=["ci"])]
            ['Flaky tests come from the real clock']
        """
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
        """Keep one turn of a conversation in Recall, word for word but without credentials.

        A lasting statement in a user's turn, such as "never push to main", is also saved as a lesson.

        Args:
            session_id: The conversation's id, which you choose.
            role: Who wrote the turn.
            text: The message.
            at: A datetime or ISO 8601 text, in UTC if it has no zone. None is now.
            speaker: The name of the person or tool.

        Returns:
            The turn. If it was not kept, because it is empty, private, forgotten or excluded, `skipped` says why.

        Raises:
            InvalidInput: The id is empty, the role is unknown, the time is invalid or the text is too long.

        Example:
            >>> turn = memory.observe("monday", "user", "We moved the queue to Redis")
            >>> memory.search("queue", tier="recall")[0].turn.session_id
            'monday'
        """
        from expmem.cognition.learning.learner import learn_from_turn

        session_id = ContextRequest.parse({"session_id": session_id}).session_id
        if is_private():
            from expmem.recall.marks import mark_private

            mark_private(self.home, session_id)
        call = self._call.at(session_id=session_id)
        library = call.personal
        turn = library.recall.observe(session_id, role, text, at, speaker, call.workspace)
        library.note_written(turns=[turn.id])
        learn_from_turn(call, turn)
        return turn

    def context(
        self,
        prompt: str,
        session_id: str = "default",
        used_tokens: int | None = None,
        limit_tokens: int | None = None,
        compacted: bool = False,
    ) -> str:
        """Return the memories and notices to put before the model with a prompt.

        A conversation's first call also gives the session pack. No memory is given twice between two compactions.

        Args:
            prompt: The user's message.
            session_id: The conversation's id. On a memory that is scoped to a conversation, "default" means that one.
                Each library keeps its own account of what an id was given.
            used_tokens: The size of the model's context so far.
            limit_tokens: The size at which your agent compacts. Near it, the text asks the model to save its work.
            compacted: The context was compacted since the last call, so memories may be given again.

        Returns:
            The text to inject, or "" if there is nothing to say.

        Raises:
            InvalidInput: The id is empty, or a number of tokens is negative.

        Example:
            >>> record = memory.add("Never push to main", pinned=True)
            >>> "Never push to main" in memory.context("Ship the fix", session_id="monday")
            True
            >>> memory.context("Ship the fix", session_id="monday")
            ''
        """
        from expmem.cognition.injection.inject import Moment, inject

        if session_id == UNNAMED_SESSION:
            session_id = self._call.session_id or session_id
        fields = {"prompt": prompt, "session_id": session_id, "used_tokens": used_tokens, "limit_tokens": limit_tokens}
        asked = ContextRequest.parse(fields)
        return inject(self._call, Moment(event="prompt", compacted=compacted, **dict(asked)))

    def import_from(
        self, source: str, folder: AnyPath | None = None, *, workspace: AnyPath | None = None, dry_run: bool = False
    ) -> ImportReport:
        """Import another program's memory. The source is only read, and repeating the import brings in its changes.

        Args:
            source: The name of an installed importer, as `expmem import` takes it.
            folder: The folder to read. None is the source's usual one.
            workspace: The workspace for the records. None is the one that each source file names, not this memory's.
            dry_run: Only report, and write no record.

        Returns:
            What happened to each record and file. A file that cannot be read is a warning there, not an error.

        Raises:
            InvalidInput: No importer has that name, `folder` is a file, or the library in use is a project's.
        """
        from expmem.importing.imports import import_from

        return import_from(self._call, source, folder, workspace=workspace, dry_run=dry_run)

    @property
    def reflection(self) -> expmem.Reflection:
        """The methods that turn records and turns into insights."""
        return expmem.Reflection(self._context, self._handle)

    @property
    def recall(self) -> expmem.Recall:
        """The methods that list, backfill and remove conversations."""
        return expmem.Recall(self._context, self._handle)

    @property
    def upkeep(self) -> expmem.Upkeep:
        """The methods that review, consolidate and prune records."""
        return expmem.Upkeep(self._context, self._handle)

    @property
    def libraries(self) -> expmem.Libraries:
        """The methods that create, choose and trust libraries."""
        return expmem.Libraries(self._context, self._handle)

    @property
    def transfer(self) -> expmem.Transfer:
        """The methods that back up, export, restore and sync."""
        return expmem.Transfer(self._context, self._handle)

    def close(self) -> None:
        """Close the store's files and stop its watcher threads, as soon as no other thread is in a call.

        A later call, also through a part or a scoped memory, opens the store again: `closed` is then False, and
        `close` closes it again. A store that is left open is closed when the last of those objects is collected.

        Example:
            >>> memory.close()
            >>> memory.closed
            True
            >>> record = memory.add("Still works")
            >>> memory.closed
            False
        """
        if self._owns_store:
            self._handle.close()

    def __repr__(self) -> str:
        return f"<Memory {str(self.home)!r}, {'closed' if self.closed else 'open'}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _around(call: Call, *, owns_store: bool, handle: Handle | None = None) -> Memory:
    """Return a Memory on a store that is already open."""
    memory = Memory.__new__(Memory)
    StoreUser.__init__(memory, call, handle or StoreHandle(call.store, close_when_dropped=owns_store))
    memory._owns_store = owns_store
    return memory
