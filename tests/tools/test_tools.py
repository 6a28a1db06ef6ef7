import json

import jsonschema
import pytest
from support import call_of

from expmem import ExpmemError, InvalidInput, NotFound
from expmem.tools import registry


def test_there_are_seven_tools_within_their_budget():
    definitions = registry.definitions()
    names = {"search", "get", "write", "transition", "forget", "reflect", "review"}
    assert {tool["name"] for tool in definitions} == {f"expmem_{name}" for name in names}
    for tool in definitions:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
    # 2,000 tokens at 3.3 characters each, which is less than JSON of English words takes.
    assert len(json.dumps(definitions, separators=(",", ":"))) < 6_600


def test_a_write_of_dsh_expmem_works_and_links_to_its_conversation(tool, project):
    record = tool(
        "write",
        kind="habit",
        title=" Tests first ",
        content="Runs the tests before a commit",
        tags=["git", " git", ""],
        importance=7,
        authoredBy={"kind": "agent", "id": "planner"},
        claimedAt=1_767_225_600_000,
        evidence=[{"kind": "external-uri", "uri": "https://example.com/a"}],
        evidenceText="Seen twice",
        unknownArgument=1,
    )
    assert (record["title"], record["tags"], record["status"]) == ("Tests first", ["git"], "candidate")
    assert (record["claimedAt"], record["workspace"]) == ("2026-01-01T00:00:00Z", project.as_posix())
    assert [item.get("uri") or item["sessionId"] for item in record["evidence"]] == ["https://example.com/a", "chat"]
    edited = tool("write", kind="habit", id=record["id"], title="Tests first", content="Runs them before a push")
    assert (edited["id"], edited["importance"], edited["tags"]) == (record["id"], 7, ["git"])


def test_a_search_pages_by_cursor(memory, tool):
    memory.add_many({"content": f"walrus {n}", "importance": 1} for n in range(5))
    first = tool("search", query="walrus", limit=3, kinds=["experience"], statuses=["candidate"])
    second = tool("search", query="walrus", limit=3, cursor=first["nextCursor"])
    assert len({hit["id"] for hit in first["hits"] + second["hits"]}) == 5
    assert "nextCursor" not in second
    assert {"id", "kind", "title", "text", "status", "timestamp", "score", "scoreComponents"} <= set(first["hits"][0])


def test_a_search_without_a_query_lists_the_newest_and_an_empty_filter_matches_nothing(memory, tool):
    older, newer = memory.add("walrus"), memory.add("narwhal")
    for answer in (tool("search"), tool("search", query="")):
        assert [hit["id"] for hit in answer["hits"]] == [newer.id, older.id]
    assert tool("search", query="walrus", kinds=[])["hits"] == []


def test_tools_reach_another_workspace_only_when_asked(memory, tool, tmp_path):
    elsewhere = memory.scoped(workspace=tmp_path / "other")
    record, turn = elsewhere.add("walrus there"), elsewhere.observe("theirs", "user", "walrus said")
    assert tool("search", query="walrus", tier="all")["hits"] == []
    for name in (record.id, turn.id):
        with pytest.raises(NotFound):
            tool("get", id=name)
    with pytest.raises(NotFound):
        tool("forget", id=record.id[:4])
    with pytest.raises(NotFound):
        tool("write", content="mine", supersedes=[record.id[:4]])
    assert len(tool("search", query="walrus", tier="all", workspace="*")["hits"]) == 2
    assert tool("get", id=record.id, workspace="*")["content"] == "walrus there"


def test_get_gives_a_long_record_in_pages_a_keys_history_and_a_turns_neighbours(memory, tool):
    text = "0123456789" * 2_000
    first = tool("get", id=memory.add(text).id[:8])
    assert first["content"] + tool("get", id=first["id"], offset=first["nextOffset"])["content"] == text
    for port in ("80", "81"):
        tool("write", content=port, key="port")
    value = tool("get", key="port")
    assert (value["current"]["content"], [old["content"] for old in value["history"]]) == ("81", ["81", "80"])
    turns = [memory.observe("chat", "user", word) for word in ("one", "two", "three")]
    answer = tool("get", id=turns[1].id[:8])
    assert [turn["text"] for turn in (*answer["before"], answer["turn"], *answer["after"])] == ["one", "two", "three"]


def test_a_user_confirmation_must_cite_what_the_user_wrote(memory, tool):
    said = memory.observe("chat", "user", "Yes, we always deploy on Tuesdays.")
    reply = memory.observe("chat", "assistant", "I believe that Fridays are fine too.")
    verify = {"id": memory.add("Deploy on Tuesdays").id, "status": "verified", "method": "user-confirmation"}
    for invented in (
        {},
        {"quote": "Nobody ever said this"},
        {"quote": "Fridays are fine too"},
        {"quote": "e"},
        {"turnId": reply.id},
        {"turnId": "00000000"},
        {"evidence": [{"kind": "session-event", "sessionId": "chat", "foundIn": "user"}]},
    ):
        with pytest.raises(InvalidInput):
            tool("transition", **verify, **invented)
    record = tool("transition", **verify, quote="always deploy on Tuesdays")
    assert (record["status"], record["evidence"][0]["turnId"]) == ("verified", said.id)


