import json
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import call_of, run_cli

from expmem import InvalidInput, Memory
from expmem.tools import registry

PORT, OTHER_PORT = "The staging database listens on port 5432.", "The staging database listens on port 5433."


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def project_of(memory):
    (Path.cwd() / ".expmem" / "archive").mkdir(parents=True, exist_ok=True)
    return memory.scoped(library="project")


def edit_by_hand(record, **fields):
    path = Path(record.path)
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | fields), encoding="utf-8")


def key_against_verified(memory):
    memory.transition(memory.add("eu-west", key="region").id, "verified")
    memory.add("us-east", key="region")


def key_twice_by_hand(memory):
    memory.add("eu-west", key="region")
    edit_by_hand(memory.add("us-east"), key="region")


def declared_conflict(memory):
    memory.transition(memory.add(PORT).id, "disputed", conflicts_with=[memory.add(OTHER_PORT).id])


def conflict_declared_by_both(memory):
    one, other = memory.add(PORT), memory.add(OTHER_PORT)
    memory.transition(one.id, "verified")
    memory.transition(one.id, "disputed", conflicts_with=[other.id])
    memory.transition(other.id, "disputed", conflicts_with=[one.id])


def lone_dispute(memory):
    memory.transition(memory.add(PORT).id, "disputed")


def two_values(memory):
    memory.add_many([{"content": PORT}, {"content": OTHER_PORT}])


def verified_against_newer(memory):
    memory.transition(memory.add(PORT).id, "verified")
    memory.add(OTHER_PORT)


def global_against_local(memory):
    with Memory(memory.home) as everywhere:
        everywhere.add(PORT)
    memory.add(OTHER_PORT)


def project_against_personal(memory):
    project_of(memory).add(PORT, key="port")
    memory.add(OTHER_PORT, key="port")


def said_twice(memory):
    memory.add_many([{"content": "提交代码之前要先运行单元测试"}, {"content": "提交代码之前，请先运行单元测试。"}])


def file_changed(memory):
    Path("db.py").write_text("PORT = 5432")
    memory.add(PORT, paths=["db.py"])
    Path("db.py").write_text("PORT = 5433")


def file_gone(memory):
    file_changed(memory)
    Path("db.py").unlink()


def long_unused(memory):
    memory.add(PORT, importance=8, created_at=days_ago(90))


SITUATIONS = [
    (key_against_verified, "conflict", ["verify", "verify"]),
    (key_twice_by_hand, "conflict", ["resolve", "resolve"]),
    (declared_conflict, "conflict", ["resolve", "resolve", "keep"]),
    (conflict_declared_by_both, "conflict", ["verify", "verify", "keep"]),
    (lone_dispute, "conflict", ["resolve", "verify", "forget"]),
    (two_values, "disagreement", ["resolve", "resolve", "keep"]),
    (verified_against_newer, "disagreement", ["verify", "verify", "keep"]),
    (global_against_local, "disagreement", ["keep", "resolve", "resolve"]),
    (project_against_personal, "disagreement", ["keep", "forget", "forget"]),
    (said_twice, "duplicate", ["resolve", "resolve", "keep"]),
    (file_changed, "stale", ["confirm", "forget"]),
    (file_gone, "stale", ["confirm", "forget"]),
    (long_unused, "fading", ["confirm", "pin", "cool"]),
]


def run_command(command):
    program, *arguments = shlex.split(command)
    ran = run_cli(*arguments, stdin="y\n")
    assert (program, ran.code) == ("expmem", 0), ran.err


@pytest.mark.parametrize(
    ("arrange", "type_", "actions", "chosen"),
    [(*situation, chosen) for situation in SITUATIONS for chosen in range(len(situation[2]))],
)
def test_every_command_that_an_item_offers_settles_it(memory, arrange, type_, actions, chosen):
    arrange(memory)
    (item,) = run_cli("review", "--json").json["items"]
    assert (item["type"], [choice["action"] for choice in item["choices"]]) == (type_, actions)
    assert item["command"] == item["choices"][0]["command"]
    run_command(item["choices"][chosen]["command"])
    assert run_cli("review", "--json").json["items"] == []


