"""What a backup holds besides libraries: the settings, and those choices in local/ that nothing could make again."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from expmem.archive.documents import dump_document, parse_document
from expmem.archive.usage import MAX_HEAT
from expmem.config import parse_config, read_config
from expmem.core.store import Library, Store
from expmem.disk.files import read_file, store_errors, write_file
from expmem.disk.layout import check_library_name
from expmem.errors import InvalidInput
from expmem.model.base import Id, Model
from expmem.model.redaction import redact
from expmem.recall.marks import Mark, marked, set_mark
from expmem.settings import Settings
from expmem.workspaces.bindings import Bound

_CONFIG = "config.toml"
_CHOICES = "choices.json"
_MARKS: tuple[Mark, ...] = ("private", "scratch")


class Use(Model):
    id: Id
    uses: int = Field(ge=0, lt=2**53)
    heat: float = Field(ge=-MAX_HEAT, le=MAX_HEAT)
    used: float


class Choices(Model):
    bindings: list[tuple[Bound, str, str]] = Field(default_factory=list)
    marks: dict[Literal["private", "scratch"], list[str]] = Field(default_factory=dict)
    # An excluded or bound workspace's keys, and its conversations: a log of a removed worktree does not name it.
    visits: list[tuple[list[str], list[str]]] = Field(default_factory=list)
    usage: dict[str, list[Use]] = Field(default_factory=dict)


def choice_files(store: Store, libraries: Sequence[Library]) -> dict[str, bytes]:
    choices = Choices(
        bindings=store.bindings.all(),
        marks={mark: marked(store.home, mark) for mark in _MARKS},
        visits=[
            (keys, sessions)
            for keys, sessions in store.bindings.all_visits()
            if store.bindings.library_for(None, keys)
            or any(each.recall.storage.refusal((), keys) for each in libraries)
        ],
        usage={
            library.name: [
                Use(id=row["id"], uses=row["uses"], heat=row["heat"], used=row["used"])
                for row in library.usage.changed_since(0)
            ]
            for library in libraries
        },
    )
    files = {_CHOICES: dump_document(choices)}
    if (config := store.home / _CONFIG).is_file():
        with store_errors("read", config):
            files[_CONFIG] = read_file(config)
    return files


def read_choices(source: str, files: Mapping[str, bytes]) -> Choices:
    try:
        choices = Choices.parse(parse_document(files.get(_CHOICES, b"{}")))
        for _, _, library in choices.bindings:
            check_library_name(library)
    except InvalidInput as error:
        raise InvalidInput(f"{_CHOICES} in {source}: {error}") from None
    return choices


def restore_usage(library: Library, uses: Sequence[Use]) -> None:
    library.usage.add_missing((use.id, use.uses, use.heat, use.used) for use in uses)


def restore_choices(store: Store, choices: Choices) -> None:
    """Restore bindings, visits and marks. A choice that this machine has made since stands."""
    bound = {(what, name) for what, name, _ in store.bindings.all()}
    for what, name, library in choices.bindings:
        if (what, name) not in bound:
            store.bindings.bind(what, name, library)
    for keys, sessions in choices.visits:
        store.bindings.add_visits(keys, sessions)
    with store_errors("write", store.home / "local"):
        for mark, sessions in choices.marks.items():
            for session_id in sessions:
                set_mark(store.home, mark, session_id)


def restore_config(store: Store, files: Mapping[str, bytes]) -> list[str]:
    """Restore config.toml unless there is one here, or the backup's would not load. Return warnings."""
    if _CONFIG not in files:
        return []
    path = store.home / _CONFIG
    try:
        parse_config(files[_CONFIG], path)  # refuses a huge one before it is searched for credentials
        text, redacted = redact(files[_CONFIG].decode("utf-8-sig"))
        restored = Settings.model_validate(settings := parse_config(text.encode(), path))
    except (InvalidInput, ValueError):
        return [f"the backup's {_CONFIG} is not valid, and was left out"]
    if path.exists():
        return [] if read_config(store.home) == settings else [f"{path} differs from the backup's, and was kept"]
    write_file(path, text.encode())
    runs_command = [f"{path} sets llm.command, which `reflect --auto` runs: check it"] * bool(restored.llm.command)
    return [*runs_command, *(f"{path}: redacted before saving: {kind}" for kind in redacted)]
