"""The page's calls on the review: its queue, the comparison, and undoing."""

from datetime import timedelta

import pytest
from support import Clock, open_memory

from expmem.web.page import review

RULE = "the station tests with pytest before every commit to the main branch."


def items(server, **where):
    server.page("attention", **where)  # which waits for the comparison
    return server.page("review", **where)["items"]


def settle(server, item, action):
    versions = {record["id"]: record["version"] for record in item["records"]}
    choice = next(choice for choice in item["choices"] if choice["action"] == action)
    seen = {"version": versions[choice["id"]], "otherVersion": versions.get(choice["other"])}
    return server.page("settle", action=action, id=choice["id"], other=choice["other"], **seen, **item["place"])


@pytest.fixture
def undecided(memory, home, project):
    memory.transition(memory.add("Tuesday", key="day").id, "verified")
    memory.add("Thursday", key="day")
    memory.add(f"Run {RULE}")
    memory.add(f"Always run {RULE}")
    memory.add("Anchors rust.", importance=9, created_at="2020-01-01")
    (clock := Clock()).now -= timedelta(days=3)
    with open_memory(home, workspace=project, clock=clock) as earlier:
        earlier.add("The ferry is in dock.", ttl_days=1)


def test_each_choice_settles_its_item_and_undoing_brings_it_back(server, undecided, project):
    def waiting():
        return [(one["type"], [(r["id"], r["status"], r.get("pinned")) for r in one["records"]]) for one in queue()]

    def queue():
        return items(server, workspace=project)

    before = waiting()
    ways = {"conflict": "verify", "duplicate": "resolve keep", "fading": "confirm pin cool", "expired": "renew"}
    assert [type_ for type_, _ in before] == list(ways)
    for at, actions in enumerate(ways.values()):
        for action in actions.split():
            token = settle(server, queue()[at], action)["undo"]
            assert waiting() == before[:at] + before[at + 1 :], action
            server.page("undo", undo=token)
            assert waiting() == before, action


def test_an_undo_leaves_a_later_edit_alone(server, memory):
    record = memory.transition(memory.add("Whales sing.").id, "disputed")
    token = settle(server, items(server)[0], "resolve")["undo"]
    memory.update(record.id, "Whales hum.")
    assert [server.attempt("undo", undo=one).status for one in (token, "unknown")] == [409, 404]
    assert memory.get(record.id).content == "Whales hum."


def test_expired_records_are_reviewed_only_on_request(memory, undecided):
    assert "expired" not in memory.upkeep.review().totals
    (item,) = memory.upkeep.review(types=["expired"]).items
    assert item.records[0].content == "The ferry is in dock." and "--ttl-days 0" in item.choices[0].command


@pytest.mark.parametrize(("most", "unasked"), [(2, 1), (1, 0)])
def test_a_large_store_is_compared_only_on_request(server, memory, monkeypatch, most, unasked):
    monkeypatch.setattr(review, "_COMPARED_UNASKED", most)
    memory.add(f"Run {RULE}")
    memory.add(f"Always run {RULE}")
    assert server.page("attention") == {"count": unasked, "complete": bool(unasked)}
    assert server.page("review")["comparison"]["state"] == ("done" if unasked else "none")
    server.page("compare")
    while server.page("comparison")["state"] == "running":
        pass
    (item,) = server.page("review")["items"]
    settle(server, item, "keep")
    assert server.page("review")["items"] == []


def test_a_projects_record_and_a_global_one_are_settled_from_all_workspaces(server, memory, home):
    with open_memory(home) as anywhere:
        anywhere.add(f"Run {RULE}")
    memory.libraries.init()
    memory.scoped(library="project").add(f"Always run {RULE}")
    (item,) = items(server)
    assert {record["library"] for record in item["records"]} == {"default", "project"}
    settle(server, item, "keep")
    assert items(server) == []
