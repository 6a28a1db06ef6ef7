"""What the adapters for agent loops have in common."""

import json
from collections.abc import Mapping
from typing import Any

from expmem import limits
from expmem.api.tools import MemoryTool
from expmem.async_memory import AsyncMemory
from expmem.errors import ExpmemError, StoreError
from expmem.model.text import shorten


async def tool_result(tool: MemoryTool, arguments: Mapping[str, Any]) -> str:
    """Run a tool. A refusal is a result too, so that the model reads it and can mend its call."""
    try:
        answer = await tool(arguments)
    except StoreError:
        raise  # the program's to handle, and it names paths of the server
    except ExpmemError as error:
        answer = {"error": str(error)}
    return json.dumps(answer, ensure_ascii=False)


async def notes_for(memory: AsyncMemory, session_id: str, prompt: str) -> str:
    """Keep the user's message, and return what the model should be told with it."""
    notes = await memory.context(prompt, session_id)
    await memory.observe(session_id, "user", shorten(prompt, limits.CONTENT_CHARS))
    return notes


async def keep_reply(memory: AsyncMemory, session_id: str, output: object) -> None:
    if output is not None:
        await memory.observe(session_id, "assistant", shorten(str(output), limits.CONTENT_CHARS))
