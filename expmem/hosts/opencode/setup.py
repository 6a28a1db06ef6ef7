"""Registering expmem with OpenCode: one file among its plugins, which adds the MCP server too."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from expmem.hosts.opencode import HOST, config_folder
from expmem.hosts.opencode.hook import OpenCodeHook
from expmem.hosts.setup import json_files
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher
from expmem.hosts.setup.registration import APPROVED_TOOLS
from expmem.hosts.setup.round_trip import round_trip

_PLUGIN = Path(__file__).with_name("plugin") / "index.mjs"
_MARK = "// Written by `expmem setup opencode`"
# The plugin itself stays in the package, so that an upgrade of expmem brings its new version.
_LOADER = """\
{mark}, and taken away by its `--remove`.
const settings = {settings}

export const Expmem = async (opencode) => {{
  try {{
    return (await import(settings.plugin)).connect(opencode, settings)
  }} catch {{
    console.error('expmem is not installed where it was, so memory is off. Run `expmem setup opencode` again.')
    return {{}}
  }}
}}
"""


class OpenCodeSetup:
    captured = (
        "Your prompts, the replies and tool errors are indexed where OpenCode keeps them. "
        "Its global AGENTS.md is imported at each session's start."
    )
    next_steps: tuple[str, ...] = (
        "Start OpenCode anew, and be online if this is its first start: it then fetches what any plugin needs.",
    )

    def detected(self) -> bool:
        return Path(config_folder()).is_dir() or shutil.which("opencode") is not None

    def version_problem(self) -> str | None:
        return None

    def edits(self, launcher: Launcher) -> list[Edit]:
        def add(text: str) -> str:
            if text.strip() and _MARK not in text:
                raise ValueError("it is another plugin, which needs another name")
            settings = {
                "plugin": _PLUGIN.as_uri(),
                "hook": launcher.argv("hook", HOST.name),
                "server": launcher.argv("mcp"),
                "approved": APPROVED_TOOLS,
            }
            lines = ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in settings.items())
            return _LOADER.format(mark=_MARK, settings=f"{{\n{lines}\n}}")

        purpose = "a plugin with the hooks and the MCP server, with today's tools approved, except expmem_forget"
        return [Edit(_loader_file(), purpose, add, lambda text: "" if _MARK in text else text)]

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        found = re.search(r"^const settings = (\{.*?^\})", read_text(_loader_file()), re.DOTALL | re.MULTILINE)
        settings = json_files.parse(found[1] if found else "")
        if not (plugin := Path(url2pathname(urlsplit(settings.get("plugin", "")).path))).is_file():
            return [Check(HOST.name, "registration", False, f"There is no {plugin}. Run `expmem setup opencode`.")]
        hooks = {event: list(settings["hook"]) for event in OpenCodeHook.events}
        return round_trip(HOST.name, OpenCodeHook.events, hooks, settings["server"], home, scratch)


def _loader_file() -> Path:
    return Path(config_folder(), "plugins", "expmem.js")
