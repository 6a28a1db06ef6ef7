"""The tool `expmem_transition`."""

from typing import Any, Literal

from pydantic import Field

from expmem.core.call import Call
from expmem.records import lifecycle
from expmem.tools.answers import record_answer
from expmem.tools.targets import linked, target
from expmem.tools.tool import Arguments, Json, Tool, Unlisted

VerificationMethod = Literal["user-confirmation", "tool-reproduction", "source-check"]


class Claimed(Arguments):
    """dsh-expmem's `verification`. Its actor and time are ours to fill in."""

    method: VerificationMethod
    evidence_ids: list[str] = Field(default_factory=list)


class TransitionArguments(Arguments):
    id: str
    status: Literal["verified", "disputed"]
    method: VerificationMethod | None = None
    quote: str | None = Field(None, description="Exact words of the user, a tool result, or the file at path")
    path: str | None = None
    evidence_text: str | None = Field(None, description="Why")
    supersedes: list[str] | None = None
    conflicts_with: list[str] | None = None
    turn_id: Unlisted[str | None] = None
    kind: Unlisted[str | None] = None
    evidence: Unlisted[list[Any]] = Field(default_factory=list)
    verification: Unlisted[Any] = None


def _transition(call: Call, asked: TransitionArguments) -> Json:
    claimed = Claimed.parse(asked.verification) if asked.verification else None
    evidence = list(asked.evidence)
    if asked.quote or asked.turn_id:
        kind = "workspace-file" if asked.path else "session-event"
        evidence.append({"kind": kind, "quote": asked.quote, "path": asked.path, "turnId": asked.turn_id})
    fields = {
        **asked.model_dump(include={"status", "evidence_text"}),
        **linked(call, supersedes=asked.supersedes, conflicts_with=asked.conflicts_with),
        "method": claimed.method if claimed else asked.method,
        "evidence": evidence,
        "evidence_ids": claimed and claimed.evidence_ids,
    }
    return record_answer(lifecycle.transition_record(call, target(call, asked.id, asked.kind), fields))


TOOL = Tool(
    "expmem_transition",
    "Verify a record (needs method and a quote, which is looked up) or dispute it.",
    TransitionArguments,
    _transition,
)
