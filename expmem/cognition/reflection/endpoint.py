"""Asks an OpenAI-compatible endpoint for one JSON object at a time, within the user's caps."""

import os
import re
import time
from typing import Any

import httpx2
import orjson
from pydantic import Field
from socksio import SOCKSError

from expmem import limits
from expmem.errors import ExpmemError, InvalidInput
from expmem.model.base import Model
from expmem.model.redaction import redact
from expmem.model.text import one_line, shorten
from expmem.settings import LlmSettings

_MOST_REPLY_TOKENS, _FEWEST_REPLY_TOKENS = 16_384, 512  # a reply includes the reasoning that many models put first
_SHORT_REPLY_TOKENS = 4_096  # for a model that refuses to write as much
_BYTES_PER_TOKEN = 2  # on the safe side for English, Chinese and code
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Local models put their reasoning first. Without JSON mode, many put a fence round the JSON and a sentence before it.
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"[^{`]*```(?:json)?(.*)```", re.DOTALL)


class Halt(ExpmemError):
    """No further call would fare better: a cap is reached, or the endpoint fails."""


def check_call_cap(settings: LlmSettings, calls: int) -> None:
    if calls > settings.max_calls:
        raise Halt(f"stopped at the cap of {settings.max_calls} calls (llm.max_calls)")


def without_reasoning(reply: str) -> str:
    return _THINKING.sub("", reply)


class _Message(Model):
    content: str = ""


class _Choice(Model):
    message: _Message
    finish_reason: str = ""


class _Usage(Model):
    total_tokens: int = Field(0, ge=0)


class _Completion(Model):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage = Field(default_factory=lambda: _Usage.parse({}))


class Endpoint:
    def __init__(self, settings: LlmSettings) -> None:
        if not settings.url.strip() or not settings.model.strip():
            raise InvalidInput(
                "automatic reflection is off: run `expmem setup --reflect-with HOST`, "
                "or set `command`, or `url` and `model`, under [llm] in config.toml"
            )
        self._settings = settings
        self._url = _completions_url(settings.url)
        self._key = _key_from(settings.key_variable)
        self._room_field, self._most_reply_tokens, self._takes_json_mode = "max_tokens", _MOST_REPLY_TOKENS, True
        self.calls = self.tokens = 0

    def reserve(self, calls: int) -> None:
        """Raise Halt unless so many calls are left, so that none is spent on a run that cannot be finished."""
        check_call_cap(self._settings, self.calls + calls)

    def ask(self, instructions: str, data: object) -> Any:
        """Ask the model, and return the JSON of its reply. Raises InvalidInput for a reply that cannot be used."""
        text = orjson.dumps(data).decode()
        reply = self._complete(instructions, text, as_json=self._takes_json_mode)
        if not reply.strip():  # in JSON mode, DeepSeek sends blanks in place of a reply that is not pure JSON
            reply = self._complete(instructions, text, as_json=False)
        if not reply.strip():
            raise InvalidInput("it is empty, for the second time")
        reply = without_reasoning(reply)
        fenced = _FENCED.match(reply)
        return _parsed(fenced[1] if fenced else reply)

    def _complete(self, instructions: str, text: str, *, as_json: bool) -> str:
        """Make one call, and return the text of its reply."""
        self.reserve(1)
        sent = len(f"{instructions}{text}".encode()) // _BYTES_PER_TOKEN
        left = self._settings.max_tokens - self.tokens - sent
        if left < _FEWEST_REPLY_TOKENS:
            raise Halt(f"stopped at the cap of {self._settings.max_tokens:,} tokens (llm.max_tokens)")
        self.calls += 1
        while True:
            room = min(left, self._most_reply_tokens)
            request = {
                "model": self._settings.model,
                "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": text}],
                **({"response_format": {"type": "json_object"}} if as_json and self._takes_json_mode else {}),
                self._room_field: room,
                "stream": False,
            }
            status, body = self._post(request)
            if httpx2.codes.is_success(status):
                break
            refusal = body.decode(errors="replace")
            if status not in (400, 422) or not self._adapt_to(refusal, request):
                meaning = " (a rate limit, or the credit is spent)" if status == 429 else ""
                raise Halt(f"{self._url.host} answered {status}{meaning}: {self._safe(refusal)}")
        used = sent + min(len(body) // _BYTES_PER_TOKEN, room)  # unless the endpoint says
        try:
            completion = _Completion.parse(_parsed(body))
            used = completion.usage.total_tokens or used
        finally:
            self.tokens += used
        choice = completion.choices[0]
        if choice.finish_reason == "length":
            raise InvalidInput(f"it was cut off at {room:,} tokens")
        return choice.message.content

    def _adapt_to(self, refusal: str, request: dict[str, Any]) -> bool:
        """Change the parameter that the endpoint has refused, once and for all calls. Return False if there is none.

        No one request suits all, and a gateway's address does not tell what is behind it.
        """
        if self._room_field == "max_tokens" and "max_completion_tokens" in refusal:  # OpenAI's reasoning models
            self._room_field = "max_completion_tokens"
        elif "response_format" in request and re.search("response_format|json_object", refusal):  # Anthropic, LM Studio
            self._takes_json_mode = False
        elif request[self._room_field] > _SHORT_REPLY_TOKENS and re.search("max_(completion_)?tokens", refusal):
            self._most_reply_tokens = _SHORT_REPLY_TOKENS
        else:
            return False
        return True

    def _post(self, request: dict[str, Any]) -> tuple[int, bytes]:
        """Post the request, and return the answer's status and body.

        No redirect is followed: memory goes only to the address that the user gave.
        """
        host, seconds = self._url.host, self._settings.timeout
        late = Halt(f"{host} gave no reply within {seconds:g} seconds (llm.timeout)")
        deadline = time.monotonic() + seconds
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        body = bytearray()
        try:
            with httpx2.stream(
                "POST", self._url, json=request, headers=headers, timeout=seconds, trust_env=host not in _LOOPBACK
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:  # a busy DeepSeek sends blank lines, which no read timeout sees
                        raise late
                    if len(body) > limits.REQUEST_BYTES:
                        raise Halt(f"{host} sent more than the limit of {limits.REQUEST_BYTES // 2**20} MB")
        except httpx2.TimeoutException:
            raise late from None
        except (httpx2.HTTPError, SOCKSError, ValueError) as error:  # ValueError: a proxy of an unknown kind
            raise Halt(f"cannot reach {host}: {self._safe(str(error))}") from None
        return response.status_code, bytes(body)

    def _safe(self, text: str) -> str:
        """Return the text without our key, which some servers quote when they refuse it."""
        text = text.replace(self._key, "[key]") if self._key else text
        return shorten(one_line(redact(text[:2_000])[0]), 200)


def _completions_url(base: str) -> httpx2.URL:
    try:
        url = httpx2.URL(base.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InvalidInput("llm.url: give an address such as http://localhost:11434/v1")
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")


def _key_from(variable: str) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    # The setting is not repeated here: people paste the key itself into it.
    if variable and not key:
        raise InvalidInput("llm.key_variable: the environment has no variable of that name")
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("llm.key_variable: that variable holds characters that no key has")
    return key


def _parsed(text: bytes | str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise InvalidInput("it is not JSON") from None
