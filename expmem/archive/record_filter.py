"""Says which records to take from the catalogue, and in which order. Standard library only."""

from collections.abc import Collection, Sequence

from expmem.light_typing import Literal, NamedTuple

VALUABLE = 7  # importance

Order = Literal[
    "any",
    "newest",  # by creation
    "oldest",
    "first catalogued",
    "last catalogued",
    "least recently updated",
    "least recently changed",  # by the catalogue's generation
    "most important",
    "most important, then oldest",
    "strongest",  # verified ones, then the most important
    "most binding",  # guards, then rules that may be the user's words, each the strongest first
    "verified, then oldest",  # the same order on every machine
]


# What is given at every start; lessons that no person has looked at; unfinished work.
Group = Literal["rules", "lessons", "open"]


class RecordFilter(NamedTuple):
    """Chooses records. A record must pass every field that is set. None lets all records pass."""

    # Workspace keys: its records and the global ones.
    visible_from: Sequence[str] | None = None
    # Workspace keys: only its own records. No keys means the global ones.
    belonging_to: Sequence[str] | None = None
    kinds: Sequence[str] | None = None
    statuses: Sequence[str] | None = None
    current: bool = False  # not superseded
    also_superseded: Collection[str] = ()  # ids that `statuses` and `current` are to take for superseded
    unexpired_at: float | None = None
    expired_by: float | None = None
    group: Group | None = None
    tags: Sequence[str] = ()  # all of them
    scope_prefix: str | None = None  # src/auth/ also takes in the scope src/auth
    subject: str | None = None
    key: str | None = None
    has_key: bool | None = None
    fingerprint: str | None = None
    author: str | None = None  # its id, or else its kind
    learned: bool | None = None  # by expmem, from a conversation
    pinned: bool | None = None
    rule: bool | None = None
    retracted: bool | None = None  # by its source, or stopped by the user: it is not injected
    stopped: bool | None = None
    reflective: bool | None = None  # drawn from other records or from turns
    imported: bool | None = None
    imported_from: str | None = None
    anchored_to: Collection[str] | None = None  # any of these files
    file_name_holds: str | None = None
    from_generation: int | None = None
    ids: Collection[str] | None = None
    numbers: Collection[int] | None = None
    except_ids: Collection[str] | None = None
    valuable: bool = False  # verified, or important
    updated_until: float | None = None
    suspect: bool = False  # disputed, in conflict, learned, anchored, or with a key or an expiry
