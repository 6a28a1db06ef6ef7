"""The public routes: MCP through the SDK's own client, and the list of records."""

import json
from urllib.parse import urlencode

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support import run_cli


def use_tools(server, calls, mode="auto", **address):
    async def session():
        headers = {"Authorization": f"Bearer {server.token}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            transport = streamable_http_client(f"{server.address}/mcp?{urlencode(address)}", http_client=http)
            async with Client(transport, mode=mode) as client:
                assert "expmem_search" in [tool.name for tool in (await client.list_tools()).tools]
                return [await client.call_tool(f"expmem_{name}", arguments) for name, arguments in calls]

    return [
        result.content[0].text if result.is_error else json.loads(result.content[0].text)
        for result in anyio.run(session)
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_windows_share_the_server_and_each_keeps_its_workspace(server, memory, project, tmp_path, mode):
    find = ("search", {"query": "lighthouse"})
    _, found = use_tools(
        server, [("write", {"content": "The lighthouse 灯塔 is blue."}), find], mode, workspace=project
    )
    assert len(found["hits"]) == 1
    assert [(record.content, bool(record.workspaces)) for record in memory.list()] == [
        ("The lighthouse 灯塔 is blue.", True)
    ]
    assert use_tools(server, [find], mode, workspace=tmp_path / "other")[0]["hits"] == []


def test_a_call_without_a_workspace_is_neither_global_nor_in_the_servers_folder(server, memory, project):
    refused, relative, named, everywhere, found = use_tools(
        server,
        [
            ("write", {"content": "Nowhere."}),
            ("write", {"content": "Nowhere.", "workspace": "."}),
            ("write", {"content": "In the project.", "workspace": str(project)}),
            ("write", {"content": "In every project.", "global": True}),
            ("search", {}),
        ],
    )
    assert "name the workspace" in refused and "absolute" in relative
    assert {record.id: bool(record.workspaces) for record in memory.list(workspace="*")} == {
        named["id"]: True,
        everywhere["id"]: False,
    }
    assert len(found["hits"]) == 1


def test_the_address_can_name_a_library(server, memory, project):
    use_tools(server, [("write", {"content": "A trial."})], workspace=project, library="scratch")
    assert (len(memory.list()), len(memory.scoped(library="scratch").list())) == (0, 1)


def test_the_list_is_that_of_the_command(server, memory, project):
    memory.add("A habit.", kind="habit")
    memory.add("A note.", kind="note")
    memory.add("Neither.")
    answer = server.request(f"/api/records?{urlencode({'workspace': project})}&kind=habit&kind=note").json
    assert answer == run_cli("list", "--workspace", project, "--kind", "habit", "--kind", "note", "--json").json
    assert len(answer["records"]) == 2
    assert len(server.request("/api/records?workspace=*&limit=1").json["records"]) == 1


def test_the_list_never_takes_the_servers_folder_for_the_workspace(server):
    assert run_cli("add", "Saved in the server's folder.").code == 0
    answer = server.request("/api/records").json
    assert answer["records"] == [] and "workspace" in answer["warnings"][0]
    for query in ("workspace=.", "workspace=path:.", "kind=nonsense", "limit=0", "colour=red"):
        assert server.request(f"/api/records?{query}").status == 400
