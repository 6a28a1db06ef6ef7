"""What `expmem` exports, and what importing it costs."""

import inspect
import subprocess
import sys
from typing import Literal, get_args, get_origin, get_type_hints

import pytest
from promises.surface import GENERATE

import expmem

EXPORTS = {name: getattr(expmem, name) for name in expmem.__all__}
CLASSES = [value for value in EXPORTS.values() if inspect.isclass(value)]


def function_of(member):
    return member.fget if isinstance(member, property) else member


def types_in(hint):
    yield hint
    if get_origin(hint) is not Literal:
        for inner in hint if isinstance(hint, list) else get_args(hint):
            yield from types_in(inner)


def reachable_from(*roots):
    """Every type in the signatures and fields of these classes, and in those of expmem's classes among them."""
    found, waiting = [], list(roots)
    while waiting:
        for kind in types_in(waiting.pop()):
            is_ours = inspect.isclass(kind) and kind.__module__.startswith("expmem.")
            if kind not in found and (is_ours or get_origin(kind) is Literal):
                found.append(kind)
                if is_ours:
                    waiting += GENERATE["fields_of"](kind).values()
                    for member in GENERATE["public_members"](kind).values():
                        waiting += get_type_hints(function_of(member)).values()
    return found


def test_the_exports_are_exactly_the_types_that_a_caller_or_an_importer_meets():
    modules = [module for name, module in sys.modules.items() if name.startswith("expmem.")]
    named = [value for module in modules for value in vars(module).values() if get_origin(value) is Literal]
    # A Literal that is spelt out where it is used has no name to export.
    met = {kind for kind in reachable_from(expmem.Memory, expmem.Importer) if inspect.isclass(kind) or kind in named}
    errors = {kind for kind in CLASSES if issubclass(kind, Exception)}
    assert met == set(EXPORTS.values()) - errors - {expmem.AsyncMemory}  # which has the same methods


def test_each_class_is_exported_under_its_own_name_and_has_its_own_docstring():
    for kind in CLASSES:
        assert EXPORTS[kind.__name__] is kind
        assert vars(kind)["__doc__"].splitlines()[0].endswith("."), kind


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_type_hints_resolve(kind):
    get_type_hints(kind)
    for member in map(function_of, vars(kind).values()):
        if inspect.isfunction(member) and member.__module__.startswith("expmem."):
            get_type_hints(member)


def test_dir_lists_the_public_names_and_no_submodule():
    assert [name for name in dir(expmem) if not name.startswith("__")] == sorted(expmem.__all__)


def loaded_by(code):
    script = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_importing_the_package_loads_nothing_else():
    assert loaded_by("import expmem; dir(expmem)") == {"expmem"}


def test_memory_and_its_hints_load_no_heavy_library_and_no_part():
    loaded = loaded_by("from expmem import Memory; import typing; typing.get_type_hints(Memory.observe)")
    assert not loaded & {"numpy", "tantivy", "httpx2", "sklearn", "onnxruntime", "expmem.api.transfer"}
