"""`expmem hook HOST`: one event on stdin, and on stdout what the model should be told.

This runs around every prompt and tool call, so whatever is slow to import is imported where it is needed.
"""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from expmem import limits
from expmem.hosts import failures
from expmem.hosts.claude import hook as claude_hook
from expmem.hosts.codex import hook as codex_hook
from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks import warm_client
from expmem.hosts.hooks.payload import text
from expmem.start_up import trim_start_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from expmem.hosts.hooks.payload import Payload

_HOSTS = {"claude": claude_hook, "codex": codex_hook}
_MOMENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "Stop": "stop",
    "SessionEnd": "end",
}
# Sooner than the host would, so that the cause is logged.
_GIVE_UP_SECONDS = 10


def main(arguments: list[str]) -> int:
    host, *flags = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    named_home = flags[1] if len(flags) == 2 and flags[0] in ("--home", "--root-dir") else None
    if host not in (*_HOSTS, "dsh") or (flags and not named_home):
        print("expmem: usage: expmem hook claude|codex|dsh [--home DIR]", file=sys.stderr)
        return 1  # 2 would tell a host to block the prompt
    # As config.find_home, which needs pathlib.
    home = os.path.realpath(os.path.expanduser(named_home or os.environ.get("EXPMEM_HOME") or "~/.expmem"))
    if host == "dsh":
        from expmem.hosts.dsh import bridge

        return bridge.serve(home)
    trim_start_up()
    payload: Payload = {}
    finishing = _thread.allocate_lock()

    def finish(output: dict[str, Any]) -> None:
        with finishing:
            try:
                # Escaped to ASCII, which no code page garbles.
                print(json.dumps(output) if output else "", end="", flush=True)
            finally:
                os._exit(0)  # unloading the model and the indexes would only keep the host waiting

    def give_up() -> None:
        time.sleep(_GIVE_UP_SECONDS)
        finish(_failed(home, host, payload, f"the hook had no answer after {_GIVE_UP_SECONDS} seconds"))

    _thread.start_new_thread(give_up, ())
    try:
        payload.update(_read_payload())
    except (OSError, ValueError, RecursionError, AttributeError) as error:
        finish(_failed(home, host, payload, f"the host's payload cannot be read: {error}"))
    finish(respond(home, host, payload))
    return 0


def respond(home: str, host: str, payload: Payload) -> dict[str, Any]:
    """The hook's output. Never raises."""
    event = text(payload, "hook_event_name")
    try:
        context = _context(home, host, event, payload)
    except BaseException as error:  # a panic in a Rust library is no Exception
        return _failed(home, host, payload, error)
    if event == "UserPromptSubmit":  # the other events can succeed without touching what is broken
        failures.record_success(home, host)
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}} if context else {}


def _read_payload() -> Payload:
    data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise ValueError(f"it is over {limits.FILE_BYTES >> 20} MB")
    payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def _failed(home: str, host: str, payload: Payload, error: BaseException | str) -> dict[str, Any]:
    event = text(payload, "hook_event_name")
    can_tell = event in ("SessionStart", "UserPromptSubmit")
    notice = failures.record_failure(home, host, error, can_tell=can_tell, at_start=event == "SessionStart")
    return {"systemMessage": notice} if notice else {}


def _context(home: str, host: str, event: str, payload: Payload) -> str:
    if not text(payload, "session_id") or _HOSTS[host].is_ignored(payload):
        return ""
    if os.environ.get("EXPMEM_OFF") and _keeps_private(home, text(payload, "session_id")):
        return ""
    if event == "PreToolUse" and event in _HOSTS[host].EVENTS:
        # The MCP server is told only the id of a call.
        hook_notes.leave(home, "call", text(payload, "tool_use_id"), _conversation(home, host, payload))
    if event not in _MOMENTS:
        return ""
    request = _request(home, host, _MOMENTS[event], payload)
    answer = warm_client.ask(home, request)
    if answer is None:
        from expmem.hosts.hooks.answer import answer_alone

        return answer_alone(home, request)
    if "error" in answer:
        from expmem.errors import ExpmemError

        raise ExpmemError(answer["error"])
    return str(answer["text"])


def _keeps_private(home: str, session_id: str) -> bool:
    from pathlib import Path

    from expmem.config import is_private
    from expmem.recall.marks import mark_private

    if is_private():
        mark_private(Path(home), session_id)
    return is_private()


def _conversation(home: str, host: str, payload: Payload) -> dict[str, Any]:
    log = text(payload, "transcript_path")
    return {
        "host": host,
        "session_id": text(payload, "session_id"),
        "agent_id": text(payload, "agent_id") or None,
        # A warm process can be running in another folder.
        "workspace": os.path.abspath(_HOSTS[host].workspace(home, payload)),
        "log": log and os.path.abspath(os.path.expanduser(log)),
    }


def _request(home: str, host: str, moment: str, payload: Payload) -> dict[str, Any]:
    particulars, conversation = _HOSTS[host], _conversation(home, host, payload)
    # At a compaction the log still shows the old count, and a subagent's count is not its parent's.
    has_count = moment not in ("start", "end") and not text(payload, "agent_id")
    used, limit = (has_count and particulars.pressure(home, payload, conversation["workspace"])) or (None, None)
    return {
        **conversation,
        "event": moment,
        "used_tokens": used,
        "limit_tokens": limit,
        "compacted": moment == "start" and text(payload, "source") == "compact",
        "prompt": particulars.prompt(payload) if moment == "prompt" else "",
        "error": particulars.error(payload) if moment == "tool" else "",
        "files": particulars.files(payload) if moment == "tool" else [],
    }
