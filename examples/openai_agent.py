"""An agent that knows in a second conversation what its user said in the first. Needs `expmem[openai-agents]`."""

import asyncio

from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message
from scratch import use_scratch_home

from expmem import AsyncMemory
from expmem.adapters.openai_agents import ExpmemHooks

use_scratch_home()
set_tracing_disabled(True)
# Says back what it is told: put your own model here.
parrot = ModelStep.respond(lambda call: [assistant_message("\n".join(item["content"] for item in call.input))])
model = ScriptedModel([parrot] * 3)


async def main() -> None:
    async with AsyncMemory() as memory:
        for user, conversation, prompt in [
            ("ada@example.com", "monday", "I am allergic to peanuts."),
            ("ada@example.com", "tuesday", "What am I allergic to?"),
            ("bob@example.com", "tuesday", "What am I allergic to?"),
        ]:
            hooks = ExpmemHooks(memory.for_user(user), conversation)
            agent = Agent("Support", model=model, tools=await hooks.tools())
            result = await Runner.run(agent, await hooks.input(prompt), hooks=hooks)
            print(f"To {user}: {result.final_output}\n")


asyncio.run(main())
