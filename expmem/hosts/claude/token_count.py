"""Finds how many tokens a conversation uses, and at how many Claude Code will compact it."""

import os

from expmem.hosts.claude.compaction_settings import compaction_point
from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks.log_tail import TokenCount, count_at, events_backwards, read_tail, value_at
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.host import ContextFill
from expmem.light_typing import Any, BinaryIO, NamedTuple

_SMALL_WINDOW, _LARGE_WINDOW = 200_000, 1_000_000
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_MARKERS = (b'"usage"', b'"compact_boundary"')
# Reading this much of a log again takes less time than noting how far it was read.
_REREAD_BYTES = 128 * 1024
_MOST_NEW_BYTES = 32 * 1024 * 1024
# A conversation that gets this far beyond a point shows that the host no longer compacts there.
_WELL_PAST = 1.1


class _Compaction(NamedTuple):
    """An automatic compaction. The host's threshold lies between the two counts."""

    went_on_at: int
    compacted_at: int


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
    expected = compaction_point(window or _SMALL_WINDOW, project, text(payload, "model") or usage.model)
    return ContextFill(usage.used, _observed_point(home, payload, usage, expected) or expected)


def read_count(log: str | os.PathLike[str]) -> TokenCount | None:
    return read_tail(log, _latest_count)


def _latest_count(file: BinaryIO) -> TokenCount | None:
    for event in events_backwards(file, _MARKERS):
        if is_compaction(event):
            return TokenCount(count_at(event, "compactMetadata", "postTokens"), compaction=str(event.get("uuid")))
        if used := tokens_at_reply(event):
            return TokenCount(used, model=_model_of(event))
    return None


def _observed_point(home: str, payload: Payload, usage: TokenCount, expected: int) -> int | None:
    """Return where this model was last compacted, in any conversation, if the settings do not explain it.

    Claude Code's defaults change with its version, and can be changed remotely.
    """
    if usage.compaction:  # the model is known only once it has replied
        return None
    key = f"{usage.model}-{expected}"  # what was seen under other settings does not count
    if seen := _new_compaction(home, payload, usage.model):
        is_explained = seen.went_on_at < expected <= seen.compacted_at
        hook_notes.leave(home, "compacts-at", key, None if is_explained else seen.compacted_at)
    point = hook_notes.read(home, "compacts-at", key)
    if not isinstance(point, int):
        return None
    if usage.used > point * _WELL_PAST and point < expected:
        hook_notes.take(home, "compacts-at", key)
        return None
    return point


def _new_compaction(home: str, payload: Payload, model: str) -> _Compaction | None:
    """Look for an automatic compaction in the part of the log that earlier hooks have not searched."""
    session = text(payload, "session_id")
    searched = hook_notes.read(home, "searched", session)
    try:
        with open(text(payload, "transcript_path"), "rb") as file:
            start = max(searched if isinstance(searched, int) else 0, file.seek(0, os.SEEK_END) - _MOST_NEW_BYTES)
            file.seek(start)
            added = file.read()
            whole_lines = added.rfind(b"\n") + 1
            found = added.count(_MARKERS[1], 0, whole_lines)
            if found or whole_lines > _REREAD_BYTES:
                hook_notes.leave(home, "searched", session, start + whole_lines)
            return _last_automatic_compaction(file, found, model) if found and not _has_own_window(file) else None
    except OSError:
        return None


def _has_own_window(file: BinaryIO) -> bool:
    """Say whether Claude Code raised the window for this conversation alone, as it does after a huge first request."""
    events = events_backwards(file, (b'"auto_compact_window"',))
    return any(event.get("tag") == "auto_compact_window" for event in events)


def _last_automatic_compaction(file: BinaryIO, among_last: int, model: str) -> _Compaction | None:
    events = events_backwards(file, _MARKERS)
    for _, event in zip(range(among_last), filter(is_compaction, events), strict=False):
        if value_at(event, "compactMetadata", "trigger") == "auto":
            compacted_at = count_at(event, "compactMetadata", "preTokens")
            break
    else:
        return None
    # The last reply may itself have crossed the threshold. After the one before it, the host went on.
    replies: list[int] = []
    for event in events:
        if is_compaction(event) or len(replies) == 2:
            break
        if (used := tokens_at_reply(event)) and used not in replies:  # a reply has several lines
            if _model_of(event) != model:
                return None
            replies.append(used)
    return _Compaction(replies[-1] if replies else compacted_at, compacted_at) if compacted_at else None


def is_compaction(event: dict[str, Any]) -> bool:
    return event.get("type") == "system" and event.get("subtype") == "compact_boundary" and not event.get("isSidechain")


def tokens_at_reply(event: dict[str, Any]) -> int:
    """Return 0 for any other line, and for the host's own error replies."""
    if event.get("type") != "assistant" or event.get("isSidechain"):
        return 0
    return sum(count_at(event, "message", "usage", name) for name in _COUNTED)


def _model_of(reply: dict[str, Any]) -> str:
    return text(mapping(reply, "message"), "model")


def _window(home: str, payload: Payload) -> int | None:
    """Return the size of the context window.

    Only the payloads of tool calls and of a turn's end name the window, so it is kept for the next prompt.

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
