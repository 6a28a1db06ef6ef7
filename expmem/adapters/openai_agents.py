"""Memory for the OpenAI Agents SDK. Needs the extra `openai-agents`."""

import json
from functools import partial
from typing import Any

from agents import FunctionTool, RunHooks, Tool, TResponseInputItem

from expmem.adapters._shared import keep_reply, notes_for, tool_result
from expmem.api.tools import MemoryTool
from expmem.async_memory import AsyncMemory, as_async
from expmem.memory import Memory

__all__ = ["ExpmemHooks"]


class ExpmemHooks(RunHooks[Any]):
    """The memory of one conversation. Given to a run as its `hooks`, it keeps the final reply.

    Args:
        memory: The memory to use, such as one user's.
        session_id: The conversation's id, which you choose.
    """

    def __init__(self, memory: Memory | AsyncMemory, session_id: str) -> None:
        self._memory = as_async(memory).scoped(session_id=session_id)
        self._session_id = session_id

    async def input(self, prompt: str) -> list[TResponseInputItem]:
        """Keep the user's message, and return it after what memory has to say, as a run's input.

        A conversation is told nothing twice, so keep these items in its history, as a `Session` does.

        Args:
            prompt: The user's message.

        Returns:
            One or two messages.

        Raises:
            InvalidInput: The conversation's id is empty.
        """
        notes = await notes_for(self._memory, self._session_id, prompt)
        return [{"role": "user", "content": text} for text in ([notes, prompt] if notes else [prompt])]

    async def tools(self) -> list[Tool]:
        """Return `Memory.tools` for an agent.

        Returns:
            The tools. One that refuses a call gives the model the cause.
        """
        # A strict schema would make every optional argument a required one.
        return [
            FunctionTool(tool.name, tool.description, tool.parameters, partial(_call, tool), strict_json_schema=False)
            for tool in await self._memory.tools()
        ]

    async def on_agent_end(self, context: object, agent: object, output: object) -> None:
        await keep_reply(self._memory, self._session_id, output)


async def _call(tool: MemoryTool, context: object, arguments: str) -> str:
    try:
        parsed = json.loads(arguments or "{}")
    except ValueError as error:
        return json.dumps({"error": f"the arguments are not JSON: {error}"})
    return await tool_result(tool, parsed)
