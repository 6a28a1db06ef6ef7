"""Turns, which Recall keeps word for word, and the conversations that they form."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, StringConstraints

from expmem import limits
from expmem.model.base import Id, Model, Time

Role = Literal["user", "assistant", "tool"]
Label = Annotated[str, StringConstraints(min_length=1, max_length=limits.LABEL_CHARS)]

# The host of turns that came through `observe` or were written by hand.
PYTHON = "python"


class Turn(Model):
    """One message of a conversation. Of the tool calls in a host's log, only those that failed are turns."""

    id: Id
    at: Time
    host: Label = PYTHON
    session_id: Label
    parent: Label | None = Field(default=None, description="For a subagent: the conversation that it worked for.")
    workspaces: list[Label] = Field(default_factory=list, description="Workspace keys. None means global.")
    role: Role
    speaker: Label | None = Field(default=None, description="A person's name, or a tool's.")
    text: str = Field(max_length=limits.CONTENT_CHARS)
    redacted: list[str] = Field(default_factory=list, description="Kinds of credentials taken out just now.")
    skipped: str | None = Field(default=None, description="Why `observe` did not keep this turn.")


class LoggedTurn(NamedTuple):
    """The saved fields of a turn, from a log reader that has checked them. A `Turn` costs ten times as much to make."""

    id: str
    at: datetime
    host: str
    session_id: str
    parent: str | None
    workspaces: list[str]
    role: Role
    speaker: str | None
    text: str

    def as_turn(self) -> Turn:
        return Turn(**self._asdict())


class Conversation(Model):
    """A summary of one conversation in Recall."""

    session_id: str
    host: str
    workspaces: list[str] = Field(default_factory=list)
    title: str = Field(default="", description="How the user's first turn begins.")
    turns: int
    user_turns: int
    live_user_turns: int = Field(description="User turns captured on this machine as they happened.")
    first_at: Time
    last_at: Time
    ended: bool = False
    backfilled: bool = False
