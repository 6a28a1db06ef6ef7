"""Finds how many tokens a conversation uses, and at how many Copilot will compact it."""

import os
from typing import BinaryIO

from expmem.hosts.copilot.compaction import COMPLETE
from expmem.hosts.hooks.log_tail import TokenCount, count_at, events_backwards, read_tail, value_at
from expmem.hosts.hooks.payload import Payload, text
from expmem.hosts.host import ContextFill

_USAGE = "session.usage_record"
_SHARE = 0.8  # of the tokens that a request may have


def count_tokens(payload: Payload) -> ContextFill | None:
    usage = read_count(text(payload, "transcript_path"))
    return ContextFill(usage.used, int(usage.window * _share())) if usage and usage.window else None


def read_count(log: str | os.PathLike[str]) -> TokenCount | None:
    return read_tail(log, _latest_count)


def tokens_at_reply(event: Payload) -> int:
    usage = value_at(event, "data", "usage")
    if (
        event.get("type") != _USAGE
        or event.get("agentId")
        or value_at(usage, "interactionType") != "conversation-agent"
    ):
        return 0
    return count_at(usage, "inputTokens") + count_at(usage, "outputTokens")


def is_compaction(event: Payload) -> bool:
    return event.get("type") == COMPLETE and not event.get("agentId") and bool(value_at(event, "data", "success"))


def _latest_count(file: BinaryIO) -> TokenCount | None:
    for event in events_backwards(file, (_USAGE.encode(), COMPLETE.encode())):
        if is_compaction(event):
            return None  # any count before it is that of the old context
        if used := tokens_at_reply(event):
            return TokenCount(used, count_at(event, "data", "usage", "maxPromptTokens"))
    return None


def _share() -> float:
    try:
        share = float(os.environ.get("COPILOT_BACKGROUND_COMPACTION_THRESHOLD", _SHARE))
    except ValueError:
        return _SHARE
    return share if 0 < share <= 1 else _SHARE