def test_a_source_check_verifies_only_with_text_that_is_in_the_file(memory, tool, project):
    (project / "config.py").write_text("TIMEOUT_SECONDS = 45\n")
    (project.parent / "outside.py").write_text("TIMEOUT_SECONDS = 45\n")
    verify = {"id": memory.add("The timeout is 45 s").id, "status": "verified", "method": "source-check"}
    for unsupported in (
        {"quote": "TIMEOUT_SECONDS = 60", "path": "config.py"},
        {"quote": "TIMEOUT_SECONDS = 45", "path": "../outside.py"},
        {"evidence": [{"kind": "external-uri", "uri": "https://example.com/docs"}]},
    ):
        answer = tool("transition", **verify, **unsupported)
        assert answer["status"] == "candidate"
        assert "not verified" in answer["warnings"][0]
    assert tool("transition", **verify, quote="TIMEOUT_SECONDS = 45", path="config.py")["status"] == "verified"


def test_tools_cannot_speak_for_the_person(memory, tool):
    record = memory.add("claim")
    with pytest.raises(InvalidInput, match="method"):
        tool("transition", id=record.id, status="verified", method="user-direct")
    with pytest.raises(InvalidInput, match="method"):
        tool("transition", id=record.id, status="verified")
    assert tool("write", content="other", authoredBy={"kind": "user"})["authoredBy"] == {"kind": "agent", "id": "dsh"}


def test_tools_cannot_get_round_a_verification(memory, tool):
    record = memory.transition(memory.add("Holds a week", kind="entity", subject="Table").id, "verified")
    with pytest.raises(InvalidInput, match="candidates only"):
        tool("write", id=record.id, content="Holds a day")
    assert tool("write", kind="entity", subject="Table", content="Holds a day")["conflictsWith"] == [record.id]
    tool("transition", id=record.id, status="disputed")
    assert tool("write", content="Holds an hour", supersedes=[record.id])["status"] == "disputed"
    assert memory.get(record.id).content == "Holds a week"


def test_an_agent_takes_a_run_to_completed(memory, tool):
    assert tool("reflect", action="status") == {"run": None}
    memory.add("The checkout test is flaky when the clock runs")
    started = tool("reflect", action="start")
    assert started["themes"][0]["size"] == 1
    run = {"runId": started["run"]["id"]}
    (question,) = tool("reflect", action="prepare", questions=["Why is the test flaky?"], **run)["questions"]
    insight = {"questionId": question["id"], "title": "Time", "content": "Freeze it", "importance": 6}
    done = tool(
        "reflect", action="commit", insights=[insight | {"sourceMemoryIds": question["retrievedMemoryIds"]}], **run
    )
    assert (done["run"]["status"], done["insights"][0]["kind"]) == ("completed", "insight")


def test_a_subagent_may_not_reflect(memory):
    with pytest.raises(InvalidInput, match="main agent"):
        registry.call_tool(call_of(memory), "expmem_reflect", {"action": "start"}, subagent=True)


@pytest.mark.parametrize("name", [tool["name"] for tool in registry.definitions()])
@pytest.mark.parametrize("value", [None, 7, "", "\0", "\ud800", [None], {"a": []}, -1e300])
def test_any_argument_gives_an_answer_or_a_clear_error(memory, name, value):
    record = memory.add("text")
    (definition,) = (tool for tool in registry.definitions() if tool["name"] == name)
    valid = {"content": "x", "id": record.id, "status": "disputed", "action": "status", "query": "x"}
    for field in definition["inputSchema"].get("properties", ()):
        try:
            answer = registry.call_tool(call_of(memory), name, valid | {field: value})
        except ExpmemError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert json.dumps(answer, ensure_ascii=False).encode()


def test_a_search_passes_over_the_blank_fields_that_models_fill_in(memory, tool):
    memory.add("walrus")
    assert len(tool("search", query="walrus", cursor="", since="", until="", workspace="", tier="")["hits"]) == 1
    assert tool("search", query="walrus", kinds=[])["warnings"][0] == "kinds: an empty list matches nothing"


def test_an_edit_does_not_pretend_to_make_a_record_global(tool):
    record = tool("write", content="Use pnpm")
    with pytest.raises(InvalidInput, match="cannot make a record global"):
        tool("write", id=record["id"], content="Use pnpm 10", **{"global": True})
