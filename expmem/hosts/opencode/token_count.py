"""Finds how many tokens a conversation uses, and at how many OpenCode will compact it."""

import os

from expmem.hosts.hooks.log_tail import count_at, value_at
from expmem.hosts.hooks.payload import Payload
from expmem.hosts.host import ContextFill

_MOST_OUTPUT = 32_000
_MOST_RESERVED = 20_000
_KINDS_OF_TOKEN = (("input",), ("output",), ("cache", "read"), ("cache", "write"))


def count_tokens(payload: Payload) -> ContextFill | None:
    """Read what the plugin passes on: the last reply's `tokens`, the model's `limit` and the `compaction` settings."""
    used, point = tokens_at_reply(payload), _compaction_point(payload)
    return ContextFill(used, point) if used and point > 0 else None


def tokens_at_reply(reply: Payload) -> int:
    return count_at(reply, "tokens", "total") or sum(count_at(reply, "tokens", *kind) for kind in _KINDS_OF_TOKEN)


def _compaction_point(payload: Payload) -> int:
    if not (window := count_at(payload, "limit", "context")):
        return 0
    chosen = os.environ.get("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX", "")
    most_output = (int(chosen) if chosen.isdecimal() else 0) or _MOST_OUTPUT
    output = min(count_at(payload, "limit", "output") or most_output, most_output)
    if not (most_input := count_at(payload, "limit", "input")):
        return window - output
    reserved = value_at(payload, "compaction", "reserved")
    return most_input - (reserved if isinstance(reserved, int) else min(output, _MOST_RESERVED))
