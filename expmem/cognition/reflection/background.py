"""Whether reflection runs in the background on this machine, what it has spent, and whether it is paused.

This is no setting: the user agrees to it for one machine's login, so it must not travel with a backup of config.toml.
"""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path

from expmem.archive.documents import dump_document, read_document
from expmem.disk.files import remove_file, write_file
from expmem.disk.lock import Lock
from expmem.errors import InvalidInput
from expmem.model.base import Model, Time

_FIRST_PAUSE = timedelta(hours=6)
_MOST_DOUBLINGS = 4


class BackgroundState(Model):
    host: str
    program: str  # where the host's command was at setup: a hook's PATH need not be the shell's
    agreed_payer: str = ""  # as setup named it
    day: date | None = None
    tokens_that_day: int = 0
    tokens: int = 0
    calls: int = 0
    paid_by: str = ""  # at the last call
    last_run: Time | None = None
    last_error: str = ""
    last_error_at: Time | None = None
    failures: int = 0  # in a row

    def tokens_today(self, now: datetime) -> int:
        return self.tokens_that_day if self.day == now.astimezone().date() else 0

    def paused_until(self, now: datetime) -> datetime | None:
        """Return the end of the pause, if it is paused. Each further failure doubles it, up to four days."""
        if not self.failures or not self.last_error_at:
            return None
        end = self.last_error_at + _FIRST_PAUSE * 2 ** min(self.failures - 1, _MOST_DOUBLINGS)
        return end if now < end else None


def state_path(home: Path) -> Path:
    return home / "local" / "background-reflection.json"


def read_state(home: Path) -> BackgroundState | None:
    """Return the state, or None if background reflection is off. Raises InvalidInput for a broken file."""
    try:
        return BackgroundState.parse(read_document(state_path(home)))
    except FileNotFoundError:
        return None


def is_working(home: Path) -> bool:
    """Say whether it is on, and did not fail when it last ran."""
    try:
        return bool((state := read_state(home)) and not state.failures)
    except (InvalidInput, OSError):
        return False


def turn_on(home: Path, host: str, program: str, payer: str = "") -> None:
    """Turn it on, or end its pause. What it has spent today still counts."""
    with _state_lock(home).held():
        try:
            state = read_state(home)
        except InvalidInput:
            state = None
        state = state or BackgroundState(host=host, program=program)
        state = state.changed(host=host, program=program, agreed_payer=payer, failures=0)
        write_file(state_path(home), dump_document(state))


def turn_off(home: Path) -> None:
    with _state_lock(home).held():
        remove_file(state_path(home))


def update_state(home: Path, change: Callable[[BackgroundState], BackgroundState]) -> None:
    """Change the state, unless the user has turned it off meanwhile."""
    with _state_lock(home).held():
        if state := read_state(home):
            write_file(state_path(home), dump_document(change(state)))


def _state_lock(home: Path) -> Lock:
    return Lock(state_path(home).with_suffix(".lock"))
