"""The keys by which a record names its project. Standard library only."""

import os
import re

from expmem.disk.paths import native

SLUG_PREFIX = "claude-slug:"
PREFIXES = ("git:", "commit:", "path:", "claude-slug:")
ALL_WORKSPACES = "*"  # in place of a workspace, in a search or a list
_SLUG_UNITS = 200


def is_windows_path(path: str) -> bool:
    return bool(re.match(r"[A-Za-z]:[\\/]|\\\\", path))


def plain_path(path: str) -> str:
    """Return one spelling per folder: forward slashes, no `\\\\?\\`, an upper-case drive, no closing slash."""
    if is_windows_path(path):
        path = path.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\").replace("\\", "/")
        path = path[0].upper() + path[1:]
    return path.rstrip("/") if len(path) > 3 else path


def as_text(path: str) -> str:
    """Escape the bytes of a path that are not text.

    Linux allows names that are not UTF-8, which neither JSON nor SQLite can hold.
    """
    return path.encode(errors="backslashreplace").decode()


def path_key(path: str) -> str:
    return f"path:{as_text(plain_path(path))}"


def folder_slug(path: str) -> str:
    """Return the folder name that Claude Code gives a project. It is lossy: compare slugs, never decode one."""
    data = path.encode("utf-16-le", "surrogatepass")
    units = [int.from_bytes(data[i : i + 2], "little") for i in range(0, len(data), 2)]
    slug = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(slug) <= _SLUG_UNITS:
        return slug
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{slug[:_SLUG_UNITS]}-{digits or 0}"


def folder_keys(path: str) -> tuple[str, str]:
    return path_key(path), f"claude-slug:{folder_slug(plain_path(path))}"


def remote_key(url: str) -> str | None:
    """Return the same key for every way to reach one remote.

    A remote that is a folder names no project to other machines.
    """
    match = re.fullmatch(r"(?!file:)[A-Za-z+]+://(?:.*@)?([^/:@]+)(?::\d+)?/([^?#]+).*", url) or re.fullmatch(
        r"(?:[^/]*@)?([^/:@\\]{2,}):(?!//)(.+)", url
    )
    if not match:
        return None
    return f"git:{match[1]}/{match[2].strip('/').removesuffix('.git')}".lower()


def typed_key(text: str) -> str:
    """Turn what a person typed into a key. Where a file asks for one, people type a folder or a remote's URL."""
    text = text.strip()
    return text if text.startswith(PREFIXES) else remote_key(text) or path_key(native(os.path.expanduser(text)))
