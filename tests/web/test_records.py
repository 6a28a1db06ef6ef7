"""The page's calls on records: search, reading, and each change."""

import json
from pathlib import Path

from support import call_of, files_holding

from expmem.web.page import listing


def texts(answer):
    return [item["text"] or item["title"] for item in answer["items"]]


def test_the_list_is_paged_newest_first_across_libraries(server, memory, project, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 2)
    memory.libraries.init()
    for day in range(1, 6):
        memory.scoped(library="project" if day % 2 else None).add(f"Day {day}", created_at=f"2026-01-0{day}")
    memory.update(memory.list()[-1].id, importance=9)
    pages = [server.page("search", workspace=project, page=page) for page in range(3)]
    assert [texts(page) for page in pages] == [["Day 5", "Day 4"], ["Day 3", "Day 2"], ["Day 1"]]
    assert pages[2]["items"][0]["at"].startswith("2026-01-01")  # the date by which they are ordered
    assert [(page["total"], page["more"]) for page in pages] == [(5, True), (5, True), (5, False)]


def test_a_search_covers_both_tiers_of_one_workspace_and_can_be_narrowed(server, memory, project, tmp_path):
    memory.add("The lighthouse is blue.", kind="note", tags=["paint"])
    memory.observe("s", "user", "Who keeps the lighthouse?")
    memory.observe("s", "assistant", "OK")
    memory.scoped(workspace=tmp_path / "other").add("Another project's lighthouse.")

    def kinds(**filters):
        return sorted(item["kind"] for item in server.page("search", query="lighthouse", **filters)["items"])

    assert kinds(workspace=project) == ["note", "turn"]
    assert kinds() == ["experience", "note", "turn"]
    assert kinds(kinds=["note"]) == kinds(tags=["paint"]) == ["note"]
    assert kinds(statuses=["verified"]) == []
    assert {"relevance", "importance", "recency"} <= set(server.page("search", query="blue")["items"][0]["factors"])


def test_half_a_word_is_completed_and_a_whole_one_is_not(server, memory, project, tmp_path):
    memory.add("Paint the lighthouse.", title="Upkeep")
    memory.add("The catalogue lists a cat.")
    memory.observe("s", "user", "Where is the harbour?")
    memory.scoped(workspace=tmp_path / "other").add("A secretive plan.")
    asked = ["paint Lig", "harb", "cat", "lig ", "secr"]
    answers = [server.page("search", query=query, workspace=project) for query in asked]
    assert [answer["query"] for answer in answers] == ["paint Lighthouse", "harbour", "cat", "lig ", "secr"]
    assert texts(answers[1]) == ["Where is the harbour?"]


def test_looking_at_a_record_changes_nothing(server, memory):
    record = memory.add("The port is 80.")
    before = Path(record.path).read_bytes()
    server.page("record", id=record.id)
    assert (Path(record.path).read_bytes(), memory.upkeep.heat(record.id)) == (before, 0)


def test_an_edit_keeps_the_earlier_text_as_a_difference(server, memory):
    record = memory.add("The port is 80.")
    server.page("edit", **server.seen(record), fields={"content": "The port is 81."})
    (change,) = server.page("record", id=record.id)["changes"]
    assert [span for span in change["content"] if span[0] != "same"] == [["del", "80"], ["ins", "81"]]


def test_no_action_falls_on_a_text_that_the_person_has_not_seen(server, memory):
    record = memory.add("The port is 80.")
    seen = server.seen(record)
    file = Path(record.path)
    by_hand = json.dumps(json.loads(file.read_text("utf-8")) | {"content": "The port is 99."})
    file.write_text(by_hand)
    actions = {
        "edit": {"fields": {"content": "Mine."}},
        "transition": {"status": "verified"},
        "confirm": {},
        "forget": {},
        "move": {"to": "scratch"},
        "settle": {"action": "verify"},
    }
    assert {server.attempt(name, **seen, **fields).status for name, fields in actions.items()} == {409}
    assert file.read_text() == by_hand


def test_verify_dispute_pin_move_and_forget(server, memory, home):
    record = memory.add("The lighthouse is blue.")
    server.page("transition", **server.seen(record), status="verified")
    assert memory.get(record.id).verification.method == "user-direct"
    server.page("transition", **server.seen(record), status="disputed", note="It was repainted.")
    server.page("edit", **server.seen(record), fields={"pinned": True})
    server.page("create-library", name="work")
    server.page("move", **server.seen(record), to="work")
    moved = server.page("record", id=record.id)["record"]
    assert [moved[name] for name in ("status", "pinned", "library")] == ["disputed", True, "work"]
    server.page("forget", **server.seen(record))
    assert server.attempt("record", id=record.id).status == 404
    assert files_holding(home, "lighthouse") == []


def test_anchors_are_checked_in_the_records_own_workspace(server, memory, project):
    (project / "export.py").write_text("a")
    record = memory.add("The export rounds.", paths=["export.py"])
    (project / "export.py").write_text("b")
    assert server.page("record", id=record.id)["record"]["stale"] == ["export.py"]
    server.page("confirm", **server.seen(record))
    assert memory.get(record.id).stale == []


def test_every_choice_of_the_review_settles_its_item(server, memory, project):
    def settle(type_, action):
        server.page("attention", workspace=project)  # which waits for the comparison
        item = next(item for item in server.page("review", workspace=project)["items"] if item["type"] == type_)
        versions = {record["id"]: record["version"] for record in item["records"]}
        choice = next(choice for choice in item["choices"] if choice["action"] == action)
        seen = {"version": versions[choice["id"]], "otherVersion": versions.get(choice["other"])}
        del choice["drops"]
        server.page("settle", workspace=project, **choice, **seen)

    verified = memory.transition(memory.add("Tuesday", key="day").id, "verified")
    memory.add("Thursday", key="day")
    for start in ("Run", "Always run"):
        memory.add(f"{start} the station tests with pytest before every commit to the main branch.")
    for old in ("Anchors rust.", "Gulls steal chips.", "Fog delays ferries."):
        memory.add(old, importance=9, created_at="2020-01-01")
    for doubted in ("Whales sing.", "Crabs fly."):
        memory.transition(memory.add(doubted, importance=1).id, "disputed")
    assert server.page("attention", workspace=project) == {"count": 7, "complete": True}
    for type_, actions in {
        "conflict": "verify resolve forget",
        "duplicate": "keep",
        "fading": "confirm pin cool",
    }.items():
        for action in actions.split():
            settle(type_, action)
    assert server.page("attention", workspace=project)["count"] == 0
    assert memory.lookup("day").current.id == verified.id


def test_health_names_a_broken_file(server, memory):
    Path(memory.add("Sound.").path).with_name("broken.json").write_text("{")
    call_of(memory).library.archive.refresh(scan=True)
    health = server.page("health")
    assert health["records"] == 1 and "broken.json" in health["problems"][0]["path"]
