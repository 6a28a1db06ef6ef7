"""Failures that must not break a turn: logged for `expmem doctor`, and told to the user once when they go on."""

from __future__ import annotations

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

_FAILURES_BEFORE_NOTICE = 3
_MAX_LOG_BYTES = 100_000
_MAX_CAUSE_CHARACTERS = 500


def describe(error: BaseException | str) -> str:
    """One redacted line."""
    from expmem.errors import ExpmemError
    from expmem.model.redaction import redact

    text = str(error) if isinstance(error, str | ExpmemError) else f"{type(error).__name__}: {error}"
    line = " ".join(redact(text[:100_000])[0].split())[:_MAX_CAUSE_CHARACTERS]
    return "".join(character for character in line if character.isprintable())


def record_failure(
    home: str | Path, host: str, error: BaseException | str, *, can_tell: bool = True, at_start: bool = False
) -> str:
    """Log the cause. Returns a notice for the user once in each run of failures, and otherwise "". Never raises."""
    cause = describe(error)
    notice = f"expmem is not working, so memory is off for now: {cause} Run `expmem doctor`."
    try:
        _log(home, host, cause)
        with open(_path(home, f"{host}.failures"), "ab") as streak:
            streak.write(b".")
            if streak.tell() < _FAILURES_BEFORE_NOTICE or not can_tell:
                return ""
    except (OSError, ValueError):
        # With nowhere to count, a conversation's start is the one moment that comes once.
        print(f"expmem: {cause}", file=sys.stderr)
        return notice if at_start else ""
    try:
        open(_path(home, f"{host}.told"), "x").close()
    except OSError:
        return ""
    return notice


def log_failure(home: str | Path, host: str, error: BaseException | str) -> None:
    """For `expmem doctor` only: memory still works. Never raises."""
    try:
        _log(home, host, describe(error))
    except (OSError, ValueError):
        print(f"expmem: {describe(error)}", file=sys.stderr)


def record_success(home: str | Path, host: str) -> None:
    for name in (f"{host}.failures", f"{host}.told"):
        try:
            os.unlink(_path(home, name))
        except OSError:
            continue


def last_failure(home: str | Path) -> dict[str, str] | None:
    """The latest entry of the log: `at`, `host` and `error`."""
    try:
        with open(_path(home, "errors.jsonl"), "rb") as log:
            lines = log.readlines()
    except OSError:
        return None
    for line in reversed(lines):
        try:
            return {key: str(json.loads(line)[key]) for key in ("at", "host", "error")}
        except (ValueError, LookupError, TypeError):
            continue
    return None


def _log(home: str | Path, host: str, cause: str) -> None:
    os.makedirs(home, mode=0o700, exist_ok=True)
    os.makedirs(_path(home, ""), mode=0o700, exist_ok=True)
    path = _path(home, "errors.jsonl")
    if os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES:
        os.replace(path, _path(home, "errors.earlier.jsonl"))
    entry = {"at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "host": host, "error": cause}
    with open(path, "a", encoding="utf-8") as log:
        log.write(json.dumps(entry, ensure_ascii=False) + "\n")


def _path(home: str | Path, name: str) -> str:
    return os.path.join(home, "local", "hosts", name)
