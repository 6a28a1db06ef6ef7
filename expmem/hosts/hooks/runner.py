"""Answers one event of a host: the payload on stdin, and on stdout what the model should be told.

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
from expmem.hosts.hooks import warm_client
from expmem.hosts.hooks.request import HookAnswer
from expmem.light_typing import TYPE_CHECKING, Any
from expmem.start_up import trim_start_up

if TYPE_CHECKING:
    from expmem.hosts.hooks.event_hook import EventHook
    from expmem.hosts.hooks.payload import Payload

# Sooner than the host would, so that the cause is logged.
_GIVE_UP_SECONDS = 10


def answer_one_event(home: str, hook: EventHook) -> int:
    """End the process with exit code 0 whatever happens: memory never breaks a turn."""
    trim_start_up()
    payload: Payload = {}
    finishing, main_thread = _thread.allocate_lock(), _thread.get_ident()

    def finish(output: dict[str, Any]) -> None:
        with finishing:
            try:
                # Escaped to ASCII, which no code page garbles.
                print(json.dumps(output) if output else "", end="", flush=True)
            finally:
                os._exit(0)  # unloading the model and the indexes would only keep the host waiting

    def give_up() -> None:
        time.sleep(_GIVE_UP_SECONDS)
        import traceback

        late = TimeoutError(f"the hook had no answer after {_GIVE_UP_SECONDS} seconds")
        late.add_note("It was at:\n" + "".join(traceback.format_stack(sys._current_frames()[main_thread])))
        finish(_failed(home, hook, payload, late))

    _thread.start_new_thread(give_up, ())
    try:
        payload.update(_read_payload())
    except (OSError, ValueError, RecursionError, AttributeError) as error:
        finish(_failed(home, hook, payload, f"the host's payload cannot be read: {error}"))
    finish(respond(home, hook, payload))
    return 0


def respond(home: str, hook: EventHook, payload: Payload) -> dict[str, Any]:
    """Return the hook's output. Never raises."""
    try:
        context, notice, objection = _answer(home, hook, payload)
    except BaseException as error:  # a panic in a Rust library is no Exception
        return _failed(home, hook, payload, error)
    if hook.event(payload) == "prompt":  # the other events can succeed without touching what is broken
        failures.record_success(home, hook.host.name)
    if objection:
        return hook.stop_act(payload, objection, context)
    return (hook.tell_model(payload, context) if context else {}) | (hook.tell_user(notice) if notice else {})


def _answer(home: str, hook: EventHook, payload: Payload) -> HookAnswer:
    if not (session_id := hook.session_id(payload)):
        return HookAnswer()
    if os.environ.get("EXPMEM_OFF") and _keeps_private(home, session_id):
        return HookAnswer()
    if not (request := hook.request(home, payload)):
        return HookAnswer()
    # First, since a host gives its last hook little time. A start picks up what a shutdown cut off.
    if request.event == "end" or (request.event == "start" and not request.compacted):
        from expmem.hosts.reflection.starting import start_reflection

        start_reflection(home, session_id if request.event == "end" else "")
    answer = warm_client.ask(home, request._asdict())
    if answer is None:
        from expmem.hosts.hooks.answer import answer_alone

        return answer_alone(home, request)
    if "error" in answer:
        from expmem.errors import ExpmemError

        raise ExpmemError(answer["error"])
    return HookAnswer(**answer)


def _failed(home: str, hook: EventHook, payload: Payload, error: BaseException | str) -> dict[str, Any]:
    event = hook.event(payload)
    can_tell = event in ("start", "prompt")
    notice = failures.record_failure(home, hook.host.name, error, can_tell=can_tell, at_start=event == "start")
    return hook.tell_user(notice) if notice else {}


def _read_payload() -> Payload:
    data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise ValueError(f"it is over {limits.FILE_BYTES >> 20} MB")
    payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def _keeps_private(home: str, session_id: str) -> bool:
    from pathlib import Path

    from expmem.config import is_private
    from expmem.recall.marks import mark_private

    if is_private():
        mark_private(Path(home), session_id)
    return is_private()
