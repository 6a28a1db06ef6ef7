"""Decides which record each imported item is: its own, a renamed item's, or a new one."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from expmem import limits
from expmem.archive.import_ledger import Ledger, LedgerEntry, hash_of
from expmem.importing.interface import Draft
from expmem.model.ids import derive_id
from expmem.model.record import fingerprint
from expmem.model.redaction import redact

_TITLE_CHARS = 160


@dataclass
class DraftItem:
    """A redacted draft, with its hashes and the record that it was matched to."""

    draft: Draft
    path: Path
    # The hashes by which the ledger knows it.
    source: str
    place: str
    text: str
    version: str
    redacted: list[str]
    # What this machine imported from the same source the last time.
    last_seen: LedgerEntry | None = None
    record_id: str = ""
    # The other item of this import that says the same, and makes the record.
    repeats: "DraftItem | None" = None

    @property
    def entry(self) -> LedgerEntry:
        return LedgerEntry(self.record_id, self.source, self.place, self.text, self.version)

    @property
    def content(self) -> str:
        return f"{self.draft.text}\n\n{self.draft.remark}".strip()


def prepare_draft(draft: Draft, path: Path) -> DraftItem:
    """Redact a draft, shorten its title and labels, and hash it.

    Redaction comes first: the hash of a short password can be guessed, and half a key is no longer recognised.
    """
    redacted: list[str] = []

    def clean(words: str) -> str:
        words, kinds = redact(words)
        redacted.extend(kinds)
        return words

    def labels(words: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(clean(word)[: limits.LABEL_CHARS] for word in words))[: limits.LIST_ITEMS]

    title, text = clean(draft.title), clean(draft.text)
    if len(title) > _TITLE_CHARS:
        text = text if title in text else f"{title}\n\n{text}"
        title = title[: _TITLE_CHARS - 1].rstrip() + "…"
    draft = replace(
        draft,
        title=title,
        text=text,
        remark=clean(draft.remark),
        tags=labels(draft.tags),
        keywords=labels(draft.keywords),
    )
    return DraftItem(
        draft,
        path,
        # macOS may hand a file's name back decomposed.
        source=hash_of(unicodedata.normalize("NFC", draft.key)),
        place=hash_of(*draft.place.declared),
        text=fingerprint(text),
        version=hash_of(draft.kind, title, text, draft.remark, *draft.tags, *draft.keywords),
        redacted=list(dict.fromkeys(redacted)),
    )


# Returns the records that an item may be.
Sign = Callable[[DraftItem], list[str]]


class Matcher:
    """Gives each item a `record_id`, or marks it as a repeat. No two items get one record."""

    def __init__(self, provider: str, ledger: Ledger, is_forgotten: Callable[[str], bool]) -> None:
        self._provider = provider
        self._ledger = ledger
        self._is_forgotten = is_forgotten
        self._taken: set[str] = set()
        self._by_claim: dict[tuple[str, str, str], DraftItem] = {}

    def match(self, items: Sequence[DraftItem], gone: Iterable[LedgerEntry], inherited: Mapping[Path, str]) -> None:
        """Match the items. `gone` were deleted since the last import; `inherited` maps files to dsh-expmem's ids."""
        waiting = self._first_of_each_source(items)
        for sign in self._signs(list(gone), inherited):
            waiting = [item for item in waiting if not self._take(item, sign(item))]
        for item in waiting:
            item.repeats = self._by_claim.get((item.text, item.place, item.draft.title))
            if not item.repeats:
                self._take(item, self._new_ids(item))

    def _signs(self, gone: Sequence[LedgerEntry], inherited: Mapping[Path, str]) -> list[Sign]:
        by_text = self._ledger.by_text
        moved = {entry.text: entry.record_id for entry in gone}
        # From the surest sign to the weakest, each over all items, so that a weak one never takes another's record.
        return [
            lambda item: [item.last_seen.record_id] if item.last_seen else [],
            lambda item: [entry.record_id for entry in self._ledger.by_source[item.source] if entry.text == item.text],
            lambda item: [entry.record_id for entry in by_text[item.text] if entry.place == item.place],
            self._of_same_key,
            lambda item: [moved[item.text]] if item.text in moved else [],
            lambda item: [inherited[item.path]] if item.path in inherited else [],
        ]

    def _of_same_key(self, item: DraftItem) -> list[str]:
        return [entry.record_id for entry in self._ledger.by_source[item.source]]

    def _new_ids(self, item: DraftItem) -> Iterable[str]:
        # The first id is another item's if that one was renamed and this one took its old name.
        return [self._id(item), self._id(item, item.text), self._id(item, item.entry.name)]

    def _id(self, item: DraftItem, *more: str) -> str:
        return derive_id("import", self._provider, item.source, *more)

    def _first_of_each_source(self, items: Sequence[DraftItem]) -> list[DraftItem]:
        first: dict[str, DraftItem] = {}
        for item in items:
            if first.setdefault(item.source, item) is not item:
                item.repeats = first[item.source]
        return list(first.values())

    def _take(self, item: DraftItem, record_ids: Iterable[str]) -> bool:
        for record_id in record_ids:
            # Any number of items may come to a forgotten record: none of them is imported.
            if record_id not in self._taken or self._is_forgotten(record_id):
                item.record_id = record_id
                self._taken.add(record_id)
                self._by_claim.setdefault((item.text, item.place, item.draft.title), item)
                return True
        return False
