"""Saves a record through a host's registered MCP command, and gets it back through its registered hook."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from expmem.errors import ExpmemError
from expmem.hosts.error_log import describe, last_failure
from expmem.hosts.setup.interface import Check

_CLAIM = "The heliotrope gasket probe needs a quartz flange (垫片 ✓)."
_SECONDS = 60


def round_trip(
    host: str,
    events: Iterable[str],
    hooks: dict[str, list[str]],
    server: list[str] | None,
    home: Path,
    scratch: Path,
    prompt_event: str = "UserPromptSubmit",
) -> list[Check]:
    """Check a host's registration by using it.

    `hooks` and `server` are the commands as registered. They run on `scratch`, so `home` gains nothing.
    """
    missing = [f"the {event} hook" for event in events if event not in hooks] + ([] if server else ["the MCP server"])
    if missing or server is None:
        return [_failed(host, "registration", f"Not registered: {', '.join(missing)}.")]
    for command in (server, *hooks.values()):
        if command[-2:-1] != ["--home"] or Path(command[-1]).resolve() != home.resolve():
            return [_failed(host, "registration", f"It does not use this store: {' '.join(command)}.")]
    checks = [Check(host, "registration", True, f"{len(hooks)} hooks and the MCP server use this store.")]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as project:
        steps = (
            ("MCP server", _save, server, "It saved a record."),
            ("hook", partial(_get_back, prompt_event), hooks[prompt_event], "It injected that record."),
        )
        for name, step, command, success in steps:
            try:
                step([*command[:-1], str(scratch)], Path(project))
            except Exception as error:  # whatever is wrong with the installation is the finding
                return [*checks, _failed(host, name, describe(error))]
            checks.append(Check(host, name, True, success))
    return checks


def _failed(host: str, name: str, cause: str) -> Check:
    return Check(host, name, False, f"{cause} Run `expmem setup {host}`.")


def _environment() -> dict[str, str]:
    """Return an environment with default settings and no download, so that only the installation is on trial."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("EXPMEM_")}
    return kept | {"EXPMEM_MODEL": "none"}


def _save(command: list[str], project: Path) -> None:
    import anyio
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=command[0], args=command[1:], env=_environment(), cwd=project)

    async def write() -> str:
        with anyio.fail_after(_SECONDS):
            async with Client(stdio_client(server, errlog=complaints)) as client:
                result = await client.call_tool("expmem_write", {"kind": "note", "title": "Probe", "content": _CLAIM})
        return str(result.content) if result.is_error else ""

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as complaints:
        try:
            refusal = anyio.run(write)
        except Exception as error:
            complaints.seek(0)
            refusal = _last_line(complaints.read()) or describe(error)
    if refusal:
        raise ExpmemError(f"{command[0]} saved nothing: {refusal}.")


def _get_back(event: str, command: list[str], project: Path) -> None:
    payload = {"hook_event_name": event, "session_id": "doctor", "cwd": str(project), "prompt": _CLAIM}
    sent = json.dumps(payload, ensure_ascii=False).encode()
    done = subprocess.run(command, input=sent, capture_output=True, cwd=project, env=_environment(), timeout=_SECONDS)
    if not done.stdout.strip() or _CLAIM not in str(json.loads(done.stdout)):
        logged = last_failure(command[-1]) or {"error": _last_line(done.stderr.decode(errors="replace"))}
        raise ExpmemError(f"The saved record did not come back: {logged['error'] or 'the hook said nothing'}.")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
