"""The public surface, one fact per line. `python tests/promises/surface.py` adds new lines to surface.txt."""

import inspect
import runpy
import tempfile
from pathlib import Path
from typing import Literal, get_args, get_origin

import expmem
from expmem.config import variable_of
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.settings import setting_fields
from expmem.tools import registry
from expmem.web.app import build_app

SNAPSHOT = Path(__file__).with_name("surface.txt")
GENERATE = runpy.run_path(str(SNAPSHOT.parents[2] / "docs" / "generate.py"))
PARTS = GENERATE["PARTS"]
# The classes that a program constructs itself.
CONSTRUCTED = ("Memory", "AsyncMemory", "Draft", "Place", "Scan", "SourceFile", "StoredDocument")


def signature_of(name, function):
    """A new required parameter, a moved or renamed one and a changed default each take a line away."""
    parameters = [
        parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"
    ]
    yield f"{name}({', '.join(p.name for p in parameters if p.default is p.empty)})"
    for position, parameter in enumerate(parameters, 1):
        place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {position}"
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name} takes {parameter.name}{default} {place}"


def members_of(name, kind):
    if get_origin(kind) is Literal:
        yield from (f"{name} = {value}" for value in get_args(kind))
        return
    if issubclass(kind, Exception):
        yield from (f"{name} is a {base.__name__}" for base in kind.__mro__[1:-2])
    yield from (f"{name}.{field}" for field in GENERATE["fields_of"](kind))
    for member, value in GENERATE["public_members"](kind).items():
        is_method = inspect.isfunction(value) and member != "to_json"
        yield from signature_of(f"{name}.{member}", value) if is_method else [f"{name}.{member}"]


def python(home):
    for name in CONSTRUCTED:
        yield from signature_of(name, getattr(expmem, name).__init__)
    for name in expmem.__all__:
        yield f"exports {name}"
        if name.lower() not in PARTS:  # their members are listed under Memory
            yield from members_of(name, getattr(expmem, name))
    for name, arguments, _ in GENERATE["adapter_members"]():
        yield f"{name}({GENERATE['adapter_signature'](arguments)})"
    with expmem.Memory(home) as memory:
        for part in PARTS:
            yield from members_of(f"Memory.{part}", type(getattr(memory, part)))


def commands():
    for name, command in GENERATE["commands"]():
        yield f"{name} needs {sum(parameter.required for parameter in command.params)}"
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        yield from (f"{name} argument {position}" for position in range(1, len(arguments) + 1))
        for option in (parameter for parameter in command.params if parameter not in arguments):
            yield from (
                f"{name} {flag}" + " VALUE" * (not option.is_flag) for flag in option.opts + option.secondary_opts
            )


def schema_of(name, schema):
    yield f"{name}: {schema.get('type')}" + (f" needs {schema['required']}" if schema.get("required") else "")
    yield from (f"{name} = {value}" for value in schema.get("enum", ()))
    for field, inner in schema.get("properties", {}).items():
        yield from schema_of(f"{name}.{field}", inner)
    if "items" in schema:
        yield from schema_of(f"{name}[]", schema["items"])


def routes(home):
    store = LiveStore(home)
    for route in build_app(store, Background(home, store.call))._app.routes:
        if not route.path.startswith(("/page/", "/static")):  # private to the page
            yield route.path


def current():
    with tempfile.TemporaryDirectory() as folder:
        areas = {
            "python": list(python(Path(folder))),
            "command": commands(),
            "tool": [line for tool in registry.definitions() for line in schema_of(tool["name"], tool["inputSchema"])],
            "route": list(routes(Path(folder))),
            "setting": [f"{'.'.join(name)} {variable_of(*name)}" for name, _ in setting_fields()],
        }
    return {f"{area} {line}" for area, lines in areas.items() for line in lines}


def promised():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(promised() | current())), encoding="utf-8", newline="\n")
