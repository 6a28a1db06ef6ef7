import asyncio
import json

import pytest
from agents import Agent, Runner, SQLiteSession
from agents.testing import ScriptedModel, assistant_message, function_call

from expmem.adapters.openai_agents import ExpmemHooks


def converse(memory, session_id, prompts, steps, *, streamed=False):
    """Return the requests that the model received."""

    async def main():
        hooks, session = ExpmemHooks(memory, session_id), SQLiteSession(session_id)
        agent = Agent("Support", model=model, tools=await hooks.tools())
        for prompt in prompts:
            run = (Runner.run_streamed if streamed else Runner.run)(
                agent, await hooks.input(prompt), hooks=hooks, session=session
            )
            assert [event async for event in run.stream_events()] if streamed else await run

    model = ScriptedModel([[step] for step in steps])
    asyncio.run(main())
    return [call.input for call in model.calls]


@pytest.mark.parametrize("streamed", [False, True])
def test_notes_stay_in_the_history_once_and_only_what_was_said_is_kept(memory, streamed):
    ada = memory.for_user("ada")
    ada.add("Wants short answers", pinned=True)
    replies = [assistant_message("Hello", item_id="1"), assistant_message("Bye", item_id="2")]
    requests = converse(ada, "chat", ["Hi", "Thanks"], replies, streamed=streamed)
    assert [json.dumps(request).count("Wants short answers") for request in requests] == [1, 1]
    turns = [(turn.role, turn.text) for turn in ada.recall.turns("chat")]
    assert turns == [("user", "Hi"), ("assistant", "Hello"), ("user", "Thanks"), ("assistant", "Bye")]


def test_the_model_reads_a_refusal_and_can_quote_the_prompt_that_it_is_answering(memory):
    ada, said = memory.for_user("ada"), "My parcels go to the back door."
    steps = [
        function_call("expmem_write", "{not json", call_id="1"),
        function_call("expmem_write", {"title": "No content"}, call_id="2"),
        function_call("expmem_write", {"content": "Delivery: back door", "quote": said}, call_id="3"),
        assistant_message("Noted"),
    ]
    last = converse(ada, "chat", [said], steps)[-1]
    garbled, refused, saved = (json.loads(item["output"]) for item in last if "output" in item)
    assert "not JSON" in garbled["error"]
    assert "content" in refused["error"]
    assert ada.get(saved["id"]).evidence[0].found_in == "user"
    assert memory.list() == []
