"""The docstrings of the public methods are complete, and true."""

import doctest
import inspect
from operator import attrgetter
from typing import get_type_hints

import pytest
from promises.surface import GENERATE, PARTS

import expmem
from expmem import AsyncMemory, EditConflict, InvalidInput, Memory, NotFound, StoreError

sections_of, entries_of = GENERATE["sections_of"], GENERATE["entries_of"]
CLASSES = [Memory, *(getattr(expmem, part.capitalize()) for part in PARTS)]
METHODS = [
    member for kind in CLASSES for member in GENERATE["public_members"](kind).values() if inspect.isfunction(member)
]
name_of = attrgetter("__qualname__")


@pytest.fixture
def memory():
    with Memory(workspace=".") as memory:
        yield memory


@pytest.mark.parametrize("method", [Memory, *METHODS], ids=name_of)
def test_every_parameter_result_and_error_is_explained(method):
    sections = sections_of(method)
    parameters = [name for name in inspect.signature(method).parameters if name != "self"]
    assert list(entries_of(sections.get("Args", ""))) == parameters
    if method is not Memory:
        assert ("Returns" in sections) == (get_type_hints(method)["return"] is not type(None))
    errors = entries_of(sections.get("Raises", ""))
    assert errors or method in (Memory.close, Memory.tools)
    assert set(errors) <= set(expmem.__all__)


@pytest.mark.parametrize(
    "shown", [one for one in [*CLASSES, AsyncMemory, *METHODS] if ">>>" in one.__doc__], ids=name_of
)
def test_the_example_runs_as_shown(shown, memory):
    names = {"memory": memory, "Memory": Memory}
    example = doctest.DocTestParser().get_doctest(shown.__doc__, names, name_of(shown), None, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


MISSING = "0123456789"
ID, RUN = object(), object()  # stand for a record and an open run that exist
REFUSALS = [
    ("scoped", {"library": "No Name"}, InvalidInput),
    ("for_user", {"name": ""}, InvalidInput),
    ("forget_user", {"name": ""}, InvalidInput),
    ("add", {"content": " "}, InvalidInput),
    ("add", {"content": "a", "paths": ["missing.py"]}, InvalidInput),
    ("add", {"content": "a", "supersedes": [MISSING]}, NotFound),
    ("add_many", {"records": [{"content": "a", "colour": "red"}]}, InvalidInput),
    ("get", {"id": MISSING}, NotFound),
    ("list", {"limit": 0}, InvalidInput),
    ("lookup", {"key": "missing"}, NotFound),
    ("update", {"id": ID, "importance": 11}, InvalidInput),
    ("transition", {"id": ID, "status": "verified", "conflicts_with": [MISSING]}, InvalidInput),
    ("transition", {"id": ID, "status": "disputed", "conflicts_with": [MISSING]}, NotFound),
    ("confirm", {"id": MISSING}, NotFound),
    ("forget", {"id": ID, "reason": "whim"}, InvalidInput),
    ("search", {"query": "a", "limit": 10_001}, InvalidInput),
    ("observe", {"session_id": "s", "role": "system", "text": "a"}, InvalidInput),
    ("context", {"prompt": "a", "used_tokens": -1}, InvalidInput),
    ("import_from", {"source": "missing"}, InvalidInput),
    ("reflection.get", {"run_id": MISSING}, NotFound),
    ("reflection.themes", {"run_id": MISSING}, NotFound),
    ("reflection.prepare", {"run_id": RUN, "questions": []}, InvalidInput),
    ("reflection.commit", {"run_id": RUN, "insights": [{"content": "a"}]}, InvalidInput),
    ("reflection.cancel", {"run_id": MISSING}, NotFound),
    ("reflection.sources", {"record_id": MISSING}, NotFound),
    ("recall.backfill", {"hosts": {"missing": None}}, InvalidInput),
    ("recall.conversations", {"workspace": " "}, InvalidInput),
    ("recall.turns", {"session_id": "s", "workspace": " "}, InvalidInput),
    ("recall.forget", {"session_id": MISSING}, NotFound),
    ("recall.exclude", {"workspace": "*"}, InvalidInput),
    ("recall.prune", {"days": 0}, InvalidInput),
    ("upkeep.review", {"limit": -1}, InvalidInput),
    ("upkeep.keep", {"id": ID, "other": ID}, InvalidInput),
    ("upkeep.consolidate", {"ids": [], "content": "a"}, InvalidInput),
    ("upkeep.prunable", {"idle_days": 0}, InvalidInput),
    ("upkeep.prune", {"ids": MISSING}, InvalidInput),
    ("upkeep.heat", {"id": ID, "by": 21}, InvalidInput),
    ("upkeep.reflect", {}, InvalidInput),
    ("libraries.create", {"name": "project"}, InvalidInput),
    ("libraries.bind", {"name": "missing"}, NotFound),
    ("libraries.move", {"ids": ID, "to": "missing"}, NotFound),
    ("libraries.trust", {}, NotFound),
    ("transfer.backup", {"path": "."}, InvalidInput),
    ("transfer.export", {"path": "a.zip", "libraries": ["missing"]}, NotFound),
    ("transfer.markdown", {"libraries": ["missing"]}, NotFound),
    ("transfer.restore", {"path": __file__}, InvalidInput),
    ("transfer.sync", {}, InvalidInput),
    ("transfer.sync", {"remote": "./missing-folder"}, StoreError),
]


@pytest.mark.parametrize(("name", "arguments", "error"), REFUSALS, ids=[name for name, _, _ in REFUSALS])
def test_a_refused_call_raises_an_error_that_its_docstring_names(memory, name, arguments, error):
    existing = {id(ID): memory.add("A fact").id, id(RUN): memory.reflection.start().id}
    method = attrgetter(name)(memory)
    with pytest.raises(error):
        method(**{name: existing.get(id(value), value) for name, value in arguments.items()})
    assert error.__name__ in entries_of(sections_of(method)["Raises"])


def test_update_treats_empty_values_and_a_stale_reading_as_its_docstring_says(memory):
    before = memory.add("A fact", "Named", tags=["a"], key="k", scope="src", ttl_days=1)
    memory.transition(before.id, "verified")
    after = memory.update(before.id, title="", tags=[], key="", ttl_days=0)
    assert (after.title, after.tags, after.key, after.expires_at, after.scope) == ("A fact", [], None, None, "src")
    assert (after.status, after.history[0].title) == ("candidate", "Named")
    with pytest.raises(EditConflict):
        memory.update(before.id, "Another", expected=before)
