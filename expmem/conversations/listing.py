"""Lists conversations and their turns, and finds a conversation by the start of its id."""

from expmem.core.call import AnyPath, Call
from expmem.core.store import Library
from expmem.disk.layout import SCRATCH
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound
from expmem.model.turn import Conversation, Turn
from expmem.recall.recall import LibraryRecall

_SHORTEST_PREFIX = 8


@retry_on_damaged_cache
def list_conversations(call: Call, *, workspace: AnyPath | None = None, limit: int | None = None) -> list[Conversation]:
    """Return a workspace's conversations, newest first."""
    return _fresh(call).conversations(call.keys_for(workspace), limit)


@retry_on_damaged_cache
def list_turns(call: Call, session_id: str, *, workspace: AnyPath | None = None) -> list[Turn]:
    """Return the turns of one conversation, in order."""
    return _fresh(call).turns(session_id, keys=call.keys_for(workspace))


@retry_on_damaged_cache
def whole_id(call: Call, name: str) -> str:
    """Return the id of the one conversation that is called so, or whose id starts so."""
    recalls = [library.recall for library in libraries_to_search(call)]
    for recall in recalls:
        recall.catch_up()
    if any(recall.knows(name) for recall in recalls):
        return name
    found = {each.session_id for recall in recalls for each in recall.conversations(prefix=name)}
    if len(name) < _SHORTEST_PREFIX or not found:
        raise no_conversation(name)
    if len(found) > 1:
        raise InvalidInput(f"{name} is the start of {len(found)} conversations' ids: give more of it")
    return found.pop()


def no_conversation(name: str) -> NotFound:
    return NotFound(f"no conversation {name[:80]!r}: `expmem recall list` gives the ids")


def libraries_to_search(call: Call) -> list[Library]:
    """Return the libraries that a conversation can have been in. What is done in `scratch` touches no other."""
    own = call.personal
    return [own] if own.name == SCRATCH else list(dict.fromkeys([own, *call.store.libraries()]))


def _fresh(call: Call) -> LibraryRecall:
    recall = call.personal.recall
    recall.catch_up()
    return recall
