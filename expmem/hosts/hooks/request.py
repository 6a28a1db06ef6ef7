"""What a hook asks of expmem, in the same form for every host."""

from collections.abc import Sequence

from expmem.light_typing import Literal, NamedTuple

# An act is a command or an edit that is about to run. "tool" comes after any tool call.
Event = Literal["start", "prompt", "act", "tool", "stop", "end"]


class HookRequest(NamedTuple):
    """One event of a conversation. It goes to a warm process as JSON, so every field is a plain value."""

    host: str
    event: Event
    session_id: str
    workspace: str | None = None  # an absolute folder: a warm process can be running in another
    log: str | None = None  # the conversation's log, whose new lines are captured first
    subagent: bool = False
    agent_id: str | None = None  # of a subagent that shares its parent's session id
    prompt: str = ""  # the user's own words
    error: str = ""  # what a failed tool call printed
    files: Sequence[str] = ()  # that a tool call read or changed
    commands: Sequence[str] = ()  # the lines of shell that it runs
    used_tokens: int | None = None
    limit_tokens: int | None = None  # where the host compacts
    compacted: bool = False
    can_inject: bool = True  # False where text would not reach the model, so that it is kept for a later event
    lost_injections: bool = False  # the host has resumed the conversation without what was injected


class HookAnswer(NamedTuple):
    """What a hook has to say. It comes from a warm process as JSON."""

    text: str = ""  # for the model
    notice: str = ""  # for the user alone
    objection: str = ""  # why an act must not go ahead unasked
