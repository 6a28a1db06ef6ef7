"""`expmem hook dsh`: answers the DSH plugin until its input ends. One JSON object per line, each way.

A request is `{id, method, params}`, and its answer `{id, result}` or `{id, error}`. They are answered in order, so a
step finds in Recall the turn that ended before it.
"""

import json
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal, NoReturn

from pydantic import Field

from expmem.cognition.injection import blocks
from expmem.cognition.injection.at_the_act import objection
from expmem.config import is_private
from expmem.core.call import Call
from expmem.disk.paths import path_from
from expmem.errors import EditConflict, ExpmemError, InvalidInput, NotFound
from expmem.hosts.dsh import HOST
from expmem.hosts.error_log import describe, log_failure, logging_errors
from expmem.hosts.hooks import answer as hook_answer
from expmem.hosts.hooks.learning import learn
from expmem.hosts.hooks.memory_files import request_import
from expmem.hosts.hooks.request import HookRequest
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.hosts.reflection.starting import start_reflection
from expmem.hosts.setup.registration import APPROVED_TOOLS
from expmem.model.base import Model
from expmem.model.hidden_errors import hides_an_error
from expmem.recall.marks import mark_private
from expmem.records.searching import search
from expmem.tools import registry
from expmem.tools.answers import few

_ERRORS_PER_STEP = 3
_LISTED = 10
_LISTED_CHARS = 300


class _Caller(Model):
    """The conversation of a request. It is empty for another plugin's call outside any, which is global."""

    session: str | None = None
    cwd: str | None = None
    subagent: bool = False
    log: str | None = None


class _Params(Model):
    caller: _Caller = Field(default_factory=_Caller)
    # Of `call` and `command`.
    name: str = ""
    arguments: Any = None
    query: str = ""
    # Of `step`: what has happened since the last one.
    first: bool = False
    prompt: str = ""
    used_tokens: int | None = None
    limit_tokens: int | None = None
    compacted: bool = False
    errors: list[str] = Field(default_factory=list)
    outputs: dict[str, str] = Field(default_factory=dict)  # of each command that exited with 0
    # Of `step`, and of `guard`: what is about to be edited or run.
    files: list[str] = Field(default_factory=list)
    commands: list[str] = Field(default_factory=list)


class _Request(Model):
    method: Literal["describe", "call", "command", "step", "guard", "capture"]
    params: _Params = Field(default_factory=_Params)


class BridgeHook:
    def run(self, home: str) -> NoReturn:
        # Ctrl-C reaches DSH's children too. DSH hands over its last turn and then closes our input.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(BrokenPipeError), logging_errors(home):
            Bridge(Path(home)).serve(_take_stdin(), sys.stdout.buffer)
        os._exit(0)  # no download or import may outlive DSH, and every write survives being cut off


def _take_stdin() -> BinaryIO:
    """Return the requests' pipe under a descriptor of its own, and leave the null device as standard input.

    On Windows a library that loads, as numpy does in the background, examines standard input. While another thread
    is reading that pipe, it would wait for the next request, and keep every other library from loading.
    """
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return requests