def test_a_command_reaches_the_store_library_and_workspace_that_were_reviewed(tmp_path):
    home, folder = tmp_path / "my store", tmp_path / "it's $HOME"
    folder.mkdir()
    (folder / "db.py").write_text("1")
    with Memory(home, folder, library="work") as memory:
        record = memory.add(PORT, paths=["db.py"])
        (folder / "db.py").write_text("2")
        run_command(memory.upkeep.review().items[0].choices[0].command)
        after = memory.get(record.id)
    assert (after.stale, [anchor.path for anchor in after.anchors]) == ([], ["db.py"])


def test_a_command_spells_out_ids_that_start_alike(memory, home):
    (home / "archive").mkdir(parents=True)
    for number, text in enumerate((PORT, OTHER_PORT)):
        (home / "archive" / f"{number}.json").write_text(json.dumps({"id": f"database-{number}", "content": text}))
    run_command(run_cli("review", "--json").json["items"][0]["command"])
    assert len(run_cli("list", "--status", "superseded", "--json").json["records"]) == 1


def test_the_first_choice_keeps_the_newer_value_unless_the_older_is_verified(memory):
    old, new = memory.add(PORT), memory.add(OTHER_PORT)
    assert memory.upkeep.review().items[0].choices[0].id == new.id
    memory.transition(old.id, "verified")
    memory.update(new.id, importance=6)
    assert memory.upkeep.review().items[0].choices[0].id == old.id


def test_a_review_changes_no_record_and_no_heat(memory, home):
    for arrange in (two_values, said_twice, key_against_verified):
        arrange(memory)
    before = {path: path.read_bytes() for path in (home / "archive").rglob("*.json")}
    assert len(memory.upkeep.review().items) == 3
    assert {path: path.read_bytes() for path in (home / "archive").rglob("*.json")} == before
    assert {memory.upkeep.heat(record.id) for record in memory.list()} == {0}


def test_a_kept_pair_stays_out_without_the_cache_and_returns_when_a_text_changes(memory, home, tmp_path):
    one, other = memory.add(PORT), memory.add(OTHER_PORT)
    memory.upkeep.keep(one.short_id, other.short_id)
    assert {record.status for record in memory.list()} == {"candidate"}
    memory.close()
    for name in ("cache", "local"):
        (home / name).rename(tmp_path / name)
    assert run_cli("review", "--json").json["items"] == []
    run_cli("edit", other.id, "The staging database listens on port 6000.")
    assert run_cli("review", "--json").json["totals"]["disagreement"] == 1


def test_keeping_both_restores_a_verification_and_spares_the_projects_files(memory):
    conflict_declared_by_both(memory)
    memory.upkeep.keep(*(record.id for record in memory.list()))
    assert {record.content: record.status for record in memory.list()} == {PORT: "verified", OTHER_PORT: "candidate"}
    shared = project_of(memory).add("Deploy on Friday.")
    before = Path(shared.path).read_bytes()
    memory.upkeep.keep(shared.id, memory.add("Never deploy on Friday.").id)
    assert Path(shared.path).read_bytes() == before


def test_two_values_of_one_key_cannot_both_be_kept(memory):
    key_against_verified(memory)
    with pytest.raises(InvalidInput, match="has one value"):
        memory.upkeep.keep(*(record.id for record in memory.list()))


@pytest.mark.parametrize("field", ["key", "subject", "scope"])
def test_records_named_apart_are_no_pair(memory, field):
    memory.add_many([{"content": PORT, field: "a"}, {"content": OTHER_PORT, field: "b"}])
    assert memory.upkeep.review().items == []


def test_superseded_and_expired_records_need_no_decision(memory, clock):
    memory.add(OTHER_PORT, supersedes=[memory.add(PORT, importance=9).id])
    memory.add("The staging database listens on port 6000.", ttl_days=1, importance=9)
    clock.advance(days=100)
    assert memory.upkeep.review().items == []


def test_other_workspaces_are_reviewed_only_on_request_and_never_paired_with_this_one(memory, tmp_path):
    memory.add(PORT)
    two_values(memory.scoped(workspace=tmp_path))
    assert memory.upkeep.review().items == []
    (item,) = run_cli("review", "--all-workspaces", "--json").json["items"]
    assert memory.upkeep.review(workspace=tmp_path).health["records"] == 2
    run_command(item["command"])
    assert memory.list()[0].status == "candidate"
    assert run_cli("review", "--all-workspaces", "--json").json["items"] == []


