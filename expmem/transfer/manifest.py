"""expmem.json, which says that an archive or a remote is expmem's, and what it is for."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from expmem.archive.documents import parse_document
from expmem.errors import InvalidInput
from expmem.model.base import SCHEMA_VERSION, Model, Time
from expmem.transfer.names import MANIFEST


class Manifest(Model):
    schema_version: int = SCHEMA_VERSION
    type: Literal["backup", "export", "sync"]
    created_at: Time
    libraries: list[str] = Field(default_factory=list, description="A remote that names none is for a whole store.")


def read_manifest(source: str, files: Mapping[str, bytes]) -> Manifest:
    try:
        return Manifest.parse(parse_document(files[MANIFEST]))
    except InvalidInput as error:
        raise InvalidInput(f"{MANIFEST} in {source}: {error}") from None
