"""Pairs each failed command of a conversation with the command that then worked."""

from typing import NamedTuple

from expmem.model.turn import Turn


class Repair(NamedTuple):
    failure: Turn  # its text is the command, then the error
    worked: str  # the next command of the same kind that succeeded, or ""
    between: tuple[str, ...] = ()  # the commands that succeeded between the two
