"""How full a context is, from the end of its log. Standard library only: it runs after each tool call."""

import json
import os
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

_FIRST_BLOCK = 32 * 1024
_MAX_TAIL = 32 * 1024 * 1024
_CLAUDE_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class TokenCount(NamedTuple):
    used: int
    # Claude Code gives its window to hooks, not to the log.
    window: int | None = None
    # Names a compaction that no reply has followed yet.
    compaction: str | None = None


def read_usage(host: str, path: str | os.PathLike[str]) -> TokenCount | None:
    """The latest token count in a log of "claude" or "codex", or None when there is none to be had."""
    read = {"claude": _claude_usage, "codex": _codex_usage}[host]
    try:
        with open(path, "rb") as file:
            return read(file)
    except OSError:
        return None


def _claude_usage(file: BinaryIO) -> TokenCount | None:
    for event in _events_backwards(file, (b'"usage"', b"compact_boundary")):
        if event.get("isSidechain"):
            continue
        if event.get("type") == "system" and event.get("subtype") == "compact_boundary":
            return TokenCount(_count(event, "compactMetadata", "postTokens"), compaction=str(event.get("uuid")))
        # The host's own error replies count no tokens.
        used = sum(_count(event, "message", "usage", name) for name in _CLAUDE_COUNTS)
        if event.get("type") == "assistant" and used:
            return TokenCount(used)
    return None


def _codex_usage(file: BinaryIO) -> TokenCount | None:
    used = window = 0
    compaction = None
    cycle_known = False
    for event in _events_backwards(
        file, (b"token_usage_record", b"model_context_window", b"token_count", b"compacted")
    ):
        payload = event.get("payload")
        window = window or _count(payload, "info", "model_context_window") or _count(payload, "model_context_window")
        if event.get("type") == "compacted":
            if not cycle_known:
                compaction, cycle_known = str(_get(payload, "window_id") or event.get("timestamp")), True
        elif not compaction:
            recorded = event.get("type") == "token_usage_record"
            counts = _get(payload, "usage") if recorded else _get(payload, "info", "last_token_usage")
            used = used or _count(counts, "total_tokens")
            # The count written right after a compaction is an estimate, with no input.
            cycle_known = cycle_known or _count(counts, "input_tokens") > 0
        if window and cycle_known:
            break
    return TokenCount(used, window or None, compaction) if used or window or compaction else None


def _events_backwards(file: BinaryIO, markers: tuple[bytes, ...]) -> Iterator[Any]:
    """Parse, last first, the lines that contain one of the markers."""
    end = position = file.seek(0, os.SEEK_END)
    block, partial = _FIRST_BLOCK, b""
    while position and end - position < _MAX_TAIL:
        size = min(block, position)
        position = file.seek(position - size)
        lines = (file.read(size) + partial).split(b"\n")
        partial = lines.pop(0) if position else b""
        block *= 2
        for line in reversed(lines):
            if any(marker in line for marker in markers):
                try:
                    event = json.loads(line)
                except (ValueError, RecursionError):
                    continue
                if isinstance(event, dict):
                    yield event


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(value: Any, *keys: str) -> int:
    found = _get(value, *keys)
    return found if isinstance(found, int) and found > 0 else 0
