import pytest
from support import call_of

from expmem import InvalidInput
from expmem.cognition.reflection import runs


@pytest.mark.parametrize("session", ["chat", None])
def test_the_turns_of_a_cancelled_run_are_taken_up_on_request_only(memory, session):
    chat = memory.scoped(session_id="chat")
    memory.observe("chat", "user", "We moved the queue to Redis")
    cancelled = memory.reflection.cancel(chat.reflection.start().id)
    assert runs.own_turns(call_of(chat), in_context=False) == []
    memory.observe("chat", "user", "And the cache too")
    later = runs.start(call_of(chat), "pressure", runs.own_turns(call_of(chat), in_context=True))
    memory.reflection.commit(later.id)

    again = memory.scoped(session_id=session).reflection.start()
    assert again.source_turns == cancelled.source_turns
    memory.reflection.commit(again.id)
    with pytest.raises(InvalidInput, match="nothing to reflect on"):
        chat.reflection.start()
