"""Imports what the hosts have changed in their own memory files. A session's start asks for it, and does not wait."""

from pathlib import Path

from expmem.core.call import Call
from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.registry import hosts_with_memory_files


def request_import(home: Path, host: str) -> None:
    hook_notes.leave(home, "host", host, True)
    hook_notes.leave(home, "import", "due", True)


def last_start(home: Path, host: str) -> float:
    """When a conversation of that host last started with our hooks, or 0."""
    return hook_notes.left_at(home, "host", host)


def import_if_requested(call: Call) -> None:
    """Import from every host that uses this store: what one noted yesterday, the others should know today."""
    home = call.store.home
    if hook_notes.take(home, "import", "due") and call.settings.import_on_start:
        from expmem.importing.imports import import_changes

        for host in hosts_with_memory_files():
            if hook_notes.read(home, "host", host.name):
                import_changes(call, host.name)
