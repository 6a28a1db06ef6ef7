"""The base class of stored objects: camelCase names, UTC times, unknown fields kept, empty ones left out."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SerializerFunctionWrapHandler,
    StringConstraints,
    ValidationError,
    model_serializer,
    model_validator,
)
from pydantic.alias_generators import to_camel

from expmem import limits
from expmem.errors import InvalidInput

SCHEMA_VERSION = 2

Clock = Callable[[], datetime]


def utc_now() -> datetime:
    return datetime.now(UTC)


def in_utc(time: datetime) -> datetime:
    """Convert a time to UTC. One without a zone counts as UTC, so that a file means the same on every machine."""
    if not 1900 <= time.year <= 9000:
        raise ValueError("the year must be between 1900 and 9000")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _not_only_digits(value: object) -> object:
    """Refuse a string of digits: pydantic would read "20261231" as seconds since 1970."""
    if isinstance(value, str) and value.isdigit():
        raise ValueError("write a date as 2026-12-31")
    return value


Time = Annotated[datetime, BeforeValidator(_not_only_digits), AfterValidator(in_utc)]
# Ids become file names, so they hold nothing that a path could use.
Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


def describe(error: ValidationError) -> str:
    """Return one line that names each field at fault. It never repeats the value, which may be a secret."""
    faults = []
    for fault in error.errors()[:3]:
        field = ".".join(str(part) for part in fault["loc"])
        message = "unknown name" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)


@cache
def _field_names(model: type[BaseModel]) -> set[str | None]:
    return {*model.model_fields, *(field.alias for field in model.model_fields.values())}


class Model(BaseModel):
    # defer_build: a command pays only for the models that it uses.
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, extra="allow", defer_build=True)

    @classmethod
    def parse(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InvalidInput(describe(error)) from None

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON data, with camelCase names and without the empty ones."""
        return self.model_dump(mode="json", by_alias=True)

    def changed(self, **fields: Any) -> Self:
        """Return a copy with these fields replaced. They are not validated until the copy is saved."""
        return self.model_copy(update=fields)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = _field_names(cls)
        return {name: value for name, value in data.items() if value is not None or name not in known}

    @model_serializer(mode="wrap")
    def _leave_out_empty(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unknown = self.model_extra or {}
        return {
            name: value
            for name, value in dump(self).items()
            if value or name in unknown or (value == 0 and value is not False)
        }


class Request(Model):
    """A caller's arguments, where an unknown name is a mistake."""

    # With a limit, pydantic also refuses half a surrogate pair, which no file or database could hold.
    model_config = ConfigDict(extra="forbid", str_max_length=limits.CONTENT_CHARS)
