"""What a hook does in the store, in a warm process or in its own. Most tool calls end at `is_quiet`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from expmem.core.conversation_state import ConversationStates
from expmem.errors import CacheDiscarded, ExpmemError
from expmem.hosts.failures import log_failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from expmem.core.call import Call

    Request = dict[str, Any]

# What is not captured now is captured by the next hook.
_LOCK_SECONDS = 1
_OPENING_CHARS = 200


def answer_alone(home: str, request: Request) -> str:
    with closing(ConversationStates(Path(home))) as states:
        if is_quiet(states, request):
            return ""
    from expmem.hosts.hooks.memory_files import import_if_requested
    from expmem.hosts.open_store import open_store

    call = open_store(home, watch=False, fetch=False)
    with closing(call.store):
        if _will_search(call, request):
            call.store.embedder.begin_loading()
        text = answer(call_in(call, request), request)
        if request["event"] == "stop":  # no warm process has done it, and the user has their reply by now
            import_if_requested(call)
    return text


def is_quiet(states: ConversationStates, request: Request) -> bool:
    if request["event"] != "tool" or request["error"]:
        return False
    try:
        return not states.has_news(
            *(request[name] for name in ("session_id", "used_tokens", "limit_tokens", "files", "agent_id"))
        )
    except CacheDiscarded:
        return False


def call_in(call: Call, conversation: Request) -> Call:
    return call.narrowed(workspace=conversation["workspace"], session_id=conversation["session_id"])


def answer(call: Call, request: Request) -> str:
    """Take in the conversation's log, and return what to inject."""
    from expmem.cognition.injection.inject import Moment, inject
    from expmem.hosts.hooks.memory_files import request_import

    event = request["event"]
    if request["log"]:
        _capture(call, request)
    if event == "start":
        request_import(call.store.home, request["host"])
    if event == "end":
        call.personal.recall.end(request["session_id"])
    if event in ("stop", "end"):  # text here would force another call of the model
        return ""
    return inject(call, Moment(**{name: value for name, value in request.items() if name not in ("workspace", "log")}))


def _will_search(call: Call, request: Request) -> bool:
    """Nearly always right. An "ok" or a "thanks" needs no model."""
    wanted = call.settings.inject
    if not (text := (wanted.memories and request["prompt"]) or (wanted.failures and request["error"])):
        return False
    from expmem.retrieval.ranking.confidence import says_something

    return says_something(text[:_OPENING_CHARS])


def _capture(call: Call, request: Request) -> None:
    """A log that cannot be read, or a lock that is held, costs the conversation none of its memories."""
    from expmem.disk.retry import retry_on_damaged_cache

    recall = call.personal.recall
    try:
        with recall.storage.lock.held(_LOCK_SECONDS):
            retry_on_damaged_cache(recall.capture)(request["host"], request["log"], call.workspace)
    except ExpmemError as error:
        log_failure(call.store.home, request["host"], error)
