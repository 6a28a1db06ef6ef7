"""Checks evidence against what was really said, logged or written."""

from collections.abc import Callable, Sequence
from typing import Literal

from expmem.archive.anchors import read_workspace_file, relative_to_workspace
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.errors import InvalidInput
from expmem.model.evidence import Evidence, VerificationMethod
from expmem.model.ids import derive_id, new_id, text_hash
from expmem.model.record import RecordFile
from expmem.model.turn import Turn

# Any log or file holds a shorter quote by chance. A user's "yes" counts when it is all that they said.
SHORTEST_QUOTE = 8

_SUPPORT: dict[VerificationMethod, tuple[str, ...]] = {
    "user-confirmation": ("user",),
    "tool-reproduction": ("tool", "file"),
    "source-check": ("tool", "file"),
}


def check_evidence(
    call: Call, items: Sequence[Evidence], method: VerificationMethod | None = None, record: RecordFile | None = None
) -> list[Evidence]:
    """Return the items with ids and times, and with `found_in` set only where we found what they cite.

    `record` is the one that they are to support, if it exists yet. Our own output counts as not found.
    """

    def counts(turn: Turn) -> bool:
        from expmem.records.own_output import is_own_result

        return turn.role != "tool" or not is_own_result(call, record, turn)

    checked = []
    for item in items:
        item = item.changed(id=item.id or new_id(), observed_at=item.observed_at or call.now, found_in=None)
        if item.quote and item.path:
            item = _find_in_file(call, item, item.path, item.quote)
        elif item.quote or item.turn_id or item.start_seq is not None:
            item = _find_in_recall(call, item, method, counts)
        checked.append(item)
    return checked


def supporting(items: Sequence[Evidence], method: VerificationMethod) -> list[str]:
    """Return the ids of the items that bear out a verification by this method."""
    return [item.id for item in items if item.id and item.found_in in _SUPPORT.get(method, ())]


def merged(old: Sequence[Evidence], new: Sequence[Evidence]) -> list[Evidence]:
    known = {item.id for item in old}
    return [*old, *(item for item in new if item.id not in known)]


def with_conversation(call: Call, items: Sequence[Evidence]) -> list[Evidence]:
    """Add a link to the call's conversation, unless the evidence has one."""
    session = call.session_id
    if not session or any(item.session_id == session for item in items):
        return list(items)
    link = Evidence(
        id=derive_id("conversation", session), kind="session-event", session_id=session, observed_at=call.now
    )
    return [*items, link]


def fit_for(library: Library, items: Sequence[Evidence]) -> list[Evidence]:
    """Return the evidence as this library may hold it.

    A project's library gets committed, so its evidence holds no dialogue and no path of this machine.
    """
    if not library.is_project:
        return list(items)
    return [
        Evidence(id=item.id, kind=item.kind, observed_at=item.observed_at, found_in=item.found_in).changed(
            session_id=item.session_id,
            provider=item.provider,
            sha256=item.sha256,
            uri=item.uri if item.uri and item.uri.startswith(("http://", "https://")) else None,
            path=item.path if item.found_in == "file" else None,
        )
        for item in items
    ]


def _find_in_file(call: Call, item: Evidence, path: str, quote: str) -> Evidence:
    from expmem.records.own_output import is_own_file

    root = call.workspace.root if call.workspace else None
    data = read_workspace_file(root, path) if root else None
    if (
        not root
        or data is None
        or not _is_telling(quote)
        or _squeezed(quote) not in _squeezed(text := data.decode(errors="replace"))
        or is_own_file(call, root, path, text)
    ):
        return item
    return item.changed(found_in="file", path=relative_to_workspace(root, path), sha256=text_hash(data))


def _find_in_recall(
    call: Call, item: Evidence, method: VerificationMethod | None, counts: Callable[[Turn], bool]
) -> Evidence:
    recall = call.personal.recall
    recall.refresh()
    sources: list[Literal["user", "tool"]] = ["user", "tool"]
    if method:
        sources = ["user"] if method == "user-confirmation" else ["tool"]
    session = item.session_id
    turn: Turn | None = None
    if item.turn_id:
        if not (turn := recall.get(item.turn_id, call.keys)):
            raise InvalidInput(f"evidence: there is no turn {item.turn_id[:80]!r} in this workspace")
        if item.quote and _squeezed(item.quote) not in _squeezed(turn.text):
            return item
    for source in sources:
        if not turn and item.quote:
            turn = recall.locate(
                item.quote, source=source, keys=call.keys, session_id=session or call.session_id, counts=counts
            )
            if not turn and not session and call.session_id:
                turn = recall.locate(item.quote, source=source, keys=call.keys, counts=counts)
            if turn and not _is_telling(item.quote) and _squeezed(item.quote) != _squeezed(turn.text):
                turn = None
        elif not turn and session and item.start_seq is not None:
            last = item.start_seq if item.end_seq is None else item.end_seq
            turn = recall.locate_range(session, item.start_seq, last, source=source, keys=call.keys)
    if not turn or not counts(turn):
        return item
    item = item.changed(found_in=turn.role, session_id=turn.session_id)
    # The words stay in Recall alone, so that forgetting the conversation forgets them.
    return item.changed(turn_id=turn.id, quote=None) if recall.get(turn.id) else item


def _is_telling(quote: str) -> bool:
    return len(_squeezed(quote).encode()) >= SHORTEST_QUOTE


def _squeezed(text: str) -> str:
    return "".join(text.split())
