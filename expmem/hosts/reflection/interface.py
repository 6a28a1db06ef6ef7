"""What reflection needs of a host in order to use it as its language model."""

import os
from pathlib import Path
from typing import NamedTuple, Protocol

# In place of the host's own long prompt, which is about tools that it will not have.
SYSTEM_PROMPT = "Do what the message asks, and reply with JSON only."


class HostReply(NamedTuple):
    text: str
    tokens: int = 0  # sent and received; 0 if the host does not say


class Headless(Protocol):
    command: str  # the name of the host's program on PATH
    hides_login: bool  # whether its hooks lack the variables that choose its provider and account

    def payer(self) -> str:
        """Say which account a call would be charged to, judged by the names of this process's variables."""

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        """Have the host answer once, with no tools, no hooks and no saved conversation. Raises Halt if it does not.

        `folder` is empty, and is deleted afterwards.
        """


def first_set(*variables: str) -> str | None:
    """Return the name of the first of these variables that has a value."""
    return next((name for name in variables if os.environ.get(name)), None)