class Bridge:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._store = LiveStore(home, model_in_child=True)
        self._background = Background(home, self._store.call)
        self._conversations: dict[str, _Caller] = {}

    def serve(self, requests: Iterable[bytes], answers: BinaryIO) -> None:
        try:
            for line in requests:
                answers.write(json.dumps(self._answer(line)).encode() + b"\n")
                answers.flush()
                self._background.start()
        finally:
            self._close()

    def _answer(self, line: bytes) -> dict[str, Any]:
        request: Any = None
        try:
            # JavaScript can cut a string inside a surrogate pair, and half of one cannot be stored.
            request = json.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))
            outcome = {"result": self._result(_Request.parse(request))}
        except BaseException as error:  # a panic in a Rust library is no Exception
            is_tool_call = isinstance(request, dict) and request.get("method") == "call"
            if is_tool_call and isinstance(error, InvalidInput | NotFound | EditConflict):
                outcome = {"error": str(error)}  # for the model to read, and mend its call
            else:
                log_failure(self._home, HOST.name, error)
                outcome = {"error": describe(error)}
        return {"id": request.get("id") if isinstance(request, dict) else None, **outcome}

    def _result(self, request: _Request) -> object:
        params, caller = request.params, request.params.caller
        if request.method == "describe":  # without the store, so that a broken one does not take the tools away
            return {"instructions": registry.INSTRUCTIONS, "tools": registry.definitions(), "approved": APPROVED_TOOLS}
        if caller.session and is_private():
            mark_private(self._home, caller.session)
        call = self._call_of(caller)
        with self._background.serving(call):
            match request.method:
                case "call":
                    _capture(call, caller)
                    return registry.call_tool(call, params.name, params.arguments, HOST.name, subagent=caller.subagent)
                case "command":
                    return _listing(call, params.query)
                case "step":
                    return self._step(call, params)
                case "guard":
                    return objection(call, _from_folder(caller, params.files), params.commands)
                case "capture":
                    _capture(call, caller)
                    if caller.session and not caller.subagent:
                        learn(call, HOST.name)
                    return None

    def _call_of(self, caller: _Caller) -> Call:
        return self._store.call().narrowed(workspace=caller.cwd, session_id=caller.session)

    def _step(self, call: Call, step: _Params) -> str:
        caller = step.caller
        if not caller.session:
            raise InvalidInput("caller.session: a step belongs to a conversation")
        self._conversations[caller.session] = caller
        if step.first and not caller.subagent:
            request_import(self._home, HOST.name)
            self._start_reflection()
        bare = HookRequest(HOST.name, "tool", caller.session, subagent=caller.subagent)
        hidden = [output for command, output in step.outputs.items() if hides_an_error(command, output)]
        first_error, *other_errors = [*hidden, *step.errors][-_ERRORS_PER_STEP:] or [""]
        used, limit = HOST.count_tokens(str(self._home), dict(step), caller.cwd or "") or (None, None)
        main = bare._replace(
            event="prompt" if step.prompt or step.first else "tool",
            log=caller.log,
            prompt=step.prompt,
            error=first_error,
            files=_from_folder(caller, step.files),
            commands=step.commands,
            used_tokens=used,
            limit_tokens=limit,
            compacted=step.compacted,
        )
        requests = [main, *(bare._replace(error=error) for error in other_errors)]
        return "\n".join(filter(None, (hook_answer.answer(call, request).text for request in requests)))

    def _close(self) -> None:
        for session, caller in self._conversations.items():
            with suppress(ExpmemError, OSError):  # a conversation that is not marked ends by lying idle
                self._call_of(caller).personal.recall.end(session)
        if self._conversations:
            self._start_reflection(next(reversed(self._conversations)))
        if self._background.close():
            self._store.close()

    def _start_reflection(self, ended_session: str = "") -> None:
        if not is_private():
            start_reflection(str(self._home), ended_session)


def _from_folder(caller: _Caller, files: list[str]) -> list[str]:
    """Return whole paths: the conversation's folder may lie below the top of the workspace."""
    return [path for file in files if (path := path_from(caller.cwd or "", file))]


def _capture(call: Call, caller: _Caller) -> None:
    if caller.log:
        hook_answer.capture(call, HOST.name, caller.log)


def _listing(call: Call, query: str) -> str:
    """Return what `/memory` shows the person. DSH folds away all but the first line."""
    hits, warnings = search(call, query=query, limit=_LISTED)
    if hits:
        heading = f"{'Best matches' if query else 'Newest memories'}: {len(hits)}"
    else:
        heading = "No memory matches." if query else "No memories here yet. Ask the agent to remember something."
    return "\n".join([heading, *(blocks.item(hit, _LISTED_CHARS) for hit in hits), *few(warnings)])
