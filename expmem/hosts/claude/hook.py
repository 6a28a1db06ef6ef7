"""What is particular to Claude Code's hooks."""

from __future__ import annotations

import json
import os
import re

from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks.payload import files_touched, mapping, text
from expmem.hosts.hooks.token_count import read_usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expmem.hosts.hooks.payload import Payload

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd")

# Claude Code compacts when only these two are left of its window.
_OUTPUT_RESERVE = 20_000
_HEADROOM = 13_000
_SMALL_WINDOW, _LARGE_WINDOW = 200_000, 1_000_000
_LOWEST_COMPACTION_WINDOW = 100_000
_WORKTREES = os.path.join(".claude", "worktrees", "")


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def is_ignored(payload: Payload) -> bool:
    return False


def workspace(home: str, payload: Payload) -> str:
    """`cwd` follows the agent's `cd`. Within the project, the workspace follows it only into a worktree."""
    cwd, project = text(payload, "cwd"), os.environ.get("CLAUDE_PROJECT_DIR")
    if not project or not cwd.startswith(os.path.join(project, "")):
        return cwd
    return cwd if cwd.startswith(os.path.join(project, _WORKTREES)) else project


def files(payload: Payload) -> list[str]:
    """A worktree's files are named from its root, which the agent may have entered since the last prompt."""
    paths = (path.rpartition(os.sep + _WORKTREES) for path in files_touched(payload))
    return [rest.partition(os.sep)[2] if in_worktree else rest for _, in_worktree, rest in paths]


def prompt(payload: Payload) -> str:
    """What the user wrote. The end of a background job arrives as a prompt too."""
    sent = text(payload, "prompt")
    return "" if sent.lstrip().startswith("<task-notification>") else sent


def error(payload: Payload) -> str:
    return "" if payload.get("is_interrupt") else text(payload, "error")


def pressure(home: str, payload: Payload, project: str) -> tuple[int, int] | None:
    """The tokens in use, and those at which Claude Code will compact."""
    window = _window(home, payload)
    usage = read_usage("claude", text(payload, "transcript_path"))
    if usage is None:
        return None
    if not window and usage.used > _SMALL_WINDOW:
        window = _LARGE_WINDOW
    if window is None:
        return None
    return usage.used, compaction_point(window or _SMALL_WINDOW, project)


def compaction_point(window: int, project: str) -> int:
    chosen = _tokens(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or _window_flag() or _window_setting(project)
    if chosen:
        window = min(window, max(chosen, _LOWEST_COMPACTION_WINDOW))
    point = window - _OUTPUT_RESERVE - _HEADROOM
    if percent := _number(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")):
        point = min(point, int((window - _OUTPUT_RESERVE) * percent / 100))
    return point if point > 0 else window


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
