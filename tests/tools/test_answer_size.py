"""No answer is long enough for a host to cut it, and paging reaches everything."""

import json

import pytest

LETTERS = pytest.mark.parametrize("letter", ["x", "缓", "🚀", '"', "\x01"], ids=ascii)


@pytest.fixture
def ask(tool):
    def checked(name, **arguments):
        answer = tool(name, **arguments)
        # As a host has it that shows the model the whole MCP result, in which the answer is one string.
        assert len(json.dumps(json.dumps(answer, ensure_ascii=False), ensure_ascii=False).encode()) < 39_000
        return answer

    return checked


def read_all(ask, part, **arguments):
    pages = [ask("get", **arguments)]
    while offset := (pages[-1].get("turn") or pages[-1].get("current") or pages[-1]).get("nextOffset"):
        pages.append(ask("get", offset=offset, **arguments))
    return "".join(map(part, pages))


@LETTERS
def test_a_search_pages_through_long_records(memory, ask, letter):
    long = letter * 900
    added = memory.add_many(
        {"content": f"walrus {n} {long}", "title": f"a{long}", "scope": f"a{long}"} for n in range(22)
    )
    pages = [ask("search", query="walrus", limit=20)]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(ask("search", query="walrus", limit=20, cursor=cursor))
    assert sorted(hit["id"] for page in pages for hit in page["hits"]) == sorted(record.id for record in added)


@LETTERS
def test_a_long_text_is_read_whole_by_id_by_key_and_as_a_turn(memory, ask, letter):
    text = f"a{letter * 30_000}z"
    record = memory.add(text, key="long")
    turn = [memory.observe("talk", "user", f"{n}{text[:15_000]}z") for n in range(7)][3]
    assert read_all(ask, lambda page: page["content"], id=record.id) == text
    assert read_all(ask, lambda page: page["current"]["content"], key="long") == text
    assert read_all(ask, lambda page: page["turn"]["text"], id=turn.id) == turn.text


@LETTERS
def test_other_long_fields_are_shortened_and_can_be_read_by_name(ask, letter):
    tags, why = [f"{n}{letter * 300}z" for n in range(200)], f"a{letter * 60_000}z"
    record = ask("write", content="walrus", tags=tags, evidenceText=why)
    assert {"tags", "evidenceText"} <= set(record["shortened"])
    assert ask("get", id=record["id"])["content"] == "walrus"
    assert [hit["id"] for hit in ask("search", query="walrus")["hits"]] == [record["id"]]
    assert read_all(ask, lambda page: page["text"], id=record["id"], field="evidenceText") == why
    assert json.loads(read_all(ask, lambda page: page["text"], id=record["id"], field="tags")) == tags
    assert ask("transition", id=record["id"], status="disputed", evidenceText=why)["status"] == "disputed"


@LETTERS
def test_a_reflection_over_long_records(memory, ask, letter):
    memory.add_many({"content": f"walrus {n} {letter * 900}", "title": f"{n}{letter * 200}"} for n in range(12))
    ask("reflect", action="start")
    questions = ask("reflect", action="prepare", questions=["walrus?", "a walrus?", "the walrus?"])["questions"]
    large = {"content": f"a{letter * 5_000}", "tags": [f"{n}{letter * 300}" for n in range(100)]}
    insights = [{"questionId": one["id"], "sourceMemoryIds": [one["hits"][0]["id"]], **large} for one in questions]
    assert len(ask("reflect", action="commit", insights=insights)["insights"]) == 3
    assert ask("review")["health"]
