"""A record of the Archive: as its file holds it, and as expmem reports it."""

import unicodedata
from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

import orjson
from pydantic import AfterValidator, BeforeValidator, Field

from expmem import limits
from expmem.model.base import SCHEMA_VERSION, Id, Model, Time
from expmem.model.evidence import Actor, Evidence, Verification
from expmem.model.ids import SHORT_ID, text_hash

Kind = Literal["habit", "experience", "insight", "entity", "decision", "convention", "note"]
LessonType = Literal["rule", "how", "decision", "fix", "open"]
Status = Literal["candidate", "verified", "disputed", "superseded"]
ReasonCode = Literal["user-request", "duplicate", "incorrect", "privacy"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STATUSES: tuple[Status, ...] = get_args(Status)
CURRENT: tuple[Status, ...] = ("candidate", "verified", "disputed")
# These say what the user wants, which no tool's result and no file can show.
RULE_KINDS: tuple[Kind, ...] = ("habit", "convention")

_DERIVED_TITLE_CHARS = 80


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number from 1 to 10")
    return value


Content = Annotated[str, Field(max_length=limits.CONTENT_CHARS), AfterValidator(_not_blank)]
Importance = Annotated[int, Field(ge=1, le=10), BeforeValidator(_not_a_switch)]


def title_of(content: str) -> str:
    """Return the default title of a record, which is the start of its text.

    Files leave such a title out, so another rule here would change their claims' hashes and void their verifications.
    """
    line = next((text for line in content[:2_000].splitlines() if (text := line.strip("# \t"))), "Untitled")
    if len(line) <= _DERIVED_TITLE_CHARS:
        return line
    start = line[:_DERIVED_TITLE_CHARS]
    return (start.rpartition(" ")[0] if " " in start[_DERIVED_TITLE_CHARS // 2 :] else start) + "…"


def fingerprint(content: str) -> str:
    """Return a hash of the text that ignores line endings, outer whitespace and Unicode normal form."""
    return text_hash(unicodedata.normalize("NFC", content.replace("\r\n", "\n").strip()))


class Anchor(Model):
    """A file, folder or glob that a record is about. The record is stale once such a file changes."""

    path: str = Field(description="Relative to the workspace, with forward slashes. A folder ends with one.")
    sha256: str | None = Field(None, description="Of the file's bytes, with CRLF read as LF.")


class Provenance(Model):
    """The question that an insight answers, and the records and turns that it was drawn from."""

    question: str = ""
    source_memory_ids: list[Id] = Field(default_factory=list)
    source_turn_ids: list[str] = Field(default_factory=list)
    run_id: Id | None = None
    question_id: Id | None = None


class Revision(Model):
    """An earlier text of a record."""

    title: str
    content: str
    claimed_at: Time | None = None
    verification: Verification | None = None
    updated_at: Time
    replaced_at: Time | None = Field(None, description="Set where the next text's `updatedAt` has since moved on.")
    claim_sha256: str | None = None
    parent_sha256: str | None = None


class RecordFile(Model):
    """One memory. In a file added by hand only `content` is required."""

    schema_version: Literal[2] = 2
    id: Id
    kind: Kind = "experience"
    title: str
    content: Content
    status: Status = "candidate"
    importance: Importance = 5
    tags: list[str] = Field(default_factory=list)
    keywords: list[str] = Field(default_factory=list, description="More words by which a search finds it.")
    workspaces: list[str] = Field(default_factory=list, description="Workspace keys. None means global.")
    key: str | None = Field(None, description="Names a fact that has one current value.")
    subject: str | None = None
    scope: str | None = None
    anchors: list[Anchor] = Field(default_factory=list)
    pinned: bool = False
    expires_at: Time | None = None
    retracted_at: Time | None = Field(None, description="When its source was withdrawn. It is no longer injected.")
    stopped_at: Time | None = Field(None, description="When the user stopped it. It is no longer injected.")
    claimed_at: Time | None = Field(None, description="The time that the claim is about.")
    created_at: Time
    updated_at: Time
    authored_by: Actor | None = None
    relayed: bool = Field(False, description="An agent or an import wrote this text, though it names the user.")
    evidence: list[Evidence] = Field(default_factory=list)
    evidence_text: str | None = None
    verification: Verification | None = None
    supersedes: list[Id] = Field(default_factory=list)
    undone_at: Time | None = Field(None, description="When a person last undid a supersession that it was part of.")
    conflicts_with: list[Id] = Field(default_factory=list)
    lesson: LessonType | None = Field(None, description="Set on a record that expmem learned from a conversation.")
    commands: list[str] = Field(default_factory=list, description="Commands that it is about: these words, in order.")
    guard: bool = Field(False, description="The host asks or refuses before it runs its commands or edits its paths.")
    consolidates: list[Id] = Field(default_factory=list, description="The records that this one sums up.")
    kept_pairs: list[str] = Field(
        default_factory=list, description="One mark, made of both claims, per record kept beside this one at a review."
    )
    reflection: Provenance | None = None
    parent_sha256: str | None = Field(None, description="The claim hash of the revision that this one replaced.")
    history: list[Revision] = Field(default_factory=list, description="Earlier texts, oldest first.")

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]

    @property
    def claim_sha256(self) -> str:
        """The hash of the kind, title, content and claimed time. It equals dsh-expmem's, whose runs refer to it."""
        claimed = round(self.claimed_at.timestamp() * 1000) if self.claimed_at else None
        claim = {"kind": self.kind, "title": self.title, "content": self.content, "claimedAt": claimed}
        return text_hash(orjson.dumps(claim))

    @property
    def own_status(self) -> Status:
        """The status that this file alone supports: a verification holds only for the claim that was verified."""
        if self.status == "verified" and (not self.verification or self.verification.claim_sha256 != self.claim_sha256):
            return "candidate"
        return self.status

    @property
    def restored_status(self) -> Status:
        """The status that it has when nothing supersedes it."""
        if self.status != "superseded":
            return self.own_status
        return self.changed(status="verified").own_status

    @property
    def has_own_title(self) -> bool:
        return self.title != title_of(self.content)

    @property
    def imported_from(self) -> Evidence | None:
        return next((item for item in self.evidence if item.kind == "imported-file"), None)

    @property
    def is_hand_written(self) -> bool:
        """Whether a person saved it, with a command, on the page, from Python or as a file."""
        return not self.relayed and (not self.authored_by or self.authored_by.kind == "user")

    @property
    def is_rule(self) -> bool:
        """Whether it says how to work, and so is given at every start."""
        return self.kind in RULE_KINDS or self.guard

    @property
    def is_endorsed(self) -> bool:
        """Whether a person set its guard, or verified this very text without an agent in between."""
        proof = self.verification
        is_direct = proof and proof.method == "user-direct" and not proof.unchecked
        return self.guard or bool(proof and is_direct and proof.claim_sha256 == self.claim_sha256)

    @property
    def is_users_word(self) -> bool:
        """Whether the user wrote this very text, endorsed it, or said it in a conversation."""
        stated = any(item.found_in == "user" and item.target_sha256 == self.claim_sha256 for item in self.evidence)
        return self.is_endorsed or (not self.imported_from and (self.is_hand_written or stated))

    @property
    def source_ids(self) -> list[str]:
        """The ids of the records that this one was drawn from."""
        return [*(self.reflection.source_memory_ids if self.reflection else ()), *self.consolidates]

    def is_expired(self, now: datetime) -> bool:
        return not self.pinned and self.expires_at is not None and self.expires_at <= now

    def revised(self, now: datetime, **fields: Any) -> Self:
        """Return an edited copy. If the claim changes, the earlier text is kept and its verification lapses."""
        # A clock that jumps back must not put a revision before its parent.
        after = self.changed(**{"updated_at": max(now, self.updated_at), **fields})
        if after.claim_sha256 == self.claim_sha256:
            if after.history and not (last := after.history[-1]).replaced_at:
                return after.changed(history=[*after.history[:-1], last.changed(replaced_at=self.updated_at)])
            return after
        status = "candidate" if after.status == "verified" else after.status
        history = [*self.history, self.as_revision()]
        return after.changed(history=history, parent_sha256=self.claim_sha256, verification=None, status=status)

    def without_superseding(self, record_id: str, now: datetime) -> Self:
        return self.revised(now, supersedes=[old for old in self.supersedes if old != record_id])

    def as_revision(self) -> Revision:
        return Revision(
            title=self.title,
            content=self.content,
            claimed_at=self.claimed_at,
            verification=self.verification,
            updated_at=self.updated_at,
            claim_sha256=self.claim_sha256,
            parent_sha256=self.parent_sha256,
        )


class Record(RecordFile):
    """One memory. Its `status` and `conflicts_with` take the other records into account."""

    superseded_by: str | None = None
    stale: list[str] = Field(default_factory=list, description="Anchored files that have changed or gone.")
    library: str | None = None
    path: str | None = Field(None, description="Its file.")
    outcome: Literal["created", "updated", "existing"] | None = Field(None, description="What the call just did.")
    warnings: list[str] = Field(default_factory=list)


class Tombstone(Model):
    """What is left of a forgotten record. It keeps an import or a sync from bringing the record back."""

    schema_version: int = SCHEMA_VERSION
    id: Id
    kind: Kind = "experience"
    deleted_at: Time
    reason_code: ReasonCode = "user-request"


def record_schema() -> dict[str, Any]:
    """Return the JSON Schema with which an editor checks a record's file."""
    schema = RecordFile.model_json_schema(by_alias=True)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "required": ["content"]}
