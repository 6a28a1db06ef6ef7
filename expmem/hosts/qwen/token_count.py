"""Finds how many tokens a conversation uses, and at how many Qwen Code will compact it."""

from typing import BinaryIO

from expmem.hosts.hooks.commented_json import setting
from expmem.hosts.hooks.log_tail import TokenCount, count_at, events_backwards, read_tail
from expmem.hosts.hooks.payload import Payload, text
from expmem.hosts.host import ContextFill
from expmem.hosts.qwen import settings_files

_DEFAULT_SHARE = 0.85
_RESERVE = 33_000  # for the summary, and a margin


def count_tokens(payload: Payload, project: str) -> ContextFill | None:
    usage = read_tail(text(payload, "transcript_path"), _latest_count)
    if usage is None or not usage.window:
        return None
    share = setting(settings_files(project), "context", "autoCompactThreshold")
    point = int(usage.window * (share if isinstance(share, int | float) and 0 < share <= 1 else _DEFAULT_SHARE))
    return ContextFill(usage.used, min(point, usage.window - _RESERVE) if usage.window > _RESERVE else point)


def tokens_at_reply(event: Payload) -> int:
    return count_at(event, "usageMetadata", "totalTokenCount")


def is_compaction(event: Payload) -> bool:
    return event.get("subtype") == "chat_compression"


def _latest_count(file: BinaryIO) -> TokenCount | None:
    for event in events_backwards(file, (b'"usageMetadata"', b'"chat_compression"')):
        if is_compaction(event):
            return None
        if used := tokens_at_reply(event):
            return TokenCount(used, count_at(event, "contextWindowSize"))
    return None
