"""Finds how many tokens a conversation uses, and at how many Gemini CLI will compact it."""

import os
from typing import BinaryIO

from expmem.hosts.gemini import config_folder
from expmem.hosts.gemini.log_signs import AFTER_SUMMARY, COMPACTION_MARK
from expmem.hosts.hooks.commented_json import setting
from expmem.hosts.hooks.log_tail import TokenCount, count_at, events_backwards, read_tail
from expmem.hosts.hooks.payload import Payload, text
from expmem.hosts.host import ContextFill

_DEFAULT_SHARE = 0.5
# The log does not name the window. The host takes it to be this for every model but Gemma 4.
_WINDOW, _GEMMA_WINDOW = 1_048_576, 256_000


def count_tokens(payload: Payload, project: str) -> ContextFill | None:
    if not (usage := read_tail(text(payload, "transcript_path"), _latest_count)):
        return None
    files = [os.path.join(folder, "settings.json") for folder in (os.path.join(project, ".gemini"), config_folder())]
    share = setting(files, "model", "compressionThreshold")
    share = share if isinstance(share, int | float) and 0 < share <= 1 else _DEFAULT_SHARE
    return ContextFill(usage.used, int(share * (_GEMMA_WINDOW if usage.model.startswith("gemma-4") else _WINDOW)))


def tokens_at_reply(event: Payload) -> int:
    return count_at(event, "tokens", "input")


def is_compaction(event: Payload) -> bool:
    return event.get("type") == "gemini" and event.get("content") == [{"text": AFTER_SUMMARY}]


def _latest_count(file: BinaryIO) -> TokenCount | None:
    for event in events_backwards(file, (b'"tokens":{', COMPACTION_MARK)):
        if used := tokens_at_reply(event):
            return TokenCount(used, model=text(event, "model"))
        if is_compaction(event):  # with no reply since
            return None
    return None
