"""Lets the plugins in plugins/ stand down where `expmem setup` has registered expmem too, so nothing runs twice."""

from expmem.errors import InvalidInput
from expmem.hosts.registry import PACKAGES


def is_set_up(name: str) -> bool:
    """Say whether the host's own settings have our hooks. Its package has a `plugin` module that knows where."""
    try:
        plugin = __import__(f"{PACKAGES[name]}.plugin", fromlist=["SETUPS_HOOK"])
        path, mark = plugin.hooks_file(), plugin.SETUPS_HOOK
    except (KeyError, ImportError, AttributeError):
        raise InvalidInput(f"expmem has no plugin for {name[:80]!r}") from None
    try:
        with open(path, "rb") as file:
            # Every hook asks this, and the layout of the file is the user's.
            return mark in file.read().translate(None, b" \t\r\n\"',")
    except OSError:
        return False
