"""What a host's package gives to the rest of expmem. docs/architecture.md has the recipe for a new host."""

from __future__ import annotations

from expmem.light_typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from expmem.hosts.hooks.payload import Payload
    from expmem.hosts.reflection.interface import Headless
    from expmem.hosts.setup.interface import HostSetup
    from expmem.recall.log_reader import LogReader


class ContextFill(NamedTuple):
    used_tokens: int
    limit_tokens: int  # where the host compacts


class ToolCaller(NamedTuple):
    """The conversation that a call of an MCP tool comes from, as far as its host says."""

    session_id: str | None = None
    agent_id: str | None = None  # of a subagent
    workspace: str | None = None


class Hook(Protocol):
    def run(self, home: str) -> int:
        """Be `expmem hook HOST`: talk to the host on standard input and output, and return the exit code."""


class Host(Protocol):
    """One coding agent. Every hook loads this object, so each method imports its part only when it is called."""

    name: str  # on the command line, and in stored turns
    title: str
    short_title: str  # for the page's lists
    # The environment variable that moves the host's folder.
    folder_variable: str
    # The environment variable that names the conversation to a command that its agent runs, if there is one.
    session_variable: str | None
    # How the host names itself to an MCP server. None if it gets the tools in another way.
    mcp_client: str | None
    # What `expmem import --NAME-dir` takes. None if the host has no memory files, and so no importer of its name.
    memory_files: str | None

    def hook(self) -> Hook: ...

    def setup(self) -> HostSetup: ...

    def log_reader(self) -> type[LogReader]: ...

    def headless(self) -> Headless | None:
        """Return how to have the host answer reflection's requests, or None if it cannot."""

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        """Return how full the context is at a hook's event, or None if that is not known."""

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        """Return the text that the model has from the host's own memory files, in the checkout `root`."""

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        """Read the `_meta` of an MCP call. Return None if it does not come from this host."""
