"""Keeps the text that a conversation was sent, for as long as all that it quotes is remembered."""

import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from expmem.core.call import Call
from expmem.core.store import Library, Store
from expmem.model.redaction import redact
from expmem.model.search import Hit

_MARKED_CHARS = 300
OPENING_CHARS = 1_000  # more than is marked, since half a credential is not recognised

_erased_at: WeakKeyDictionary[Library, object] = WeakKeyDictionary()


def prompt_mark(prompt: str) -> int:
    """Return a number by which the prompt's turn is known again, so that its words need no second copy."""
    opening = "".join(redact(prompt[:OPENING_CHARS])[0].split())[:_MARKED_CHARS]
    return zlib.crc32(opening.encode(errors="replace"))


def note_sent(
    call: Call, conversation: str, about: dict[str, Any], text: str, hits: Sequence[Hit], prompt: str
) -> None:
    # A rule is given in the words of the turns that it cites.
    cited = [item.turn_id for hit in hits if hit.record for item in hit.record.evidence if item.turn_id]
    about = about | ({"prompt": prompt_mark(prompt)} if prompt.strip() else {})
    sources = [*(hit.id for hit in hits), *cited]
    call.store.conversation_states.log_injection(conversation, about, text, sources, call.now.timestamp())


def forgotten_conversations(library: Library, states: Sequence[sqlite3.Row]) -> set[str]:
    """Return the names of those states whose conversation, or whose parent, the user has forgotten."""
    storage = library.recall.storage
    if not (forgotten := storage.forgotten().sessions):
        return set()

    def is_forgotten(state: sqlite3.Row) -> bool:
        name, log = state["id"], storage.known.get(state["id"])
        if state["owner"]:
            return not forgotten.isdisjoint((name, name.removesuffix(f" ({state['owner']})")))
        parent, _, agent_id = name.rpartition("/")
        is_named_in_a_log = parent and any(logged.endswith(agent_id) for logged in forgotten)
        return bool(is_named_in_a_log) or not forgotten.isdisjoint((name, parent, log and log.parent))

    return {state["id"] for state in states if is_forgotten(state)}


def erase_forgotten(store: Store, library: Library) -> None:
    """Erase each text that quotes a forgotten record or turn of this library, and forgotten conversations' events."""
    states = store.conversation_states
    if not states.database.exists():
        return
    sources = states.sources_of_texts()
    gone = list(filter(library.archive.catalogue.is_forgotten, sources))
    conversations: set[str] = set()
    if not library.is_project:
        gone += [name for name, row in library.recall.table.rows_by_id(sources).items() if not row["live"]]
        conversations = forgotten_conversations(library, states.latest_first())
    states.erase(gone, conversations)


def erase_if_changed(store: Store, library: Library) -> None:
    """Catch what no command has erased: a tombstone that a synced folder brought, or turns that grew too old."""
    version: list[object] = [library.archive.catalogue.generation]
    if not library.is_project:
        version += [library.recall.table.state().erasures, library.recall.storage.forgotten().stamp]
    if _erased_at.get(library) != version:
        erase_forgotten(store, library)
        _erased_at[library] = version
