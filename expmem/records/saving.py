"""Saves new claims. A repeated one, or a new text for a known subject, goes to the record that is already there."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from expmem.archive.anchors import make_anchors
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound
from expmem.model.evidence import Actor
from expmem.model.ids import new_id
from expmem.model.record import Record, RecordFile, fingerprint, title_of
from expmem.records import authority, links
from expmem.records.editing import checked_reflection, dropped_anchors, renewed_anchors, still_stale
from expmem.records.evidence import check_evidence, fit_for, merged, with_conversation
from expmem.records.reading import view
from expmem.records.requests import NewRecord

_BATCH = 500  # records per turn at the lock, so that other processes get theirs


@dataclass
class _Claim:
    asked: NewRecord
    record: RecordFile
    warnings: list[str]
    outcome: Literal["created", "updated", "existing"] = "created"
    cited: list[str] = field(default_factory=list)


@retry_on_damaged_cache
def add_records(call: Call, drafts: Sequence[Mapping[str, Any]]) -> list[Record]:
    """Save the records. All are checked before the first is saved."""
    saver = _Saver(call)
    claims = []
    for position, draft in enumerate(drafts, 1):
        try:
            claims.append(saver.claim(draft))
        except (InvalidInput, NotFound) as error:
            kind = NotFound if isinstance(error, NotFound) else InvalidInput
            raise kind(f"record {position}: {error}" if len(drafts) > 1 else str(error)) from None
    for start in range(0, len(claims), _BATCH):
        saver.save(claims[start : start + _BATCH])
    library = saver.library
    used = [claim.record.id for claim in claims if claim.outcome != "created"]
    if used := used + [source for claim in claims for source in claim.cited]:
        library.usage.warm(used, call.now.timestamp())
    records = [view(call, library, claim.record.id) for claim in claims]
    for record, claim in zip(records, claims, strict=True):
        record.outcome = claim.outcome
        record.warnings += claim.warnings + (still_stale(record) if claim.outcome == "updated" else [])
        if record.stopped_at:
            record.warnings.append(f"the user has stopped it: only `expmem stop {record.short_id} --undo` ends that")
    call.note_seen("saved", [record.id for record in records])
    return records


class _Saver:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.library = call.library
        self.archive = self.library.archive
        self.keys = call.keys_in(self.library)
        self.waiting: dict[str, list[RecordFile]] = {}  # by fingerprint: new, and not written yet

    def claim(self, draft: Mapping[str, Any]) -> _Claim:
        call = self.call
        asked, warnings = NewRecord.cleaned(draft)
        warnings += authority.check_request(call, asked)
        now = call.now
        evidence = with_conversation(call, check_evidence(call, asked.evidence or []))
        root = call.workspace.root if call.workspace else None
        author = self._author(asked, any(item.found_in == "user" for item in evidence), warnings)
        fields = asked.plain_fields(now) | {
            "id": new_id(),
            "kind": asked.kind,
            "title": asked.title or asked.subject or title_of(asked.content),
            "workspaces": list(self.keys[:1]),
            "anchors": make_anchors(root, asked.paths or (), for_guard=bool(asked.guard)),
            "evidence": fit_for(self.library, evidence),
            "authored_by": author,
            "relayed": call.by_tool and author.kind == "user",
            "created_at": asked.created_at or now,
            "updated_at": asked.created_at or now,
        }
        claim = _Claim(asked, authority.check_guard(RecordFile.parse(fields)), warnings)
        self._links(claim)  # so that a bad one stops the batch before any of it is saved
        return claim

    def save(self, claims: list[_Claim]) -> None:
        if self.keys:
            self.call.store.workspaces.checkouts.note_saved(self.keys)
        with self.archive.writing():
            for claim in claims:
                asked = claim.asked
                if asked.key or asked.subject or asked.supersedes or asked.consolidates or asked.reflection:
                    self._write_waiting()
                    self.archive.save(self._linked(claim))
                elif known := self._same_claim(claim):
                    self.archive.save(self._repeated(claim, known))
                else:
                    self.waiting.setdefault(fingerprint(asked.content), []).append(claim.record)
            self._write_waiting()

    def _write_waiting(self) -> None:
        if self.waiting:
            self.archive.save([record for records in self.waiting.values() for record in records])
            self.waiting = {}

    def _author(self, asked: NewRecord, quotes_the_user: bool, warnings: list[str]) -> Actor:
        if self.call.by_tool and asked.authored_by and asked.authored_by.kind == "user" and not quotes_the_user:
            warnings.append("saved as the agent's claim: no evidence cites a turn that the user wrote")
            return self.call.actor
        return asked.authored_by or self.call.actor

    def _current_rows(self, wanted: RecordFilter) -> list[sqlite3.Row]:
        here = wanted._replace(current=True, belonging_to=self.keys)
        return self.archive.catalogue.select(here, order="first catalogued")

    def _same_claim(self, claim: _Claim) -> RecordFile | None:
        asked, mark = claim.asked, fingerprint(claim.asked.content)
        if mark in self.waiting:
            self._write_waiting()
        for row in self._current_rows(RecordFilter(fingerprint=mark, kinds=[asked.kind])):
            known = self.archive.read(row["id"])
            if not known or fingerprint(known.content) != mark or asked.claimed_at not in (None, known.claimed_at):
                continue
            # A title can be part of the claim: "Admin port" and "Debug port" may both say "8080".
            named_alike = (
                asked.key or asked.subject or not (asked.title and known.has_own_title) or asked.title == known.title
            )
            if named_alike and all(
                not getattr(asked, name) or getattr(asked, name) == getattr(known, name)
                for name in ("key", "subject", "scope")
            ):
                return known
        return None

    def _repeated(self, claim: _Claim, known: RecordFile) -> list[RecordFile]:
        """Update a claim that was said again: renew its anchors and its life, and add what it lacked."""
        new, now = claim.record, self.call.now
        if self.call.by_tool and known.guard:
            claim.record, claim.outcome = known, "existing"
            return []
        anchors = {anchor.path: anchor for anchor in (*renewed_anchors(self.call, self.library, known), *new.anchors)}
        renews = claim.asked.ttl_days is not None or known.is_expired(now)
        after = known.changed(
            tags=list(dict.fromkeys([*known.tags, *new.tags])),
            importance=max(known.importance, claim.asked.importance or 0),
            pinned=known.pinned or new.pinned,
            anchors=list(anchors.values()),
            commands=list(dict.fromkeys([*known.commands, *new.commands])),
            guard=known.guard or new.guard,
            expires_at=new.expires_at if renews else known.expires_at,
            retracted_at=None,
            evidence=merged(known.evidence, new.evidence) if claim.asked.evidence else known.evidence,
        )
        if self.call.by_tool:
            after = authority.attributed(self.call, known, after)
        elif known.is_rule and new.is_hand_written and not known.is_users_word and not known.imported_from:
            after = after.changed(authored_by=new.authored_by, relayed=False)  # the user has now said it themselves
        claim.record, claim.outcome = after, "existing"
        claim.warnings += dropped_anchors(self.call, known.anchors, after.anchors)
        return [] if after == known else [after.revised(now)]

    def _linked(self, claim: _Claim) -> list[RecordFile]:
        call, library, asked = self.call, self.library, claim.asked
        targets: list[str] = []
        if known := self._same_claim(claim):
            changed = self._repeated(claim, known)
            if (call.by_tool and known.guard) or not (asked.supersedes or asked.consolidates):
                return changed
        elif asked.subject and (known := self._same_subject(asked)):
            if (call.by_tool and known.guard) or ((call.by_tool or known.key) and links.is_vouched_for(known)):
                targets.append(known.id)
            else:
                self._rewrite(claim, known)
        record, superseded = self._links(claim)
        targets += superseded + links.same_key(call, library, record)
        records, warnings = links.take_over(call, library, record, targets)
        claim.warnings += warnings
        claim.cited = record.source_ids
        return records

    def _links(self, claim: _Claim) -> tuple[RecordFile, list[str]]:
        """Return the record with its sources, and the ids that it is to supersede."""
        call, library, asked, record = self.call, self.library, claim.asked, claim.record
        if asked.consolidates:
            sources = links.linked_ids(call, library, record.id, asked.consolidates, "source")
            if len(sources) < 2:
                raise InvalidInput("consolidates: name two or more records")
            record = record.changed(consolidates=sources)
        if asked.reflection:
            record = record.changed(reflection=checked_reflection(call, library, record, asked.reflection))
        return record, links.linked_ids(call, library, record.id, asked.supersedes, "supersedes")

    def _same_subject(self, asked: NewRecord) -> RecordFile | None:
        rows = [
            row
            for row in self._current_rows(RecordFilter(subject=asked.subject or "", kinds=[asked.kind]))
            if row["scope"] == (asked.scope or None)
        ]
        # Where a challenger stands beside a verified record, a tool's next text goes to the challenger.
        return self.archive.read(rows[-1 if self.call.by_tool else 0]["id"]) if rows else None

    def _rewrite(self, claim: _Claim, known: RecordFile) -> None:
        new, now = claim.record, self.call.now
        fields = claim.asked.plain_fields(now) | {
            "title": claim.asked.title or known.title,
            "anchors": new.anchors or known.anchors,
            "evidence": merged(known.evidence, new.evidence),
        }
        if known.is_expired(now):
            fields["expires_at"] = new.expires_at
        claim.record, claim.outcome = authority.attributed(self.call, known, known.revised(now, **fields)), "updated"
        if known.own_status == "verified" != claim.record.own_status:
            claim.warnings.append("its earlier text was verified, and the new one is a candidate")
        if known.content != new.content:
            claim.warnings.append(
                f"it replaces the earlier text on this subject, {links.quoted(known)}. "
                "If that still holds, save it under another subject"
            )