def test_ten_alike_records_are_nine_decisions(memory):
    memory.add_many({"content": f"The staging database listens on port {port}."} for port in range(10))
    review = memory.upkeep.review(limit=4)
    assert (review.totals["disagreement"], len(review.items)) == (9, 4)


def test_a_changed_line_ending_is_not_stale(memory):
    Path("db.py").write_bytes(b"a\nb\n")
    memory.add(PORT, paths=["db.py"])
    Path("db.py").write_bytes(b"a\r\nb\r\n")
    assert memory.upkeep.review().items == []


def test_only_valuable_unpinned_unused_records_fade(memory, clock):
    fading = memory.add("alpha", importance=7)
    verified = memory.transition(memory.add("bravo", importance=2).id, "verified")
    memory.add_many([{"content": "charlie", "importance": 6}, {"content": "delta", "importance": 9, "pinned": True}])
    used = memory.add("echo", importance=9)
    clock.advance(days=59)
    assert memory.upkeep.review().items == []
    memory.get(used.id)
    clock.advance(days=2)
    assert [item.records[0].id for item in memory.upkeep.review().items] == [fading.id, verified.id]


def test_health_counts_ages_writers_and_expiry(memory, clock):
    memory.add("alpha", created_at=days_ago(400), pinned=True, ttl_days=1)
    memory.add("bravo", kind="habit", created_at=days_ago(10), ttl_days=1)
    registry.call_tool(call_of(memory), "expmem_write", {"content": "charlie", "ttlDays": 5}, host="codex")
    memory.observe("s", "user", "hello")
    clock.advance(days=2)
    health = memory.upkeep.review(types=()).health
    assert health.pop("oldest") < health.pop("newest")
    assert health == {
        "state": "ok",
        "records": 3,
        "libraries": {"default": 3},
        "kinds": {"experience": 2, "habit": 1},
        "statuses": {"candidate": 3},
        "writers": {"user": 2, "codex": 1},
        "ages": {"week": 1, "month": 1, "year": 0, "older": 1},
        "pinned": 1,
        "expired": 1,
        "expiring": 1,
        "conversations": 1,
        "turns": 1,
        "openRun": None,
    }


def test_a_broken_file_shows_in_the_state_and_spoils_no_item(memory, home):
    two_values(memory)
    (home / "archive" / "broken.json").write_text("{")
    review = run_cli("review", "--json").json
    assert (review["health"]["state"], len(review["items"])) == ("needs attention", 1)
    assert "broken.json" in review["warnings"][0]


def test_an_empty_store_needs_no_decision():
    assert "Nothing needs a decision." in run_cli("review").out


def test_a_review_prints_no_escape_code_and_no_credential(memory):
    secrets = [f"ghp_{letter * 4}1234567890abcdefghijKLMNOPQRSTuv" for letter in "xy"]
    for number, secret in enumerate(secrets):
        edit_by_hand(memory.add(str(number)), title="Deploy", content=f"\x1b[2J The deploy bot signs in with {secret}")
    ran = run_cli("review")
    assert "--supersedes" in ran.out
    assert not any(text in ran.out + ran.err for text in ("\x1b", "1234567890"))


@pytest.mark.parametrize(("flag", "value"), [("--type", "dupes"), ("--limit", "-1")])
def test_a_bad_flag_is_named(flag, value):
    ran = run_cli("review", flag, value)
    assert ran.code == 1
    assert flag.strip("-") in ran.err


def test_the_tools_answer_is_bounded_and_has_room_for_each_type(memory):
    memory.add_many({"content": f"{'数据库迁移之前需要备份' * 200} {number}"} for number in range(40))
    long_unused(memory)
    answer = registry.call_tool(call_of(memory), "expmem_review", {})
    assert answer["totals"]["disagreement"] == 39
    assert {item["type"] for item in answer["items"]} == {"disagreement", "fading"}
    assert len(json.dumps(answer, ensure_ascii=False).encode()) < 8_000
    assert registry.call_tool(call_of(memory), "expmem_review", {"types": []})["items"] == []


def test_one_text_under_two_titles_is_listed_with_both_titles(memory):
    titles = {"Grafana login", "Snowflake login"}
    for title in titles:
        memory.add("Ask the platform team for access in the support channel.", title=title)
    (item,) = registry.call_tool(call_of(memory), "expmem_review", {})["items"]
    assert item["reason"] == "they have the same words, under different titles"
    assert {record["title"] for record in item["records"]} == titles
