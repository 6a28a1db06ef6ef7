"""A reflection run: pending, then prepared, then completed; or cancelled."""

from typing import Literal

from pydantic import Field

from expmem.model.base import Id, Model, Time
from expmem.model.ids import derive_id

RunStatus = Literal["pending", "prepared", "completed", "cancelled"]
RunTrigger = Literal["importance", "pressure", "recovery", "conversations", "request"]


class RunSource(Model):
    """A record that a reflection run covers, as it was when it was added to the run."""

    memory_id: Id
    claim_sha256: str
    importance: int
    updated_at: Time | None = None


class Bookmark(Model):
    """A place in the digest of a conversation: after so many characters of this turn."""

    turn_id: str = ""
    chars: int = Field(0, ge=0)
    until: Time | None = Field(None, description="Set at the end of a span: how far the span then went.")


class TurnSpan(Model):
    """The turns of one conversation from `since` to `until`, both included."""

    session_id: str
    since: Time
    until: Time
    read: Bookmark | None = Field(None, description="How far its lessons have been saved.")
    offered: Bookmark | None = Field(None, description="How far the part goes that an agent was last given.")

    @property
    def is_read(self) -> bool:
        """Whether its lessons have been saved to the end."""
        return bool(self.read and self.read.until and self.read.until >= self.until)


class RunQuestion(Model):
    """A question of a reflection run, and the ids of the evidence that was retrieved for it."""

    id: Id
    text: str
    retrieved_memory_ids: list[Id] = Field(default_factory=list)
    retrieved_turn_ids: list[str] = Field(default_factory=list)


class Run(Model):
    """A reflection run: the records and turns that it covers, its questions, and the records that it saved."""

    schema_version: Literal[2] = 2
    id: Id
    status: RunStatus = "pending"
    trigger: RunTrigger = "importance"
    workspaces: list[str] = Field(default_factory=list)
    source_memories: list[RunSource] = Field(default_factory=list)
    source_turns: list[TurnSpan] = Field(default_factory=list)
    total_importance: int = 0
    questions: list[RunQuestion] = Field(default_factory=list)
    insight_memory_ids: list[Id] = Field(default_factory=list)
    consumed_source_memory_ids: list[Id] = Field(default_factory=list)
    created_at: Time
    updated_at: Time
    completed_at: Time | None = None

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "prepared")

    @property
    def unread_turns(self) -> list[TurnSpan]:
        """The spans whose lessons have not been saved to the end."""
        return [span for span in self.source_turns if not span.is_read]

    def insight_id(self, question_id: str) -> str:
        """Return the id of a question's insight. It is derived, so that repeated commits write the same record."""
        return derive_id("insight", self.id, question_id)
