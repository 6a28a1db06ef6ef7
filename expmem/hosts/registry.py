"""The hosts that expmem runs in. A new host is one package beside this file, and one line here."""

from __future__ import annotations

import os

from expmem.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from expmem.hosts.host import Host
    from expmem.recall.log_reader import LogReaders

# By module name, so that a hook loads no host but its own. Each package has a `HOST`.
PACKAGES = {
    "claude": "expmem.hosts.claude",
    "codex": "expmem.hosts.codex",
    "dsh": "expmem.hosts.dsh",
    "opencode": "expmem.hosts.opencode",
    "copilot": "expmem.hosts.copilot",
    "qwen": "expmem.hosts.qwen",
    "gemini": "expmem.hosts.gemini",
}
# Hosts that also run the hooks in another host's files or plugins, each with a variable that it sets for hooks alone.
BORROWS_HOOKS = {"copilot": "COPILOT_PROJECT_DIR", "qwen": "QWEN_PROJECT_DIR"}


def get_host(name: str) -> Host:
    host: Host = __import__(PACKAGES[name], fromlist=["HOST"]).HOST
    return host


def all_hosts() -> list[Host]:
    return [get_host(name) for name in PACKAGES]


def hosts_with_memory_files() -> list[Host]:
    return [host for host in all_hosts() if host.memory_files]


def log_readers() -> LogReaders:
    from expmem.hosts.log_readers import LazyLogReaders

    return LazyLogReaders(PACKAGES, get_host)


def calling_session() -> str | None:
    """Return the conversation whose agent has run this command, if its host says."""
    return next(filter(None, (os.environ.get(host.session_variable or "") for host in all_hosts())), None)


def name_of_mcp_client(client: str) -> str:
    """Return the name of the host that calls itself so, or "mcp" for any other client."""
    return next((host.name for host in all_hosts() if host.mcp_client == client), "mcp")
