"""The hosts that expmem runs in. A new host is one package beside this file, and one line here."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from expmem.hosts.host import Host
    from expmem.recall.log_reader import LogReaders

# By module name, so that a hook loads no host but its own. Each package has a `HOST`.
PACKAGES = {
    "claude": "expmem.hosts.claude",
    "codex": "expmem.hosts.codex",
    "dsh": "expmem.hosts.dsh",
    "qwen": "expmem.hosts.qwen",
    "gemini": "expmem.hosts.gemini",
}


def get_host(name: str) -> Host:
    host: Host = __import__(PACKAGES[name], fromlist=["HOST"]).HOST
    return host


def all_hosts() -> list[Host]:
    return [get_host(name) for name in PACKAGES]


def hosts_with_memory_files() -> list[Host]:
    return [host for host in all_hosts() if host.memory_files]


def log_readers() -> LogReaders:
    return {host.name: host.log_reader() for host in all_hosts()}


def calling_session() -> str | None:
    """Return the conversation whose agent has run this command, if its host says."""
    return next(filter(None, (os.environ.get(host.session_variable or "") for host in all_hosts())), None)


def name_of_mcp_client(client: str) -> str:
    """Return the name of the host that calls itself so, or "mcp" for any other client."""
    return next((host.name for host in all_hosts() if host.mcp_client == client), "mcp")
