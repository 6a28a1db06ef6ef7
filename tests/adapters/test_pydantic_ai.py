import asyncio
import json

from pydantic_ai import Agent, BinaryContent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

from expmem.adapters.pydantic_ai import ExpmemCapability


def scripted(memory, *steps):
    """Return an agent, and the list that gets each request's parts."""
    requests, steps = [], iter(steps)

    def answer(messages, info):
        requests.append([part for message in messages for part in message.parts])
        return ModelResponse([next(steps)])

    return Agent(FunctionModel(answer), capabilities=[ExpmemCapability(memory)]), requests


def said(memory, result):
    return [(turn.role, turn.text) for turn in memory.recall.turns(result.conversation_id)]


def test_notes_stay_in_the_history_once_and_only_what_was_said_is_kept(memory):
    ada = memory.for_user("ada")
    ada.add("Wants short answers", pinned=True)
    agent, requests = scripted(ada, TextPart("Hello"), TextPart("Bye"))
    first = agent.run_sync("Hi")
    agent.run_sync(["Thanks", BinaryContent(b"", media_type="image/png")], message_history=first.all_messages())
    assert [repr(request).count("Wants short answers") for request in requests] == [1, 1]
    assert said(ada, first) == [("user", "Hi"), ("assistant", "Hello"), ("user", "Thanks"), ("assistant", "Bye")]


def test_a_streamed_reply_is_kept(memory):
    async def main():
        agent = Agent(TestModel(call_tools=[], custom_output_text="Hello"), capabilities=[ExpmemCapability(memory)])
        async with agent.run_stream("Hi") as result:
            await result.get_output()
        return result

    assert said(memory, asyncio.run(main())) == [("user", "Hi"), ("assistant", "Hello")]


def test_the_model_reads_a_refusal_and_can_quote_the_prompt_that_it_is_answering(memory):
    ada, prompt = memory.for_user("ada"), "My parcels go to the back door."
    agent, requests = scripted(
        ada,
        ToolCallPart("expmem_write", {"title": "No content"}),
        ToolCallPart("expmem_write", {"content": "Delivery: back door", "quote": prompt, "global": True}),
        TextPart("Noted"),
    )
    result = agent.run_sync(prompt)
    refused, saved = (json.loads(part.content) for part in requests[-1] if part.part_kind == "tool-return")
    assert "content" in refused["error"]
    assert ada.get(saved["id"]).evidence[0].found_in == "user"
    assert said(ada, result) == [("user", prompt), ("assistant", "Noted")]
    assert memory.list() == []
