"""Finds how many tokens a conversation uses, and at how many Codex will compact it."""

import os

from expmem import limits
from expmem.hosts.codex import config_folder
from expmem.hosts.hooks.log_tail import TokenCount, count_at, events_backwards, read_tail, value_at
from expmem.hosts.hooks.payload import Payload, text
from expmem.hosts.host import ContextFill
from expmem.light_typing import BinaryIO

_LIMIT_KEY = "model_auto_compact_token_limit"


def count_tokens(payload: Payload, project: str) -> ContextFill | None:
    """Return the tokens in use, and those at which Codex will compact."""
    usage = read_count(text(payload, "transcript_path"))
    if usage is None or not usage.window:
        return None
    return ContextFill(usage.used, compaction_point(usage.window, project))


def compaction_point(window: int, project: str) -> int:
    # The log gives 95% of the model's window, and Codex compacts at 90% of it.
    point = window * 90 // 95
    return min(point, _configured_limit(os.path.join(project, ".codex")) or _configured_limit(config_folder()) or point)


def read_count(log: str | os.PathLike[str]) -> TokenCount | None:
    return read_tail(log, _latest_count)


def _latest_count(file: BinaryIO) -> TokenCount | None:
    used = window = 0
    compaction = None
    cycle_known = False
    for event in events_backwards(file, (b"token_usage_record", b"model_context_window", b"token_count", b"compacted")):
        payload = event.get("payload")
        window = (
            window or count_at(payload, "info", "model_context_window") or count_at(payload, "model_context_window")
        )
        if event.get("type") == "compacted":
            if not cycle_known:
                compaction, cycle_known = str(value_at(payload, "window_id") or event.get("timestamp")), True
        elif not compaction:
            recorded = event.get("type") == "token_usage_record"
            counts = value_at(payload, "usage") if recorded else value_at(payload, "info", "last_token_usage")
            used = used or count_at(counts, "total_tokens")
            # The count written right after a compaction is an estimate, with no input.
            cycle_known = cycle_known or count_at(counts, "input_tokens") > 0
        if window and cycle_known:
            break
    return TokenCount(used, window or None, compaction) if used or window or compaction else None


def _configured_limit(folder: str) -> int | None:
    try:
        with open(os.path.join(folder, "config.toml"), encoding="utf-8-sig") as file:
            config = file.read(limits.FILE_BYTES + 1)
        if len(config) > limits.FILE_BYTES or _LIMIT_KEY not in config:
            return None
        import tomllib

        limit = tomllib.loads(config).get(_LIMIT_KEY)
    except (OSError, ValueError):
        return None
    return limit if isinstance(limit, int) and limit > 0 else None
