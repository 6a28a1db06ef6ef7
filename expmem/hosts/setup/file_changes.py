"""Changes to a host's files: planned, shown, backed up, applied atomically and taken back."""

import codecs
import difflib
import glob
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path

from expmem import limits
from expmem.disk.files import write_file
from expmem.errors import ExpmemError, StoreError
from expmem.hosts.setup.interface import Edit
from expmem.model.redaction import redact


@dataclass(frozen=True)
class FileChange:
    """What some edits do to one file. None stands for a file that does not exist."""

    path: Path
    edits: tuple[Edit, ...]
    removing: bool
    before: bytes | None
    after: bytes | None

    @property
    def purpose(self) -> str:
        return "; ".join(edit.purpose for edit in self.edits)

    def diff(self) -> list[str]:
        """Return the changed lines only, redacted: these files hold other servers' keys."""
        old, new = (_text(data).splitlines() for data in (self.before, self.after))
        lines = list(difflib.unified_diff(old, new, lineterm="", n=0))[2:]
        return [redact(line)[0] for line in lines if not line.startswith("@@")]


def plan(edits: Iterable[Edit], *, removing: bool = False) -> list[FileChange]:
    """Return the files that would change. Nothing is written, so an unreadable file stops a setup before it begins."""
    by_path: dict[Path, list[Edit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    changes = (_change(path, tuple(group), removing) for path, group in by_path.items())
    return [change for change in changes if change.after != change.before]


def apply(planned: FileChange) -> Path | None:
    """Make the change, and return the backup of the earlier file if there was one."""
    # A running host may have saved the file while the user was reading the plan.
    change = _change(planned.path, planned.edits, planned.removing)
    if change.after == change.before:
        return None
    try:
        backup = None
        if change.before is not None:
            backup = change.path.with_name(f"{change.path.name}.expmem-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.bak")
            write_file(backup, change.before)
        if change.after is None:
            change.path.unlink()
        else:
            # Through a link, not over it: many people keep these files in a dotfiles repository.
            write_file(change.path.resolve(), change.after, keep_mode=True, flush_folder=False)
    except (OSError, StoreError) as error:
        cause = error.__cause__ or error
        raise ExpmemError(
            f"Cannot write {change.path}: {getattr(cause, 'strerror', cause)}. It is as it was."
        ) from error
    return backup


def read_text(path: Path) -> str:
    return _text(_read(path))


def _change(path: Path, edits: tuple[Edit, ...], removing: bool) -> FileChange:
    try:
        before = _read(path)
        after = _without_us(path, edits, before) if removing else _with_us(edits, before)
    except UnicodeDecodeError:
        raise ExpmemError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, OSError, RecursionError) as error:
        raise ExpmemError(f"Cannot read {path}: {error}. Mend that, then run setup again.") from error
    return FileChange(path, edits, removing, before, after)


def _with_us(edits: tuple[Edit, ...], current: bytes | None) -> bytes | None:
    if current and not all(edit.reads_bom for edit in edits):
        current = current.removeprefix(codecs.BOM_UTF8)
    return _like(current, _added(edits, _text(current)))


def _without_us(path: Path, edits: tuple[Edit, ...], current: bytes | None) -> bytes | None:
    text = _text(current)
    remainder = _removed(edits, text)
    if remainder == text:
        return current
    # If nothing but our part has changed since a backup, it brings back the user's own layout too.
    for backup in sorted(path.parent.glob(f"{glob.escape(path.name)}.expmem-*.bak"), reverse=True):
        earlier = backup.read_bytes()
        if _removed(edits, _text(earlier)) == _text(earlier) and _added(edits, _text(earlier)) == _added(edits, text):
            return earlier
    return _like(current, remainder) if remainder.strip() or path.is_symlink() else None


def _added(edits: tuple[Edit, ...], text: str) -> str:
    return reduce(lambda so_far, edit: edit.add(so_far), edits, text)


def _removed(edits: tuple[Edit, ...], text: str) -> str:
    return reduce(lambda so_far, edit: edit.remove(so_far), reversed(edits), text)


def _read(path: Path) -> bytes | None:
    if path.suffix == ".toml" and path.exists() and path.stat().st_size > limits.FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {limits.FILE_BYTES // 2**20} MB")
    return path.read_bytes() if path.exists() else None


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig").replace("\r\n", "\n")


def _like(original: bytes | None, text: str) -> bytes | None:
    """Return the text, saved the way that the user's editor saved the original."""
    if text == _text(original):
        return original
    original = original or b""
    if b"\r\n" in original:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8")
