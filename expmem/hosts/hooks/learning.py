"""Lets a hook learn from what it has just captured."""

from expmem.cognition.learning.learner import is_followed, learn_from_logs, notice_of
from expmem.core.call import Call
from expmem.errors import ExpmemError
from expmem.hosts.error_log import log_failure


def learn(call: Call, host: str, *, at_start: bool = False) -> str:
    """Learn, and return the line that tells the user so. A failure costs the conversation none of its memories."""
    if not call.settings.learning.enabled:
        return ""
    try:
        call = call.in_conversations_library().at(host=host)
        if at_start := at_start or not is_followed(call):
            call.personal.recall.catch_up_briefly()
        return notice_of(learn_from_logs(call, others_too=at_start))
    except ExpmemError as error:
        log_failure(call.store.home, host, error)
        return ""
