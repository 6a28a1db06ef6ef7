"""The author of a record, its evidence and its verification."""

from typing import Literal

from pydantic import Field

from expmem.model.base import Id, Model, Time

VerificationMethod = Literal["user-direct", "user-confirmation", "tool-reproduction", "source-check"]
EvidenceKind = Literal["session-event", "workspace-file", "imported-file", "external-uri", "review-report"]


class Actor(Model):
    """The user, agent or tool that wrote or verified a record."""

    kind: Literal["user", "agent", "tool"]
    id: str | None = None


class Evidence(Model):
    """A turn, file or address that supports a record or that it came from."""

    id: Id | None = None
    kind: EvidenceKind
    session_id: str | None = None
    turn_id: str | None = Field(None, description="The Recall turn that holds the cited words.")
    start_seq: int | None = Field(None, ge=0)
    end_seq: int | None = Field(None, ge=0)
    quote: str | None = Field(None, description="The cited words, where no turn holds them.")
    found_in: Literal["user", "assistant", "tool", "file"] | None = Field(
        None, description="Where expmem itself found the cited words. Absent means that nobody checked."
    )
    provider: str | None = None
    path: str | None = None
    sha256: str | None = None
    target_sha256: str | None = Field(None, description="The claim that this evidence was given for.")
    uri: str | None = None
    observed_at: Time | None = None


class Verification(Model):
    """Who verified a record, how, and with which evidence."""

    actor: Actor
    method: VerificationMethod
    evidence_ids: list[Id] = Field(default_factory=list)
    verified_at: Time | None = None
    claim_sha256: str | None = Field(None, description="The claim that was verified. Any other is a candidate.")
    unchecked: bool = Field(False, description="It came from elsewhere, and expmem has not seen its evidence.")
