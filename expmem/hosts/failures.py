"""Counts a hook's failures in a row, so that the user is told once when they go on."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

_FAILURES_BEFORE_NOTICE = 3


def record_failure(
    home: str | Path, host: str, error: BaseException | str, *, can_tell: bool = True, at_start: bool = False
) -> str:
    """Log the cause. Returns a notice for the user once in each run of failures, and otherwise "". Never raises."""
    from expmem.hosts.error_log import describe, log_failure

    cause = describe(error)
    notice = f"expmem is not working, so memory is off for now: {cause} Run `expmem doctor`."
    log_failure(home, host, error)
    try:
        os.makedirs(_path(home, ""), mode=0o700, exist_ok=True)
        with open(_path(home, f"{host}.failures"), "ab") as streak:
            streak.write(b".")
            if streak.tell() < _FAILURES_BEFORE_NOTICE or not can_tell:
                return ""
    except (OSError, ValueError):
        # With nowhere to count, a conversation's start is the one moment that comes once.
        return notice if at_start else ""
    try:
        open(_path(home, f"{host}.told"), "x").close()
    except OSError:
        return ""
    return notice


def record_success(home: str | Path, host: str) -> None:
    for name in (f"{host}.failures", f"{host}.told"):
        try:
            os.unlink(_path(home, name))
        except OSError:
            continue


def _path(home: str | Path, name: str) -> str:
    return os.path.join(home, "local", "hosts", name)
