"""Decides what may be given as the user's instruction: only their own words, and only of a rule."""

from functools import lru_cache

from expmem.archive.import_ledger import Ledger
from expmem.cognition.lessons import quoted_turns
from expmem.core.call import Call
from expmem.disk.layout import LibraryPaths
from expmem.model.record import Record, fingerprint
from expmem.records.stopping import stopped_turns

_MOST_TURNS = 3
_STORE_IMPORTER = "dsh-expmem"


def instruction_in(call: Call, record: Record) -> str | None:
    """Return the words in which the user gave this rule, or None if it is only a note."""
    if not record.is_rule or (record.status == "disputed" and not record.guard):
        return None
    if record.is_endorsed or (record.is_users_word and not _came_from_a_store(call, record)):
        return record.content
    return quoted_words(call, record)


def _came_from_a_store(call: Call, record: Record) -> bool:
    """Say whether its text was imported whole. expmem 0.1.0 did not mark that, and such a record may name the user."""
    paths = call.personal.paths
    try:
        changed = (paths.imports / _STORE_IMPORTER).stat().st_mtime_ns
    except OSError:
        return False
    return any(
        entry.text == fingerprint(record.content) for entry in _ledger(paths, changed).by_record.get(record.id, ())
    )


@lru_cache(maxsize=1)
def _ledger(paths: LibraryPaths, changed: int) -> Ledger:
    return Ledger(paths, _STORE_IMPORTER)


def quoted_words(call: Call, record: Record) -> str | None:
    """Return the user's sentences that say what an agent's record says, from the turns that it cites.

    They are whole, so that "never push to main" cannot be cited as "push to main". The agent's own wording never
    binds: it may have added what a web page told it.
    """
    if not (cited := quoted_turns(record)):
        return None
    stopped = stopped_turns(call.personal)
    from expmem.cognition.learning.pasted import is_reported
    from expmem.cognition.learning.sentences import own_sentences
    from expmem.retrieval.language.tokens import content_terms

    claim = set(content_terms(record.content))
    for turn_id in reversed(cited[-_MOST_TURNS:]):
        turn = None if turn_id in stopped else call.personal.recall.get(turn_id)
        sentences = own_sentences(turn.text) if turn and turn.role == "user" else []
        if said := [
            one for one in sentences if not is_reported(one) and _says_the_same(one, set(content_terms(one)), claim)
        ]:
            return " ".join(said)
    return None


def _says_the_same(sentence: str, terms: set[str], claim: set[str]) -> bool:
    shared = len(terms & claim)
    is_question = sentence.endswith(("?", "？"))
    return not is_question and shared > 0 and shared >= min(2, len(terms)) and shared * 2 >= min(len(terms), len(claim))
