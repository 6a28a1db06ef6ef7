"""The part of `expmem setup` that turns background reflection on and off, and offers lessons from past history."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from expmem.cli import auto_reflection, options
from expmem.errors import ExpmemError

OFF = "off"
_HISTORY = "expmem reflect --auto --since 30d --all-workspaces"


def turn_on(store: Path, host: str, program: str, *, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Say what it means, and turn it on if the user agrees."""
    from expmem.cognition.reflection import background
    from expmem.hosts.reflection.consent import terms
    from expmem.hosts.reflection.thinker import headless_of
    from expmem.settings import load_settings

    print(f"\n{terms(host, load_settings(store).reflection.daily_tokens)}", file=sys.stderr if as_json else sys.stdout)
    if dry_run:
        return
    if not (yes or options.confirm("Turn it on?")):
        raise ExpmemError("background reflection was not turned on; --yes agrees without asking")
    background.turn_on(store, host, program, headless_of(host).payer())
    if not as_json:
        print("Background reflection is on.")


def turn_off(store: Path, hosts: Sequence[str] | None, say: Callable[[str], object]) -> None:
    """Turn it off; with `hosts`, only if it uses one of them."""
    from expmem.cognition.reflection import background

    if background.state_path(store).exists() and (hosts is None or host_in_use(store) in hosts):
        background.turn_off(store)
        say("Background reflection is off.")


def host_in_use(store: Path) -> str | None:
    from expmem.cognition.reflection import background

    try:
        state = background.read_state(store)
    except ExpmemError:  # which `doctor` explains
        return None
    return state.host if state else None


def offer_history(store: Path, *, may_ask: bool) -> list[str]:
    """Offer lessons from last month's conversations. Returns the hints that are left to give."""
    from expmem.settings import load_settings

    llm = load_settings(store).llm
    if not (host_in_use(store) or llm.command or llm.url):
        return [
            "To have your host's model write lessons in the background: expmem setup --reflect-with HOST",
            f"Then, for lessons from last month's conversations: {_HISTORY}",
        ]
    if not (may_ask and options.confirm("Look at last month's conversations for lessons? You see the size first.")):
        return [f"For lessons from last month's conversations: {_HISTORY}"]
    with options.open_store(store, is_global=True) as call:
        auto_reflection.run(call, "30d", all_workspaces=True, asks=True)
    return []
