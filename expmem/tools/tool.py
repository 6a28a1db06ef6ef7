"""What a tool is. Its arguments are one model, which both checks a call and gives the schema."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import ConfigDict
from pydantic.json_schema import SkipJsonSchema

from expmem.core.call import Call
from expmem.model.base import Request

T = TypeVar("T")
# Accepted, because calls written for dsh-expmem use it, but not worth its tokens in every request.
Unlisted = Annotated[T, SkipJsonSchema()]

Json = dict[str, Any]


class Arguments(Request):
    model_config = ConfigDict(extra="ignore")


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Call, A], Json]
    read_only: bool = False
    destructive: bool = False

    def definition(self) -> Json:
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": _terse(self.arguments.model_json_schema(by_alias=True)),
            "annotations": {
                "readOnlyHint": self.read_only,
                "destructiveHint": self.destructive,
                "openWorldHint": False,
            },
        }


def _terse(schema: Json) -> Json:
    """Return the schema without titles, defaults and null branches, which cost tokens and tell a model nothing."""
    if branches := schema.get("anyOf"):
        schema = {**branches[0], **{name: value for name, value in schema.items() if name != "anyOf"}}
    kept: Json = {name: schema[name] for name in ("type", "enum", "description", "required") if name in schema}
    if "properties" in schema:
        kept["properties"] = {name: _terse(field) for name, field in schema["properties"].items()}
    if "items" in schema:
        kept["items"] = _terse(schema["items"])
    return kept
