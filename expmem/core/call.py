"""The context of one call: the open store, the workspace, library and conversation, and who is calling.

This is the one way into the features. `Memory`, the tools, the commands, the page and the hooks each make a `Call`
and hand it to a feature's function. None of them goes through another.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from expmem.core.store import Library, Store
from expmem.disk.layout import DEFAULT, PROJECT, SCRATCH, check_library_name, find_project, library_names
from expmem.errors import InvalidInput, NotFound
from expmem.model.evidence import Actor
from expmem.model.turn import PYTHON
from expmem.settings import Settings
from expmem.workspaces.keys import ALL_WORKSPACES
from expmem.workspaces.workspace import Workspace

AnyPath = str | os.PathLike[str]
UNNAMED_SESSION = "default"


@dataclass(frozen=True)
class Call:
    store: Store
    workspace: Workspace | None = None  # None is global
    library_name: str | None = None  # None follows the bindings
    session_id: str | None = None
    host: str | None = None
    by_tool: bool = False  # an agent's tool call, which may do less than a person
    subagent: bool = False
    confined: bool = False  # an end user's tool call, which learns nothing of other workspaces

    def at(self, *, workspace: AnyPath | Workspace | None = None, **others: Any) -> Call:
        """Return a copy with the named fields changed. The workspace may be a folder or a key."""
        if workspace is not None:
            resolved = workspace if isinstance(workspace, Workspace) else self.store.workspaces.resolve(workspace)
            others["workspace"] = resolved
        return replace(self, **others)

    def narrowed(
        self, *, workspace: AnyPath | None = None, library: str | None = None, session_id: str | None = None
    ) -> Call:
        """Like `at`, for names that come from outside: they are checked, and an empty one changes nothing."""
        name = check_library_name(library) if library else self.library_name
        return self.at(workspace=workspace, library_name=name, session_id=session_id or self.session_id)

    def in_conversations_library(self) -> Call:
        """Return a copy in the library that the conversation is bound to, which need not be that of its folder."""
        return self.at(library_name=self.store.bindings.library_for(self.session_id, ()) or self.library_name)

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def now(self) -> datetime:
        return self.store.clock()

    @property
    def keys(self) -> tuple[str, ...]:
        return self.workspace.keys if self.workspace else ()

    @property
    def actor(self) -> Actor:
        return Actor(kind="agent", id=self.host) if self.by_tool else Actor(kind="user")

    @property
    def chosen_name(self) -> str:
        bound = self.library_name or self.store.bindings.library_for(self.session_id, self.keys)
        return bound or self.settings.library or DEFAULT

    @property
    def library(self) -> Library:
        """The library that new records go to."""
        if (name := self.chosen_name) != PROJECT:
            return self.store.library(name)
        if project := self.project:
            return project
        raise NotFound("this workspace has no library of its own: create it with `expmem library init`")

    @property
    def personal(self) -> Library:
        """The library that dialogue and reflection runs go to, which is never a project's own."""
        name = self.chosen_name
        return self.store.library(DEFAULT if name == PROJECT else name)

    @property
    def project(self) -> Library | None:
        paths = find_project(self.store.home, self.workspace.root if self.workspace else None)
        return self.store.library_at(paths) if paths else None

    def existing_library(self, name: str) -> Library:
        """Return the library of that name. Unlike `Store.library`, this takes an unknown name for a typing error."""
        if check_library_name(name) not in (PROJECT, SCRATCH, *library_names(self.store.home)):
            raise NotFound(f"no library {name!r}: create it with `expmem library create {name}`")
        return self.at(library_name=name).library

    def libraries(self) -> list[Library]:
        """Return what this call reads, up to date. `scratch` stands alone, so that a trial can change nothing else."""
        personal = self.personal
        project = None if personal.name == SCRATCH else self.project
        libraries = [personal, project] if project else [personal]
        for library in libraries:
            library.archive.refresh_for_reading()
        return libraries

    def trusted_libraries(self) -> list[Library]:
        return [library for library in self.libraries() if self.trusts(library)]

    def note_seen(self, how: Literal["saved", "fetched"], ids: Sequence[str]) -> None:
        """Note that these records are in the caller's context now, so that they are not injected there too."""
        if self.session_id and ids:
            # A subagent may share its parent's session id, but never its context.
            self.store.conversation_states.note_seen(
                self.state_name(self.session_id), how, ids, self.now.timestamp(), shown=not self.subagent
            )

    def state_name(self, session_id: str) -> str:
        """Return the name under which we keep what a conversation was shown.

        A host's ids are unique. A program chooses its own, and may use one for each of its users or projects.
        """
        if self.host != PYTHON and (self.by_tool or self.host):
            return session_id
        owner = " ".join([self.personal.name, *(self.keys[:1] if session_id == UNNAMED_SESSION else ())])
        return self.store.conversation_states.name_for(session_id, owner, self.now.timestamp())

    def trusts(self, library: Library) -> bool:
        """Say whether the library may be injected.

        A library that came with a clone is another person's text until the user says otherwise.
        """
        return not library.is_project or self.store.bindings.is_trusted(library.paths.root, self.keys)

    def owns(self, library: Library, workspaces: Collection[str]) -> bool:
        """Say whether a record of that library and those workspace keys belongs to this workspace."""
        return library.is_project or not set(workspaces).isdisjoint(self.keys)

    def keys_in(self, library: Library) -> tuple[str, ...]:
        """Return the keys of this workspace's records there. A project's records list none: they all belong to it."""
        return () if library.is_project else self.keys

    def keys_for(self, workspace: AnyPath | None) -> tuple[str, ...] | None:
        """Return what a search of `workspace` covers besides global records. None stands for every workspace."""
        if workspace is None:
            return self.keys
        if not isinstance(workspace, str | os.PathLike):
            raise InvalidInput("workspace: give a folder, a workspace key or '*'")
        return None if workspace == ALL_WORKSPACES else self.store.workspaces.resolve(workspace).keys
