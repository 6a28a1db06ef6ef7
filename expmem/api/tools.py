"""`Memory.tools`."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from expmem.api.handle import Handle
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.turn import PYTHON
from expmem.tools import registry

_definitions = cache(registry.definitions)  # a program may ask for the tools at every request


@dataclass(frozen=True)
class MemoryTool:
    """One of the agent's tools. Call it with the model's arguments, as keywords or as one mapping.

    It returns JSON data, which you await if the tool came from an `AsyncMemory`. If it refuses a call, it raises an
    `ExpmemError` whose message is meant for the model.

    Attributes:
        name: Its name, such as "expmem_search".
        description: What the model is told of it.
        parameters: The JSON Schema of its arguments.
    """

    name: str
    description: str
    parameters: dict[str, Any] = field(repr=False, hash=False)
    _run: Callable[[dict[str, Any]], Any] = field(repr=False)

    def __call__(self, arguments: Mapping[str, Any] | None = None, /, **keywords: Any) -> Any:
        if not isinstance(arguments, Mapping | None):
            raise InvalidInput(f"the arguments of {self.name} must be a JSON object")
        return self._run({**(arguments or {}), **keywords})


def tools_of(context: Call, handle: Handle, *, confined: bool) -> list[MemoryTool]:
    """Return the tools. `confined` ones stay in the workspace that they were made in."""
    hidden = ("workspace",) if confined else ()  # no tool has an argument for the library

    def run(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        allowed = {argument: value for argument, value in arguments.items() if argument not in hidden}
        with handle.in_use():
            return registry.call_tool(replace(context, store=handle.store, confined=confined), name, allowed, PYTHON)

    tools = []
    for tool in deepcopy(_definitions()):
        for argument in hidden:
            tool["inputSchema"]["properties"].pop(argument, None)
        tools.append(MemoryTool(tool["name"], tool["description"], tool["inputSchema"], partial(run, tool["name"])))
    return tools
