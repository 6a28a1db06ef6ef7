"""Lets a hook learn from what it has just captured."""

from contextlib import suppress

from expmem.cognition.learning.learner import is_followed, learn_from_logs, notice_of
from expmem.core.call import Call
from expmem.errors import ExpmemError, StoreError
from expmem.hosts.error_log import log_failure

_LOCK_SECONDS = 1


def learn(call: Call, host: str, *, at_start: bool = False) -> str:
    """Learn, and return the line that tells the user so. A failure costs the conversation none of its memories."""
    if not call.settings.learning.enabled:
        return ""
    try:
        bound = call.store.bindings.library_for(call.session_id, ())
        call = call.at(library_name=bound or call.library_name, host=host)
        if at_start := at_start or not is_followed(call):
            recall = call.personal.recall
            with suppress(StoreError), recall.storage.lock.held(_LOCK_SECONDS):
                recall.catch_up(seconds=0)
        return notice_of(learn_from_logs(call, others_too=at_start))
    except ExpmemError as error:
        log_failure(call.store.home, host, error)
        return ""
