"""The user's host as reflection's thinker."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from expmem.cognition.reflection.background import BackgroundState
from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import CommandThinker
from expmem.disk.files import make_folder
from expmem.disk.lock import Lock
from expmem.errors import InvalidInput, StoreError
from expmem.hosts.reflection.interface import Headless
from expmem.hosts.registry import PACKAGES, get_host
from expmem.settings import LlmSettings

_DEFAULT_SECONDS = 600  # a host's model reasons at length
_WAIT_SECONDS = 20


class HostThinker(CommandThinker):
    """Asks the host that the user agreed to. Use it only within `one_at_a_time`."""

    def __init__(self, home: Path, state: BackgroundState, settings: LlmSettings) -> None:
        super().__init__(settings)
        self.headless = headless_of(state.host)
        self._program = state.program if os.path.exists(state.program) else shutil.which(self.headless.command)
        self._seconds = settings.timeout if "timeout" in settings.model_fields_set else _DEFAULT_SECONDS
        # Always the same one, so that what a killed call leaves in it goes with the next.
        self._folder = home / "local" / "reflecting"

    def answer(self, request: str) -> tuple[str, int]:
        if not self._program:
            raise Halt(f"`{self.headless.command}` is not on PATH")
        shutil.rmtree(self._folder, ignore_errors=True)
        make_folder(self._folder)
        try:
            return self.headless.ask(self._program, request, self._folder, self._seconds)
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)


def headless_of(name: str) -> Headless:
    if headless := name in PACKAGES and get_host(name).headless():
        return headless
    able = [other for other in PACKAGES if get_host(other).headless()]
    raise InvalidInput(f"cannot reflect with {name[:80]!r}: use {', '.join(able)}")


class AlreadyReflecting(StoreError):
    """Another process is having a model reflect."""


@contextmanager
def one_at_a_time(home: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(Lock(home / "local" / "reflecting.lock").held(_WAIT_SECONDS))
        except StoreError:
            raise AlreadyReflecting("another process is reflecting: try again when it has finished") from None
        yield
