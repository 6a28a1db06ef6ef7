"""local/expmem.log, where hooks and background threads leave what went wrong. `expmem doctor` points to it.

An entry is one line with the time, the source and the cause. An unexpected error has its traceback below, indented.
"""

import logging
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

from expmem.errors import ExpmemError
from expmem.model.redaction import redact

_MAX_LOG_BYTES = 200_000  # and as much again in expmem.log.1
_MAX_LINE_CHARACTERS = 500
_MAX_TRACEBACK_LINES = 80
_REDACTED_CHARACTERS = 100_000  # of a longer text, the rest is never shown
_HEADING = re.compile(r"^(?P<at>\d{4}-\S+Z) (?P<host>\S+): (?P<error>.*)$", re.MULTILINE)


def log_path(home: str | Path) -> Path:
    return Path(home, "local", "expmem.log")


def describe(error: BaseException | str) -> str:
    """Return the error as one redacted line."""
    text = str(error) if isinstance(error, str | ExpmemError) else f"{type(error).__name__}: {error}"
    return _printable(" ".join(redact(text[:_REDACTED_CHARACTERS])[0].split()))


def log_failure(home: str | Path, source: str, error: BaseException | str) -> None:
    """Log a failure that the caller has caught. `source` is a host's name, or the part that failed. Never raises."""
    trace = None if isinstance(error, str | ExpmemError) else (type(error), error, error.__traceback__)
    _LogFile(home).handle(logging.LogRecord(source, logging.ERROR, "", 0, describe(error), None, trace))


@contextmanager
def logging_errors(home: str | Path) -> Iterator[None]:
    """Send there, too, the errors that any module or library logs, and those that end a thread."""
    root, earlier_hook = logging.getLogger(), threading.excepthook
    # Python prints warnings only while no handler is set, and they should still be printed.
    handlers = [_LogFile(home), *([logging.lastResort] if logging.lastResort and not root.handlers else [])]
    for handler in handlers:
        root.addHandler(handler)
    threading.excepthook = lambda ended: log_failure(home, "background", ended.exc_value or ended.exc_type.__name__)
    try:
        yield
    finally:
        threading.excepthook = earlier_hook
        for handler in handlers:
            root.removeHandler(handler)


def last_failure(home: str | Path) -> dict[str, str] | None:
    """Return the latest entry of the log: `at`, `host` and `error`."""
    try:
        entries = list(_HEADING.finditer(log_path(home).read_text("utf-8", errors="replace")))
    except OSError:
        return None
    return entries[-1].groupdict() if entries else None


class _LogFile(RotatingFileHandler):
    """Opens the file for each entry, since many processes write and rotate it."""

    def __init__(self, home: str | Path) -> None:
        super().__init__(log_path(home), maxBytes=_MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
        self._home = home
        self.setLevel(logging.ERROR)

    def format(self, record: logging.LogRecord) -> str:
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        trace = logging.Formatter().formatException(record.exc_info) if record.exc_info else ""
        # Redacted before it is cut into lines: a private key spans several, and half a key is not recognised.
        lines = redact(trace[:_REDACTED_CHARACTERS])[0].splitlines()
        if len(lines) > _MAX_TRACEBACK_LINES:
            lines[_MAX_TRACEBACK_LINES // 2 : -_MAX_TRACEBACK_LINES // 2] = ["..."]
        heading = f"{at} {record.name}: {describe(record.getMessage())}"
        return "\n".join([heading, *(f"    {_printable(line)}" for line in lines)])

    def emit(self, record: logging.LogRecord) -> None:
        try:
            for folder in (self._home, log_path(self._home).parent):
                os.makedirs(folder, mode=0o700, exist_ok=True)
            super().emit(record)
            if stream := self.stream:
                self.stream = None
                stream.close()
        except (OSError, ValueError):
            self.handleError(record)

    def handleError(self, record: logging.LogRecord) -> None:
        print(f"expmem: {describe(record.getMessage())}", file=sys.stderr)


def _printable(line: str) -> str:
    return "".join(character for character in line[:_MAX_LINE_CHARACTERS] if character.isprintable())
