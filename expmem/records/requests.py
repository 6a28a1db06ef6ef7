"""What a caller may say about a record, checked and without credentials."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field

from expmem import limits
from expmem.archive.documents import check_nesting
from expmem.archive.shell import split_commands
from expmem.errors import InvalidInput
from expmem.model.base import Request, Time
from expmem.model.evidence import Actor, Evidence
from expmem.model.record import Content, Importance, Kind, Provenance, Status
from expmem.model.redaction import redact_json, redaction_warnings


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip().strip("\ufeff")


def _tidy_each(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(label for label in labels if label))


def _from_the_top(scope: str) -> str:
    return scope.removeprefix("./")


def _not_our_injection(text: str) -> str:
    if text.startswith('<expmem kind="') and text.endswith("</expmem>"):
        raise ValueError("this text came from expmem, which already has it")
    return text


def _one_command(command: str) -> str:
    if command and len(split_commands(command)) != 1:
        raise ValueError("name one command, without a pipe, && or a substitution")
    return command


def _as_text(path: object) -> object:
    return path.__fspath__() if hasattr(path, "__fspath__") else path


def as_query(text: str) -> str:
    """Make a prompt or an error fit to search for. It may be huge, or be cut in the middle of an emoji."""
    if len(text) > limits.QUERY_CHARS:
        half = limits.QUERY_CHARS // 2
        text = f"{text[:half]}\n{text[1 - half :]}"
    return text.encode(errors="replace").decode()


def _acceptable(prompt: object) -> object:
    return as_query(prompt) if isinstance(prompt, str) else prompt


Text = Annotated[Content, AfterValidator(_tidy), AfterValidator(_not_our_injection)]
Title = Annotated[str, Field(max_length=limits.TITLE_CHARS), AfterValidator(lambda text: " ".join(text.split()))]
Label = Annotated[str, Field(max_length=limits.LABEL_CHARS), AfterValidator(_tidy)]
Labels = Annotated[list[Label], Field(max_length=limits.LIST_ITEMS), AfterValidator(_tidy_each)]
ScopePrefix = Annotated[Label, AfterValidator(_from_the_top)]
# A shell completes the folder src/auth as ./src/auth/.
ScopeLabel = Annotated[ScopePrefix, AfterValidator(lambda scope: scope.rstrip("/") or scope)]
Paths = Annotated[list[Annotated[str, BeforeValidator(_as_text)]], Field(max_length=limits.LIST_ITEMS)]
Commands = Annotated[
    list[Annotated[Label, AfterValidator(_one_command)]],
    Field(max_length=limits.LIST_ITEMS),
    AfterValidator(_tidy_each),
]
Days = Annotated[float, Field(ge=0, le=36_500)]


class RecordChange(Request):
    """Fields to change. One that is left out stays; an empty one is cleared."""

    content: Text | None = None
    title: Title | None = None
    importance: Importance | None = None
    tags: Labels | None = None
    key: Label | None = None
    subject: Label | None = None
    scope: ScopeLabel | None = None
    paths: Paths | None = None
    commands: Commands | None = None
    guard: bool | None = None
    ttl_days: Days | None = None  # 0 is for good
    pinned: bool | None = None
    claimed_at: Time | None = None
    evidence: Annotated[list[Evidence], Field(max_length=limits.LIST_ITEMS)] | None = None
    evidence_text: str | None = Field(None, max_length=limits.CONTENT_CHARS)
    reflection: Provenance | None = None

    @classmethod
    def cleaned(cls, fields: object) -> tuple[Self, list[str]]:
        """Return the request, and a warning for each kind of credential that was taken out of it.

        That comes first, so that no title, file name or hash is made from a secret.
        """
        if not isinstance(fields, Mapping):
            raise InvalidInput('a record is given as a dict, such as {"content": "..."}')
        fields = dict(fields)
        check_nesting(fields)
        asked = cls.parse(fields)
        clean, kinds = redact_json(fields)
        return (cls.parse(clean) if kinds else asked), redaction_warnings(kinds)

    def plain_fields(self, now: datetime) -> dict[str, Any]:
        """Return the given fields that a record takes as they are."""
        names = ("content", "title", "importance", "tags", "pinned", "commands", "guard", "claimed_at", "evidence_text")
        fields = {name: value for name in names if (value := getattr(self, name)) is not None}
        fields |= {
            name: value or None for name in ("key", "subject", "scope") if (value := getattr(self, name)) is not None
        }
        if self.ttl_days is not None:
            fields["expires_at"] = now + timedelta(days=self.ttl_days) if self.ttl_days else None
        return fields


class NewRecord(RecordChange):
    content: Text
    kind: Kind = "experience"
    created_at: Time | None = None
    authored_by: Actor | None = None
    supersedes: Labels = Field(default_factory=list)
    consolidates: Labels = Field(default_factory=list)


class Listing(Request):
    kinds: list[Kind] | None = None
    statuses: list[Status] | None = None
    tags: Labels = Field(default_factory=list)
    subject: Label | None = None
    scope: ScopePrefix | None = None
    limit: int | None = Field(None, ge=1, le=2**31)


class ContextRequest(Request):
    session_id: str = Field(min_length=1, max_length=limits.LABEL_CHARS)
    prompt: Annotated[str, BeforeValidator(_acceptable)] = ""
    used_tokens: int | None = Field(None, ge=0)
    limit_tokens: int | None = Field(None, ge=0)
