"""What answers reflection's requests when no agent does, and the kind that is a program on this machine."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import orjson

from expmem.cognition.reflection.endpoint import Endpoint, Halt, check_call_cap, without_reasoning
from expmem.errors import InvalidInput
from expmem.model.redaction import redact
from expmem.model.text import one_line, shorten, without_colour
from expmem.settings import LlmSettings

BYTES_PER_TOKEN = 3  # about right for a mix of English, Chinese and code


class Thinker(Protocol):
    calls: int
    tokens: int

    def reserve(self, calls: int) -> None:
        """Raise Halt unless so many calls are left."""

    def ask(self, instructions: str, data: object) -> Any:
        """Return the JSON of the reply. Raises InvalidInput for a useless reply, and Halt if none can be had."""


class CommandThinker:
    """Runs `llm.command` in a shell, with the request on its standard input."""

    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self.calls = self.tokens = 0

    def reserve(self, calls: int) -> None:
        check_call_cap(self._settings, self.calls + calls)

    def ask(self, instructions: str, data: object) -> Any:
        self.reserve(1)
        # A host reads `@path` in a prompt as an order to attach that file. To JSON, the escape is the same text.
        text = orjson.dumps(data, option=orjson.OPT_INDENT_2).decode().replace("@", "\\u0040")
        request = f"{instructions}\n\n{text}\n"
        if self.tokens + estimate_tokens(request) > self._settings.max_tokens:
            raise Halt(f"stopped at the cap of {self._settings.max_tokens:,} tokens (llm.max_tokens)")
        self.calls += 1
        reply, tokens = self.answer(request)
        self.tokens += tokens or estimate_tokens(request + reply)
        return _json_in(reply)

    def answer(self, request: str) -> tuple[str, int]:
        """Return the reply, and the tokens that it took or 0 if that is not known."""
        ran = run_program("llm.command", self._settings.command, request, self._settings.timeout)
        if ran.returncode:
            raise Halt(f"llm.command ended with status {ran.returncode}: {last_words(ran.stderr or ran.stdout)}")
        return ran.stdout, 0


def configured_thinker(settings: LlmSettings) -> tuple[Thinker, str]:
    """Return the thinker that is set under [llm], and its name. Raises InvalidInput if there is none."""
    if settings.command.strip():
        return CommandThinker(settings), "llm.command"
    return Endpoint(settings), settings.model


def without_caps(settings: LlmSettings, *, keep_chosen: bool = False) -> LlmSettings:
    """Lift the caps on calls and tokens; with `keep_chosen`, only those that the user did not set."""
    caps = {"max_calls", "max_tokens"} - (settings.model_fields_set if keep_chosen else set())
    return settings.model_copy(update=dict.fromkeys(caps, sys.maxsize))


def estimate_tokens(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN


def run_program(
    name: str,
    command: str | Sequence[str],
    request: str,
    seconds: float,
    *,
    folder: Path | None = None,
    variables: Mapping[str, str | None] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a program, or a line of the shell, and leave no process of it behind. Raises Halt if it does not end.

    A variable with the value None is taken out of its environment.
    """
    # The program may be a host. Were its conversation captured, reflecting on that would start the next.
    environment = {**os.environ, **(variables or {}), "EXPMEM_OFF": "1"}
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env={key: value for key, value in environment.items() if value is not None},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        raise Halt(f"cannot start {name}: {error.strerror}") from None
    with process:
        try:
            out, errors = process.communicate(request, seconds)
        except subprocess.TimeoutExpired:
            raise Halt(f"{name} gave no reply within {seconds:g} seconds (llm.timeout)") from None
        finally:
            _end_with_children(process)
    return subprocess.CompletedProcess(command, process.returncode, out, errors)


def last_words(output: str) -> str:
    """Return the end of what a failed program printed, fit to be shown and stored."""
    return shorten(one_line(redact(without_colour(output[-4_000:]))[0])[-300:], 300) or "it printed nothing"


def _end_with_children(process: subprocess.Popen[str]) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)


def _json_in(reply: str) -> Any:
    """Return the first JSON object of a reply. Models put reasoning, a sentence or a fence round it."""
    text = without_reasoning(reply)
    start = re.search(r'\{\s*"', text)
    try:
        return json.JSONDecoder().raw_decode(text, start.start() if start else 0)[0]
    except (ValueError, RecursionError):
        raise InvalidInput(f"it is not JSON: {last_words(text[:100])}") from None
