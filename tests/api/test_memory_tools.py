"""`Memory.tools`."""

import json

import pytest

from expmem import InvalidInput, Memory, NotFound
from expmem.tools import registry

CLAIM = "The staging database listens on port 6543"


@pytest.fixture
def memory():
    with Memory(workspace=".") as memory:
        yield memory


def tools_of(memory):
    return {tool.name.removeprefix("expmem_"): tool for tool in memory.tools()}


def test_they_are_the_tools_of_the_hosts_and_each_caller_gets_its_own_schemas(memory):
    memory.tools()[0].parameters["properties"].clear()
    assert [(tool.name, tool.description, tool.parameters) for tool in memory.tools()] == [
        (tool["name"], tool["description"], tool["inputSchema"]) for tool in registry.definitions()
    ]


def test_a_tool_takes_keywords_or_a_mapping_and_acts_as_an_agent(memory):
    tools = tools_of(memory)
    saved = tools["write"]({"content": CLAIM, "global": True}, ttlDays=1)
    assert json.loads(json.dumps(saved))["authoredBy"] == {"kind": "agent", "id": "python"}
    assert memory.transition(saved["id"], "verified").workspaces == []
    with pytest.raises(InvalidInput, match="only the user"):
        tools["forget"](id=saved["id"])
    with pytest.raises(InvalidInput, match="JSON object"):
        tools["search"]("port")


def test_what_a_tool_saved_is_not_injected_into_the_same_conversation(memory):
    for library in ("default", "work"):
        one = memory.scoped(library=library, session_id="one")
        tools_of(one)["write"](content=CLAIM)
        assert CLAIM not in one.context("Which port does the staging database listen on?")
        assert CLAIM in one.context("Which port does the staging database listen on?", "two")


def test_a_users_tools_reach_no_other_workspace_or_library_but_the_owners_do(memory):
    for one in (memory, ada := memory.for_user("ada")):
        record = one.scoped(workspace="git:example.com/other").add(CLAIM, key="port")
    ada.scoped(library="work").add(CLAIM)
    assert len(tools_of(memory)["search"](query="staging port", workspace="*")["hits"]) == 1
    assert "Other workspaces" in tools_of(memory)["search"](query="staging port")["hint"]
    tools = tools_of(ada)
    assert not {"workspace", "library"} & {name for tool in tools.values() for name in tool.parameters["properties"]}
    for place in ({"workspace": "*"}, {"workspace": "git:example.com/other"}, {"library": "work"}):
        answer = tools["search"](query="staging port", **place)
        assert (answer["hits"], answer.get("hint")) == ([], None)
        with pytest.raises(NotFound):
            tools["get"](key="port", **place)
    for name, arguments in {"get": {}, "forget": {}, "write": {"content": "New"}}.items():
        with pytest.raises(NotFound, match=r"in this workspace$"):
            tools[name](id=record.id, workspace="*", **arguments)
