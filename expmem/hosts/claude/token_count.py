"""Finds how many tokens a conversation uses, and at how many Claude Code will compact it."""

import json
import os
import re
from typing import BinaryIO

from expmem.hosts.claude import config_folder
from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks.log_tail import TokenCount, count_at, events_backwards, read_tail
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.host import ContextFill

# Claude Code compacts when only these two are left of its window.
_OUTPUT_RESERVE = 20_000
_HEADROOM = 13_000
_SMALL_WINDOW, _LARGE_WINDOW = 200_000, 1_000_000
_LOWEST_COMPACTION_WINDOW = 100_000
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def count_tokens(home: str, payload: Payload, project: str) -> ContextFill | None:
    """Return the tokens in use, and those at which Claude Code will compact."""
    window = _window(home, payload)
    usage = read_count(text(payload, "transcript_path"))
    if usage is None:
        return None
    if not window and usage.used > _SMALL_WINDOW:
        window = _LARGE_WINDOW
    if window is None:
        return None
    return ContextFill(usage.used, compaction_point(window or _SMALL_WINDOW, project))


def compaction_point(window: int, project: str) -> int:
    chosen = _tokens(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or _window_flag() or _window_setting(project)
    if chosen:
        window = min(window, max(chosen, _LOWEST_COMPACTION_WINDOW))
    point = window - _OUTPUT_RESERVE - _HEADROOM
    if percent := _number(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")):
        point = min(point, int((window - _OUTPUT_RESERVE) * percent / 100))
    return point if point > 0 else window


def read_count(log: str | os.PathLike[str]) -> TokenCount | None:
    return read_tail(log, _latest_count)


def _latest_count(file: BinaryIO) -> TokenCount | None:
    for event in events_backwards(file, (b'"usage"', b"compact_boundary")):
        if event.get("isSidechain"):
            continue
        if event.get("type") == "system" and event.get("subtype") == "compact_boundary":
            return TokenCount(count_at(event, "compactMetadata", "postTokens"), compaction=str(event.get("uuid")))
        # The host's own error replies count no tokens.
        used = sum(count_at(event, "message", "usage", name) for name in _COUNTED)
        if event.get("type") == "assistant" and used:
            return TokenCount(used)
    return None


def _window(home: str, payload: Payload) -> int | None:
    """Only the payloads of tool calls and of a turn's end name the window, so it is kept for the next prompt.

    None until such a payload has come, and 0 for an older version, which names it in none.
    """
    session = text(payload, "session_id")
    kept = hook_notes.read(home, "window", session)
    kept = kept if isinstance(kept, int) else None
    named = mapping(payload, "context_window").get("context_window_size")
    if not isinstance(named, int) or named <= 0:
        named = kept if text(payload, "hook_event_name") == "UserPromptSubmit" else kept or 0
    if named != kept:
        hook_notes.leave(home, "window", session, named)
    return named


def _window_flag() -> int | None:
    """`claude --autocompact N` shows in no payload or variable. On Linux a hook can read its parent's arguments."""
    try:
        with open(f"/proc/{os.getppid()}/cmdline", "rb") as file:
            found = re.search(rb"\0--autocompact[\0=]([^\0]+)", file.read())
    except OSError:
        return None
    return _tokens(os.fsdecode(found[1])) if found else None


def _window_setting(project: str) -> int | None:
    local = os.path.join(project, ".claude")
    for folder, name in ((local, "settings.local.json"), (local, "settings.json"), (config_folder(), "settings.json")):
        try:
            with open(os.path.join(folder, name), "rb") as file:
                return _tokens(str(json.load(file)["autoCompactWindow"]))
        except (OSError, ValueError, LookupError, TypeError):
            continue
    return None


def _tokens(value: str | None) -> int | None:
    """200000, 200k or 1M."""
    value = (value or "").strip().lower()
    scale = {"k": 1000, "m": 1_000_000}.get(value[-1:], 1)
    return int(_number(value.rstrip("km")) * scale) or None


def _number(value: str | None) -> float:
    return float(value) if value and re.fullmatch(r"\d{1,12}(\.\d+)?", value) else 0
