"""Packs files into a ZIP archive, and reads one into memory. No member is ever extracted to a path that it names."""

import io
import re
import stat
import zipfile
import zlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from expmem.disk.files import store_errors
from expmem.errors import InvalidInput
from expmem.transfer.names import MANIFEST, check_sizes

_LEADS_OUT = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the other methods unpack without regard to the stated size
_ENCRYPTED = 0x1


def pack(files: Mapping[str, bytes], now: datetime) -> bytes:
    check_sizes("this archive", ((name, len(data)) for name, data in files.items()))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # The manifest last: zipfile takes a table of contents that damage has cut short for a whole one.
        for name in sorted(files, key=lambda name: (name == MANIFEST, name)):
            member = zipfile.ZipInfo(name, max(now.astimezone().timetuple()[:6], (1980, 1, 1, 0, 0, 0)))
            member.external_attr = (stat.S_IFREG | 0o600) << 16
            archive.writestr(member, files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpack(path: Path) -> dict[str, bytes]:
    """Read a ZIP file into memory. All of it is checked before any of it is used."""
    try:
        with store_errors("read", path), zipfile.ZipFile(path) as archive:
            # Some Windows tools write backslashes.
            members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
            for name, member in members.items():
                _check_member(path, name, member)
            check_sizes(str(path), ((name, member.file_size) for name, member in members.items()))
            top = _top_folder(path, list(members))
            return {
                name.removeprefix(top): _read(archive, member)
                for name, member in members.items()
                if name.startswith(top) and not name.endswith("/")
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise InvalidInput(f"{path} is damaged, or is no ZIP archive: {error or 'it ends too early'}") from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # asked for all, it would inflate far past a size that is a lie


def _check_member(path: Path, name: str, member: zipfile.ZipInfo) -> None:
    if not 0 <= member.header_offset < 2**40:
        raise zipfile.BadZipFile("a member lies outside the file")
    if _LEADS_OUT.search(name) or stat.S_ISLNK(member.external_attr >> 16):
        raise InvalidInput(f"{path} was not restored: {name[:200]!r} is a link or leads out of the store")
    if member.compress_type not in _BOUNDED or member.flag_bits & _ENCRYPTED:
        raise InvalidInput(f"{path} is encrypted or compressed in an unusual way: pack it again as a plain ZIP")


def _top_folder(path: Path, names: list[str]) -> str:
    """Return the folder that wraps all members, if any.

    An archive that was unpacked and packed again often gains a folder around it.
    """
    if tops := [name.removesuffix(MANIFEST) for name in names if name.rpartition("/")[2] == MANIFEST]:
        return min(tops, key=len)
    raise InvalidInput(f"{path} is no backup or export of expmem: it has no {MANIFEST}")
