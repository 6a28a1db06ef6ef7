"""Carries out a hook's request, in a warm process or in its own. Most tool calls end at `is_quiet`."""

from __future__ import annotations

from contextlib import closing, suppress

from expmem.core.conversation_state import ConversationStates
from expmem.disk.database import looking_once
from expmem.errors import CacheDiscarded, ExpmemError
from expmem.hosts.hooks.request import HookAnswer, HookRequest
from expmem.light_typing import TYPE_CHECKING
from expmem.start_up import put_off_metadata

if TYPE_CHECKING:
    from expmem.core.call import Call

# What is not captured now is captured by the next hook.
_LOCK_SECONDS = 1
_CAPTURE_SECONDS = 2
_OPENING_CHARS = 200


def answer_alone(home: str, request: HookRequest) -> HookAnswer:
    with closing(ConversationStates(home)) as states:
        if is_quiet(states, request):
            return HookAnswer()
    put_off_metadata()
    from expmem.hosts.error_log import logging_errors
    from expmem.hosts.hooks.memory_files import import_if_requested
    from expmem.hosts.open_store import open_store

    call = open_store(home, watch=False, fetch=False)
    with closing(call.store), logging_errors(home):
        if will_search(call, request):
            call.store.embedder.begin_loading()
        said = answer(call_in(call, request), request)
        if request.event == "stop":  # no warm process has done it, and the user has their reply by now
            import_if_requested(call)
    return said


def is_quiet(states: ConversationStates, request: HookRequest) -> bool:
    if request.event not in ("act", "tool") or request.error or request.compacted:
        return False
    fill, before = (request.used_tokens, request.limit_tokens), request.event == "act"
    try:
        return not states.has_news(
            request.session_id, *fill, request.files, request.agent_id, request.commands, before=before
        )
    except CacheDiscarded:
        return False


def call_in(call: Call, request: HookRequest) -> Call:
    return call.narrowed(workspace=request.workspace, session_id=request.session_id)


@looking_once()
def answer(call: Call, request: HookRequest) -> HookAnswer:
    """Take in the conversation's log, learn from it, and return what to inject."""
    from expmem.cognition.injection.at_the_act import objection
    from expmem.cognition.injection.inject import Moment, inject
    from expmem.hosts.hooks.memory_files import request_import
    from expmem.hosts.registry import get_host

    event = request.event
    if request.prompt and request.can_inject and call.settings.inject.memories and call.store.embedder.is_loaded:
        from expmem.records.requests import as_query
        from expmem.retrieval.search import embed_ahead

        embed_ahead(call.store.embedder.encoder, as_query(request.prompt))  # the model works while the log is read
    if request.log and event != "act":
        capture(call, request.host, request.log)
    if event == "start" and not request.agent_id:
        request_import(call.store.home, request.host)
    if event == "end":
        call.personal.recall.end(request.session_id)
    notice = ""
    if event in ("start", "prompt", "stop") and not request.subagent and not request.agent_id:
        from expmem.hosts.hooks.learning import learn

        notice = learn(call, request.host, at_start=event == "start")
    if event == "stop" or event == "end":  # text here would force another call of the model
        return HookAnswer(notice=notice)
    if not request.can_inject:
        reason = objection(call, request.files, request.commands) if event == "act" else ""
        return HookAnswer(notice=notice, objection=reason)
    if request.lost_injections:
        call.store.conversation_states.forget_shown(call.state_name(request.session_id))
    moment = Moment(
        event=event,
        host=request.host,
        session_id=request.session_id,
        subagent=request.subagent,
        agent_id=request.agent_id,
        prompt=request.prompt,
        error=request.error,
        files=request.files,
        commands=request.commands,
        used_tokens=request.used_tokens,
        limit_tokens=request.limit_tokens,
        compacted=request.compacted,
        loaded_memory=lambda: get_host(request.host).loaded_memory(
            call.workspace.root if call.workspace else None, request.log
        ),
    )
    if event == "act" and (reason := objection(call, request.files, request.commands)):
        with suppress(ExpmemError):  # a guard holds even where nothing can be noted as shown
            return HookAnswer(inject(call, moment), objection=reason)
        return HookAnswer(objection=reason)
    return HookAnswer(inject(call, moment), notice)


def will_search(call: Call, request: HookRequest) -> bool:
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
        recall = call.in_conversations_library().personal.recall
        with recall.storage.lock.held(_LOCK_SECONDS):
            retry_on_damaged_cache(recall.capture)(host, log, call.workspace, _CAPTURE_SECONDS)
    except ExpmemError as error:
        log_failure(call.store.home, host, error)
