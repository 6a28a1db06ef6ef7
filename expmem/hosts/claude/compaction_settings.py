"""Works out from Claude Code's settings at how many tokens it will compact."""

import json
import os
import re

from expmem.hosts.claude import config_folder
from expmem.hosts.hooks.log_tail import value_at

# Claude Code compacts when only these two are left of its compaction window.
_OUTPUT_RESERVE = 20_000
_HEADROOM = 13_000
# Unless the user chooses one, the compaction window is the model's window, up to this size.
_DEFAULT_FOR_CLAUDE, _DEFAULT_FOR_OTHERS = 400_000, 980_000
_LOWEST_CHOICE = 100_000


def compaction_point(window: int, project: str, model: str = "") -> int:
    # The settings name a model without its provider, its date and its "[1m]".
    model = re.sub(r"^.*(?=claude-)|[-@]\d{8}.*|\[.*", "", model)
    chosen = (
        _tokens(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or _window_flag() or _window_setting(project, model)
    )
    default = _DEFAULT_FOR_CLAUDE if "claude" in model or not model else _DEFAULT_FOR_OTHERS
    window = min(window, max(chosen or default, _LOWEST_CHOICE))
    reserve = min(_tokens(os.environ.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS")) or _OUTPUT_RESERVE, _OUTPUT_RESERVE)
    point = window - reserve - _HEADROOM
    if percent := _number(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")):
        point = min(point, int((window - reserve) * percent / 100))
    return point if point > 0 else window


def _window_flag() -> int | None:
    """Return the window that Claude Code's command line sets.

    `claude --autocompact N` shows in no payload or variable. On Linux a hook can read its parent's arguments.
    """
    try:
        with open(f"/proc/{os.getppid()}/cmdline", "rb") as file:
            found = re.search(rb"\0--autocompact[\0=]([^\0]+)", file.read())
    except OSError:
        return None
    return _tokens(os.fsdecode(found[1])) if found else None


def _window_setting(project: str, model: str) -> int | None:
    local = os.path.join(project, ".claude")
    for folder, name in ((local, "settings.local.json"), (local, "settings.json"), (config_folder(), "settings.json")):
        try:
            with open(os.path.join(folder, name), "rb") as file:
                settings = json.load(file)
        except (OSError, ValueError):
            continue
        for table in (value_at(settings, "modelSettings", model), settings):
            if chosen := value_at(table, "autoCompactWindow"):
                return _tokens(str(chosen))
    return None


def _tokens(value: str | None) -> int | None:
    """Read a number of tokens, written as 200000, 200k or 1M."""
    value = (value or "").strip().lower()
    scale = {"k": 1000, "m": 1_000_000}.get(value[-1:], 1)
    return int(_number(value.rstrip("km")) * scale) or None


def _number(value: str | None) -> float:
    return float(value) if value and re.fullmatch(r"\d{1,12}(\.\d+)?", value) else 0
