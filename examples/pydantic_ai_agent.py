"""An agent that knows in a second conversation what its user said in the first. Needs `expmem[pydantic-ai]`."""

import asyncio

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from scratch import use_scratch_home

from expmem import AsyncMemory
from expmem.adapters.pydantic_ai import ExpmemCapability

use_scratch_home()


def parrot(messages, info) -> ModelResponse:
    """Say back what was told. Put your own model in its place."""
    return ModelResponse([TextPart("\n".join(part.content for part in messages[-1].parts))])


async def main() -> None:
    agent = Agent(FunctionModel(parrot))
    async with AsyncMemory() as memory:
        for user, prompt in [
            ("ada@example.com", "I am allergic to peanuts."),
            ("ada@example.com", "What am I allergic to?"),
            ("bob@example.com", "What am I allergic to?"),
        ]:
            result = await agent.run(prompt, capabilities=[ExpmemCapability(memory.for_user(user))])
            print(f"To {user}: {result.output}\n")


asyncio.run(main())
