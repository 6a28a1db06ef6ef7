"""A LangGraph graph that knows in a second conversation what its user said in the first. Needs `expmem[langgraph]`."""

from uuid import uuid4

from langchain_core.language_models import ParrotFakeChatModel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from scratch import use_scratch_home

from expmem import Memory
from expmem.adapters.langgraph import ExpmemStore

use_scratch_home()
model = ParrotFakeChatModel()  # says back what it is told: put your own model here


def answer(state: MessagesState, runtime: Runtime[dict]) -> dict:
    namespace, prompt = ("memories", runtime.context["user"]), state["messages"][-1].text
    notes = [item.value["text"] for item in runtime.store.search(namespace, query=prompt)]
    runtime.store.put(namespace, str(uuid4()), {"text": prompt})
    return {"messages": [model.invoke(f"Said earlier: {notes}\n{prompt}")]}


with Memory() as memory:
    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
    agent = graph.compile(store=ExpmemStore(memory, user_at=1))
    for user, prompt in [
        ("ada", "I am allergic to peanuts."),
        ("ada", "What am I allergic to?"),
        ("bob", "What am I allergic to?"),
    ]:
        result = agent.invoke({"messages": [prompt]}, context={"user": user})
        print(f"To {user}: {result['messages'][-1].text}\n")
