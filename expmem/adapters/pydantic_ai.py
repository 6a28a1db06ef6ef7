"""Memory for Pydantic AI. Needs the extra `pydantic-ai`."""

from dataclasses import replace
from typing import Any

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelRequest, TextContent, UserPromptPart
from pydantic_ai.toolsets import DynamicToolset

from expmem.adapters._shared import keep_reply, notes_for, tool_result
from expmem.api.tools import MemoryTool
from expmem.async_memory import AsyncMemory, as_async
from expmem.core.call import UNNAMED_SESSION
from expmem.memory import Memory

__all__ = ["ExpmemCapability"]


class ExpmemCapability(AbstractCapability[Any]):
    """Gives an agent or one run its memory: notes before each prompt, the tools, and a record of what was said.

    The conversation is the run's `conversation_id`, which follows its `message_history`.

    Args:
        memory: The memory to use, such as one user's.
    """

    def __init__(self, memory: Memory | AsyncMemory) -> None:
        self._memory = as_async(memory)

    def get_toolset(self) -> DynamicToolset[Any]:
        async def toolset(ctx: RunContext[Any]) -> FunctionToolset[Any]:
            tools = await self._memory.scoped(session_id=_session_of(ctx)).tools()
            return FunctionToolset([_as_tool(tool) for tool in tools])

        return DynamicToolset(toolset, per_run_step=False)

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        # Into the history, since a conversation is told nothing twice.
        request, prompt = messages[-1], _prompt_of(ctx)
        if ctx.run_step > 1 or not prompt or not isinstance(request, ModelRequest):
            return messages
        if not (notes := await notes_for(self._memory, _session_of(ctx), prompt)):
            return messages
        parts = list(request.parts)
        prompts = [place for place, part in enumerate(parts) if isinstance(part, UserPromptPart)]
        parts.insert(prompts[-1] if prompts else len(parts), UserPromptPart(notes))
        return [*messages[:-1], replace(request, parts=parts)]

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await keep_reply(self._memory, _session_of(ctx), result.output)
        return result


def _session_of(ctx: RunContext[Any]) -> str:
    return ctx.conversation_id or UNNAMED_SESSION


def _prompt_of(ctx: RunContext[Any]) -> str:
    """Return the text of the run's prompt, which may also hold images and files."""
    parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
    texts = (part.content if isinstance(part, TextContent) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _as_tool(tool: MemoryTool) -> Tool[Any]:
    async def call(**arguments: Any) -> str:
        return await tool_result(tool, arguments)

    return Tool.from_schema(call, tool.name, tool.description, tool.parameters)
