"""DSH's part of `expmem setup` and `expmem doctor`: one row in the patch file that all its profiles read."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from expmem.hosts.dsh import HOST, config_folder, patch_file
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher

PLUGIN = Path(__file__).with_name("plugin") / "index.mjs"
# Where earlier setups point. pyproject.toml installs the plugin there too.
_FORMER_PLUGIN = PLUGIN.parents[2] / "dsh_plugin" / PLUGIN.name
_PATCH = "cordis.patch.yml"
# The plugin looks for this id too.
_ROW_ID = "expmem-setup"
_OLD_PLUGIN = "@creative-dswork/dsh-expmem"
_OLD_PLUGIN_OFF = f'{{id: expmem, name: "{_OLD_PLUGIN}", disabled: true, switchedOffBy: {_ROW_ID}}}'
_ROUND_TRIP_SECONDS = 60


class DshSetup:
    captured = "What you and the assistant say, and failed tool calls, are indexed from DSH's own session logs."
    next_steps: tuple[str, ...] = (
        "Restart DSH if it is running.",
        f'For a Memory tab in its web page, run: dsh plugin --profile web add "{PLUGIN.parent}"',
    )

    def detected(self) -> bool:
        return _folder().is_dir() or shutil.which("dsh") is not None

    def version_problem(self) -> str | None:
        return None

    def edits(self, launcher: Launcher) -> list[Edit]:
        edits = [_edit(_folder() / _PATCH, "load the expmem plugin", _row(launcher), _is_our_row)]
        for profile in _profiles():
            if _has_old_plugin(profile) or _mentions(profile / _PATCH, _ROW_ID):
                question = (
                    f"Switch off dsh-expmem in DSH's {profile.name} profile? Its tools have the same names as ours. "
                    "Its files stay, and `expmem import dsh-expmem DIR` brings them over."
                )
                edits.append(
                    _edit(profile / _PATCH, "switch off dsh-expmem", _OLD_PLUGIN_OFF, _is_our_switch, question)
                )
        return edits

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        checks = [self._plugin_check(home, scratch)]
        for profile in filter(_runs_old_plugin, _profiles()):
            detail = f"It is on in the {profile.name} profile and takes our tools' names. Run `expmem setup dsh`."
            checks.append(Check(HOST.name, "dsh-expmem", False, detail))
        return checks

    def _plugin_check(self, home: Path, scratch: Path) -> Check:
        try:
            if not shutil.which((command := _registered_command(home))[0]):  # Windows' own error names no file
                raise ValueError(f"There is no {command[0]}")
            _round_trip(command, scratch)
        except (ValueError, OSError, subprocess.TimeoutExpired) as error:
            return Check(HOST.name, "plugin", False, f"{error}. Run `expmem setup dsh`.")
        return Check(HOST.name, "plugin", True, "The registered command saved a record and injected it.")


def _folder() -> Path:
    return Path(config_folder())


def _edit(path: Path, purpose: str, entry: str, is_ours: patch_file.Chooser, question: str | None = None) -> Edit:
    add = partial(patch_file.put, entry=entry, is_ours=is_ours)
    return Edit(path, purpose, add, partial(patch_file.drop, is_ours=is_ours), question)


def _row(launcher: Launcher) -> str:
    quoted = partial(json.dumps, ensure_ascii=False)
    # Before 0.2, DSH does not start when a row's file is missing, as it is once expmem has been uninstalled.
    gone = f"!process.getBuiltinModule('fs').existsSync(new URL({quoted(PLUGIN.as_uri())}))"
    bundled = "[...loader.entries()].some((row) => row.options.id === 'expmem-bundle')"
    disabled = quoted(f"{gone} || {bundled}")
    return (
        f"{{insert: [{{\n    id: {_ROW_ID},\n    name: {quoted(PLUGIN.as_uri())},\n"
        f"    config: {{command: {quoted(launcher.argv('hook', 'dsh'))}}},\n    disabled: !!js {disabled}}}]}}"
    )


def _is_our_row(entry: Any) -> bool:
    rows = entry.get("insert") or []
    ours = any(isinstance(row, dict) and row.get("id") == _ROW_ID for row in rows)
    if ours and len(rows) > 1:
        raise ValueError(f"other rows share the `insert` of {_ROW_ID}, and need one of their own")
    return ours


def _is_our_switch(entry: Any) -> bool:
    return bool(entry.get("switchedOffBy") == _ROW_ID)


def _profiles() -> list[Path]:
    return sorted(manifest.parent for manifest in _folder().glob("profiles/*/package.json"))


def _mentions(path: Path, text: str) -> bool:
    return path.is_file() and text.encode() in path.read_bytes()


def _has_old_plugin(profile: Path) -> bool:
    return _mentions(profile / "package.json", f'"{_OLD_PLUGIN}"')


def _runs_old_plugin(profile: Path) -> bool:
    if not _has_old_plugin(profile):
        return False
    try:
        layers = [patch_file.entries(read_text(folder / _PATCH)) for folder in (profile, _folder())]
    except ValueError:
        return True
    return not any(one.get("id") == "expmem" and one.get("disabled") == "true" for layer in layers for one in layer)


def _registered_command(home: Path) -> list[str]:
    """Return the command that DSH would start, less the store's path at its end."""
    for entry in filter(_is_our_row, patch_file.entries(read_text(_folder() / _PATCH))):
        match entry["insert"][0]:
            case {"name": name} if name not in [path.as_uri() for path in (PLUGIN, _FORMER_PLUGIN) if path.exists()]:
                raise ValueError(f"DSH loads the plugin of another installation, {name}")
            case {"config": {"command": [*command, "--home", str(store)]}}:
                if Path(store).resolve() != home.resolve():
                    raise ValueError(f"DSH uses another store, {store}")
                return [*map(str, command), "--home"]
    raise ValueError(f"{_folder() / _PATCH} does not start the plugin")


def _round_trip(command: list[str], scratch: Path) -> None:
    claim = "The doctor's heliotrope gasket probe needs a quartz flange."
    write = {"name": "expmem_write", "arguments": {"kind": "note", "title": "Gasket probe", "content": claim}}
    requests = [
        {"id": 1, "method": "call", "params": write},
        {"id": 2, "method": "step", "params": {"caller": {"session": "doctor"}, "prompt": claim}},
    ]
    done = subprocess.run(
        [*command, str(scratch)],
        input="".join(f"{json.dumps(request)}\n" for request in requests),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_ROUND_TRIP_SECONDS,
        env={name: value for name, value in os.environ.items() if name != "EXPMEM_OFF"},
    )
    answers = done.stdout.splitlines()
    if len(answers) < len(requests) or "quartz flange" not in answers[-1]:
        last_words = (done.stderr.strip().splitlines() or answers or [f"exit code {done.returncode}"])[-1]
        raise ValueError(f"A record saved through the plugin's command did not come back: {last_words[:300]}")
