"""Who may ask for data.

Programs send the token in the store's file. A browser never sees that token: `expmem ui` hands it a ticket that works
once, since addresses show in process lists and histories, and the server trades it for a key that ends with the server.
"""

import hmac
import secrets
import time
from contextlib import suppress
from pathlib import Path

from expmem.disk.files import store_errors, write_file
from expmem.disk.lock import Lock

TICKET_SECONDS = 300


def token_file(home: Path) -> Path:
    return home / "local" / "server-token"


def read_token(home: Path) -> bytes:
    """Return the store's token. It is made when there is none, so that deleting the file locks out all who had it."""
    path = token_file(home)
    if token := _stored(path):
        return token
    with Lock(path.with_suffix(".lock")).held():
        if not _stored(path):
            write_file(path, f"{secrets.token_urlsafe(32)}\n".encode())
        return _stored(path)


def _stored(path: Path) -> bytes:
    with store_errors("read", path), suppress(FileNotFoundError):
        return path.read_bytes().strip()
    return b""


def new_ticket(home: Path) -> str:
    serial = f"{int(time.time())}-{secrets.token_hex(4)}"
    return f"{serial}.{_signed(home, f'ticket {serial}')}"


def _signed(home: Path, text: str) -> str:
    return hmac.digest(read_token(home), text.encode(errors="replace"), "sha256").hex()[:32]


def _same(given: str, expected: str | bytes) -> bool:
    return hmac.compare_digest(
        given.encode(errors="replace"), expected.encode() if isinstance(expected, str) else expected
    )


class Access:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._this_run = secrets.token_hex(16)
        self._spent: set[str] = set()

    def admits(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return False
        return _same(given.strip(), read_token(self._home)) or _same(given.strip(), self._page_key())

    def redeem(self, ticket: str) -> str | None:
        """Return the page's key, for a ticket that is ours, fresh and unused."""
        serial, _, signature = ticket.partition(".")
        if not _same(signature, _signed(self._home, f"ticket {serial}")) or serial in self._spent:
            return None
        if abs(time.time() - int(serial.partition("-")[0])) > TICKET_SECONDS:
            return None
        self._spent.add(serial)
        return self._page_key()

    def _page_key(self) -> str:
        return _signed(self._home, f"page {self._this_run}")
