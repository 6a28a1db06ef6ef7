"""Verifying a claim, disputing it, and settling a dispute."""

from typing import Annotated, Any, Literal

from pydantic import Field

from expmem import limits
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.base import Request
from expmem.model.evidence import Actor, Evidence, Verification, VerificationMethod
from expmem.model.record import Record, RecordFile
from expmem.model.redaction import redact_json, redaction_warnings
from expmem.records import links
from expmem.records.editing import renewed_anchors
from expmem.records.evidence import check_evidence, fit_for, merged, supporting, with_conversation
from expmem.records.reading import locate, view
from expmem.records.requests import Labels

_UNSUPPORTED = (
    "not verified: the cited text was found in no logged tool result and no workspace file. "
    "Give `quote`, with `path` for a file"
)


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
    cited = [item for item in links.read(library, record_id).evidence if item.id in asked.evidence_ids]
    evidence = check_evidence(call, [*cited, *asked.evidence], asked.method)
    warnings = redaction_warnings(redacted)
    now = call.now
    with library.archive.writing():
        record = links.read(library, record_id)
        if view(call, library, record_id).status == "superseded":
            raise InvalidInput(f"record {record.short_id} is superseded: save the claim again if it holds")
        record = record.revised(
            now,
            evidence=with_conversation(call, merged(record.evidence, fit_for(library, evidence))),
            evidence_text=asked.evidence_text or record.evidence_text,
        )
        targets = links.linked_ids(call, library, record_id, asked.supersedes, "supersedes")
        if asked.status == "disputed":
            conflicting = links.linked_ids(call, library, record_id, asked.conflicts_with, "conflicts")
            record = record.changed(
                status="disputed", conflicts_with=list(dict.fromkeys(record.conflicts_with + conflicting))
            )
        elif asked.status == "candidate":
            record = record.changed(status="candidate", conflicts_with=[], verification=None)
            targets += links.same_key(call, library, record)
        elif verification := _verification(call, asked, record, evidence):
            anchors = renewed_anchors(call, library, record)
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
