"""Asks an OpenAI-compatible endpoint for one JSON object at a time, within the user's caps."""

import os
import re
import time
from typing import Any

import httpx2
import orjson
from pydantic import Field

from expmem import limits
from expmem.errors import ExpmemError, InvalidInput
from expmem.model.base import Model
from expmem.model.redaction import redact
from expmem.model.text import one_line, shorten
from expmem.settings import LlmSettings

_MOST_REPLY_TOKENS, _FEWEST_REPLY_TOKENS = 16_384, 512  # a reply includes the reasoning that many models put first
_BYTES_PER_TOKEN = 2  # on the safe side for English, Chinese and code
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Local models put their reasoning first and a fence round the rest, even when asked for JSON.
_WRAPPED = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?", re.DOTALL)


class Halt(ExpmemError):
    """No further call would fare better: a cap is reached, or the endpoint fails."""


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
        self.calls = self.tokens = 0

    def reserve(self, calls: int) -> None:
        """Raise Halt unless so many calls are left, so that none is spent on a run that cannot be finished."""
        if self.calls + calls > self._settings.max_calls:
            raise Halt(f"stopped at the cap of {self._settings.max_calls} calls (llm.max_calls)")

    def ask(self, instructions: str, data: object) -> Any:
        """Send one request, and return the JSON of its reply. Raises InvalidInput for a reply that cannot be used."""
        self.reserve(1)
        text = orjson.dumps(data).decode()
        sent = len(f"{instructions}{text}".encode()) // _BYTES_PER_TOKEN
        room = min(self._settings.max_tokens - self.tokens - sent, _MOST_REPLY_TOKENS)
        if room < _FEWEST_REPLY_TOKENS:
            raise Halt(f"stopped at the cap of {self._settings.max_tokens:,} tokens (llm.max_tokens)")
        request = {
            "model": self._settings.model,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": text}],
            "response_format": {"type": "json_object"},
            "max_tokens": room,
            "stream": False,
        }
        self.calls += 1
        body = self._post(request)
        used = sent + min(len(body) // _BYTES_PER_TOKEN, room)  # unless the endpoint says
        try:
            completion = _Completion.parse(_parsed(body))
            used = completion.usage.total_tokens or used
        finally:
            self.tokens += used
        choice = completion.choices[0]
        if choice.finish_reason == "length":
            raise InvalidInput(f"it was cut off at {room:,} tokens")
        return _parsed(_WRAPPED.sub("", choice.message.content, count=1).rstrip().removesuffix("```"))

    def _post(self, request: dict[str, Any]) -> bytes:
        """Post the request.

        No redirect is followed and nothing is retried: memory goes once, to the address that the user gave.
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
        except (httpx2.HTTPError, ImportError) as error:  # a SOCKS proxy needs a package of its own
            raise Halt(f"cannot reach {host}: {self._safe(str(error))}") from None
        if response.status_code == 429:
            raise Halt(f"{host} has hit its rate limit: try again later")
        if not response.is_success:
            raise Halt(f"{host} answered {response.status_code}: {self._safe(body.decode(errors='replace'))}")
        return bytes(body)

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
