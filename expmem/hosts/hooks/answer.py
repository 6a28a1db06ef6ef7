"""Carries out a hook's request, in a warm process or in its own. Most tool calls end at `is_quiet`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from expmem.core.conversation_state import ConversationStates
from expmem.errors import CacheDiscarded, ExpmemError

if TYPE_CHECKING:
    from expmem.core.call import Call
    from expmem.hosts.hooks.request import HookRequest

# What is not captured now is captured by the next hook.
_LOCK_SECONDS = 1
_CAPTURE_SECONDS = 2
_OPENING_CHARS = 200


def answer_alone(home: str, request: HookRequest) -> str:
    with closing(ConversationStates(Path(home))) as states:
        if is_quiet(states, request):
            return ""
    from expmem.hosts.error_log import logging_errors
    from expmem.hosts.hooks.memory_files import import_if_requested
    from expmem.hosts.open_store import open_store

    call = open_store(home, watch=False, fetch=False)
    with closing(call.store), logging_errors(home):
        if _will_search(call, request):
            call.store.embedder.begin_loading()
        text = answer(call_in(call, request), request)
        if request.event == "stop":  # no warm process has done it, and the user has their reply by now
            import_if_requested(call)
    return text


def is_quiet(states: ConversationStates, request: HookRequest) -> bool:
    if request.event != "tool" or request.error:
        return False
    try:
        return not states.has_news(
            request.session_id, request.used_tokens, request.limit_tokens, request.files, request.agent_id
        )
    except CacheDiscarded:
        return False


def call_in(call: Call, request: HookRequest) -> Call:
    return call.narrowed(workspace=request.workspace, session_id=request.session_id)


def answer(call: Call, request: HookRequest) -> str:
    """Take in the conversation's log, and return what to inject."""
    from expmem.cognition.injection.inject import Moment, inject
    from expmem.hosts.hooks.memory_files import request_import
    from expmem.hosts.registry import get_host

    event = request.event
    if request.log:
        capture(call, request.host, request.log)
    if event == "start":
        request_import(call.store.home, request.host)
    if event == "end":
        call.personal.recall.end(request.session_id)
    if event == "stop" or event == "end":  # text here would force another call of the model
        return ""
    moment = Moment(
        event=event,
        host=request.host,
        session_id=request.session_id,
        subagent=request.subagent,
        agent_id=request.agent_id,
        prompt=request.prompt,
        error=request.error,
        files=request.files,
        used_tokens=request.used_tokens,
        limit_tokens=request.limit_tokens,
        compacted=request.compacted,
        loaded_memory=lambda: get_host(request.host).loaded_memory(
            call.workspace.root if call.workspace else None, request.log
        ),
    )
    return inject(call, moment)


def _will_search(call: Call, request: HookRequest) -> bool:
    """Guess whether the request leads to a search. An "ok" or a "thanks" needs no model."""
    wanted = call.settings.inject
    if not (text := (wanted.memories and request.prompt) or (wanted.failures and request.error)):
        return False
    from expmem.retrieval.ranking.confidence import says_something

    return says_something(text[:_OPENING_CHARS])


def capture(call: Call, host: str, log: str) -> None:
    """Take the log's new lines into Recall.

    A log that cannot be read, or a lock that is held, costs the conversation none of its memories.
    """
    from expmem.disk.retry import retry_on_damaged_cache
    from expmem.hosts.error_log import log_failure

    try:
        call.personal.recall.note_visits(host, log, call.session_id, call.workspace)
        # The library of the conversation, which need not be that of the folder it is in now.
        bound = call.store.bindings.library_for(call.session_id, ())
        recall = call.at(library_name=bound or call.library_name).personal.recall
        with recall.storage.lock.held(_LOCK_SECONDS):
            retry_on_damaged_cache(recall.capture)(host, log, call.workspace, _CAPTURE_SECONDS)
    except ExpmemError as error:
        log_failure(call.store.home, host, error)
