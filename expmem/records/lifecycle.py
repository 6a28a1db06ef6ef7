"""Verifying a claim, disputing it, and settling a dispute."""

from typing import Annotated, Any, Literal

from pydantic import Field

from expmem import limits
from expmem.core.call import Call
from expmem.core.store import writing_to
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.base import Request
from expmem.model.evidence import Actor, Evidence, Verification, VerificationMethod
from expmem.model.record import Record, RecordFile
from expmem.model.redaction import redact_json, redaction_warnings
from expmem.records import links
from expmem.records.editing import dropped_anchors, renewed_anchors
from expmem.records.evidence import check_evidence, fit_for, merged, supporting, with_conversation
from expmem.records.reading import locate, view
from expmem.records.requests import Labels

_UNSUPPORTED = (
    "not verified: the cited text was found in no logged tool result and no workspace file. "
    "Give `quote`, with `path` for a file. What expmem or a subagent said is no evidence"
)
_NEEDS_THE_USER = "not verified: only the user's own words verify a {}. Quote them, with the method user-confirmation"


class StatusChange(Request):
    status: Literal["candidate", "verified", "disputed"]
    method: VerificationMethod | None = None
    evidence: Annotated[list[Evidence], Field(max_length=limits.LIST_ITEMS)] = Field(default_factory=list)
    evidence_ids: list[str] = Field(default_factory=list)  # items that the record already has
    evidence_text: str | None = Field(None, max_length=limits.CONTENT_CHARS)
    supersedes: Labels = Field(default_factory=list)
    conflicts_with: Labels = Field(default_factory=list)


@retry_on_damaged_cache
def transition_record(call: Call, prefix: str, fields: dict[str, Any]) -> Record:
    clean, redacted = redact_json(fields)
    asked = StatusChange.parse(clean)
    _check_request(call, asked)
    library, record_id = locate(call, prefix)
    # Evidence already on the record is checked again: its `foundIn` may have been written by anyone.
    record = links.read(library, record_id)
    cited = [item for item in record.evidence if item.id in asked.evidence_ids]
    evidence = check_evidence(call, [*cited, *asked.evidence], asked.method, record)
    warnings = redaction_warnings(redacted)
    now = call.now
    undoes = view(call, library, record_id).status == "superseded" and not call.by_tool and asked.status != "disputed"
    with writing_to(call.libraries() if undoes else [library]):
        record = links.read(library, record_id)
        if undoes:
            # Checked before anything is saved. It closes no cycle, since nothing will lead to this record.
            targets = links.linked_ids(call, library, record_id, asked.supersedes, "supersedes", may_lead_back=True)
            record, undone = links.undo_superseding(call, library, record)
            warnings += undone
        elif view(call, library, record_id).status == "superseded":
            raise InvalidInput(f"record {record.short_id} is superseded: the user can undo that with `expmem resolve`")
        else:
            targets = links.linked_ids(call, library, record_id, asked.supersedes, "supersedes")
        record = record.revised(
            now,
            evidence=with_conversation(call, merged(record.evidence, fit_for(library, evidence))),
            evidence_text=_with_note(record.evidence_text, asked),
        )
        if asked.status == "disputed":
            conflicting = links.linked_ids(call, library, record_id, asked.conflicts_with, "conflicts")
            record = record.changed(
                status="disputed", conflicts_with=list(dict.fromkeys(record.conflicts_with + conflicting))
            )
        elif asked.status == "candidate":
            record = record.changed(conflicts_with=[])
            if not (undoes and record.own_status == "verified"):  # an undo gives back what the record had
                record = record.changed(status="candidate", verification=None)
            targets += links.same_key(call, library, record)
        elif record.kind in links.USERS_OWN_KINDS and asked.method in ("tool-reproduction", "source-check"):
            warnings.append(_NEEDS_THE_USER.format(record.kind))
        elif verification := _verification(call, asked, record, evidence):
            anchors = renewed_anchors(call, library, record)
            warnings += dropped_anchors(record.anchors, anchors)
            record = record.changed(
                status="verified", verification=verification, conflicts_with=[], anchors=anchors, retracted_at=None
            )
            targets += links.same_key(call, library, record)
            if library.is_project:
                call.store.bindings.note_verified(record.id, record.claim_sha256)
        else:
            warnings.append(_UNSUPPORTED)
        records, conflicts = links.take_over(call, library, record, targets)
        library.archive.save(records)
    result = view(call, library, record_id)
    result.warnings += warnings + conflicts
    return result


def _with_note(notes: str | None, asked: StatusChange) -> str | None:
    """Return a record's notes with the new one on a line of its own."""
    if not notes or not asked.evidence_text or notes == asked.evidence_text:
        return notes or asked.evidence_text
    line = f"\n{asked.status}: {asked.evidence_text}"
    return notes if notes.endswith(line) else notes + line


def _check_request(call: Call, asked: StatusChange) -> None:
    if asked.conflicts_with and asked.status != "disputed":
        raise InvalidInput("conflictsWith goes with the status disputed")
    if asked.supersedes and asked.status == "disputed":
        raise InvalidInput("a disputed record supersedes nothing")
    if call.by_tool and asked.status == "candidate":
        raise InvalidInput("status: tools verify or dispute")
    if call.by_tool and asked.status == "verified" and asked.method in (None, "user-direct"):
        raise InvalidInput("method: give user-confirmation, tool-reproduction or source-check, and a quote")


def _verification(call: Call, asked: StatusChange, record: RecordFile, evidence: list[Evidence]) -> Verification | None:
    method = asked.method or "user-direct"
    support = supporting(evidence, method)
    if method == "user-confirmation" and not support:
        raise InvalidInput("a user-confirmation must cite a turn that the user wrote: quote their exact words")
    if method != "user-direct" and not support:
        return None
    actors = {"source-check": call.actor, "tool-reproduction": Actor(kind="tool")}
    return Verification(
        actor=actors.get(method, Actor(kind="user")),
        method=method,
        evidence_ids=support,
        verified_at=call.now,
        claim_sha256=record.claim_sha256,
    )
