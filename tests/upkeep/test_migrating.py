"""One test behind every row of docs/migrating.md. A row is named by its first cell."""

import io
import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import CHECKOUT, SAMPLES, call_of, files_holding, git, git_repo, open_memory, run_cli

from expmem import ExpmemError, Memory
from expmem.hosts.dsh.bridge import Bridge
from expmem.hosts.dsh.log_reader import DshReader
from expmem.tools import registry

PAGE = (CHECKOUT / "docs" / "migrating.md").read_text(encoding="utf-8")
CLAIM, QUESTION = "The staging database listens on port 6543.", "Which port does the staging database listen on?"

# These need Node, a real host or a server, and are tested where those are at hand.
TESTED = {
    "The service for other plugins": "real_hosts/test_dsh.py::test_another_plugin_saves_searches_and_asks_for_health",
    "The Memory tab": "hosts/dsh/test_plugin.py::test_the_tab_reads_what_the_tools_really_answer",
    "The engine on a local port": "web/test_programs.py::test_windows_share_the_server_and_each_keeps_its_workspace",
    "The admin page": "web/test_records.py::test_verify_dispute_pin_move_and_forget",
    "Condensing every five turns": (
        "cognition/reflection/test_auto_reflection.py::test_a_pending_run_is_completed_with_a_candidate_that_cites_what_the_model_chose"
    ),
}


def rows(*names):
    def note(test):
        TESTED.update(dict.fromkeys(names, f"upkeep/test_migrating.py::{test.__name__}"))
        return test

    return note


def test_every_row_has_a_test_and_every_test_a_row():
    cells = [line.split(" | ")[0][2:].replace("`", "") for line in PAGE.splitlines() if line.startswith("| ")]
    assert sorted(cell for cell in cells if cell != "There") == sorted(TESTED)
    for file, name in (test.split("::") for test in TESTED.values()):
        assert f"def {name}(" in (CHECKOUT / "tests" / file).read_text(encoding="utf-8")


def test_every_command_and_flag_on_the_page_exists():
    for command in set(re.findall(r"`expmem ([^`]+)`", PAGE)):
        words = command.split()
        ran = run_cli(*words[: 2 if words[0] == "library" else 1], "--help")
        assert ran.code == 0, command
        assert all(word in ran.out for word in words if word.startswith("--")), command


def tool(name, session="chat", **arguments):
    """Each call opens the store afresh, and so sees the settings as they are now."""
    with opened() as memory:
        return registry.call_tool(call_of(memory.scoped(session_id=session)), f"expmem_{name}", arguments, "dsh")


def opened():
    return open_memory(workspace=Path.cwd(), watch=False)


def context(prompt, session, **more):
    with opened() as memory:
        return memory.context(prompt, session, **more)


def found(query="", **arguments):
    return [hit["text"] for hit in tool("search", query=query, **arguments)["hits"]]


def cli(*arguments):
    return run_cli(*arguments, "--json").json


def configure(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)


def ask_bridge(home, method, **params):
    answers = io.BytesIO()
    Bridge(home).serve([json.dumps({"id": 1, "method": method, "params": params}).encode()], answers)
    return json.loads(answers.getvalue())["result"]


@rows("Its store")
def test_the_old_store_is_imported_with_its_ids(scratch_homes):
    old = shutil.copytree(SAMPLES / "dsh-expmem-store", scratch_homes / ".dsh" / "expmem")
    cli("import", "dsh-expmem")
    habit = json.loads(min((old / "archive" / "habit").glob("*.json")).read_text(encoding="utf-8"))
    assert cli("show", habit["id"])["content"] == habit["content"]
    assert "forgotten" in run_cli("show", min((old / "archive" / "tombstones").glob("*.json")).stem).err


@rows("expmem_search", "flymemory_recall")
def test_a_search_covers_this_workspace_unless_told_otherwise(tmp_path):
    tool("write", content=CLAIM)
    cli("add", "The staging database is elsewhere.", "--workspace", tmp_path)
    assert found("staging database", kinds=["experience"], statuses=["candidate"], limit=5) == [CLAIM]
    assert len(found("staging database", workspace="*")) == 2


@rows("expmem_write")
def test_an_edit_by_id_keeps_the_earlier_text():
    record = tool("write", kind="habit", title="Tabs", content="Use tabs.", authoredBy={"kind": "agent"}, importance=7)
    tool("write", kind="habit", title="Tabs", content="Use spaces.", id=record["id"])
    whole = tool("get", id=record["id"])
    assert (whole["content"], whole["history"][0]["content"]) == ("Use spaces.", "Use tabs.")


@rows("expmem_transition")
def test_a_verification_needs_evidence_that_is_found():
    Path("db.py").write_text("STAGING_PORT = 6543\n")
    asked = {"kind": "experience", "id": tool("write", content=CLAIM)["id"], "status": "verified", "path": "db.py"}
    assert tool("transition", **asked, method="source-check", quote="STAGING_PORT = 1111")["status"] == "candidate"
    assert tool("transition", **asked, method="source-check", quote="STAGING_PORT = 6543")["status"] == "verified"


@rows("expmem_forget", "flymemory_forget")
def test_the_tool_forgets_candidates_and_the_command_anything(home):
    candidate, verified = tool("write", content="zebrafish")["id"], tool("write", content=CLAIM)["id"]
    assert found("zebrafish")
    assert tool("forget", kind="experience", id=candidate, reasonCode="privacy")["forgotten"]
    assert files_holding(home, "zebrafish") == []
    cli("verify", verified)
    with pytest.raises(ExpmemError, match="only the user"):
        tool("forget", id=verified)
    assert cli("forget", verified, "--yes")["forgotten"]


@rows("expmem_reflect", "maxPromotionsPerCycle")
def test_a_run_is_prepared_and_committed_as_before(home):
    configure(home, "[reflection]\nmax_insights = 1")
    source = tool("write", content=CLAIM)["id"]
    run = tool("reflect", action="start")["run"]["id"]
    with pytest.raises(ExpmemError, match="1 to 1"):
        tool("reflect", action="prepare", runId=run, questions=[QUESTION, "And why?"])
    (question,) = tool("reflect", action="prepare", runId=run, questions=[QUESTION])["questions"]
    insight = {"questionId": question["id"], "title": "Ports", "content": "Odd ports.", "sourceMemoryIds": [source]}
    done = tool("reflect", action="commit", runId=run, insights=[insight | {"importance": 6}])
    assert (done["run"]["status"], done["insights"][0]["content"]) == ("completed", "Odd ports.")


@rows("DSH's session_search")
def test_a_turn_is_found_and_read_with_its_neighbours(memory):
    memory.observe("earlier", "user", "Hello there.")
    memory.observe("earlier", "assistant", CLAIM)
    hit = tool("search", query=QUESTION, tier="recall")["hits"][0]
    turn = tool("get", id=hit["id"])
    assert (turn["turn"]["text"], turn["before"][0]["text"]) == (CLAIM, "Hello there.")


@rows("dsh-expmem import", "rootDir")
def test_import_takes_the_old_flags(tmp_path, home):
    samples = SAMPLES / "markdown-memory"
    flags = ["--claude-dir", samples / "claude" / "projects", "--codex-dir", samples / "codex" / "memories"]
    flags += ["--root-dir", tmp_path, "--workspace", "."]
    planned = [report["created"] for report in cli("import", "all", *flags, "--dry-run")]
    assert cli("list", "--home", tmp_path)["records"] == []
    assert [report["created"] for report in cli("import", "all", *flags)] == planned
    assert len(cli("list", "--home", tmp_path)["records"]) == sum(planned) > 0
    assert not (home / "archive").exists()


@rows("dsh-expmem forget")
def test_forget_takes_the_old_flags():
    arguments = ["forget", "experience", tool("write", content=CLAIM)["id"], "--reason-code", "duplicate", "--yes"]
    assert not cli(*arguments, "--dry-run")["forgotten"]
    assert cli(*arguments)["tombstone"]["reasonCode"] == "duplicate"


@rows("promotionEnabled, warningRatio", "recoveryAfterCompaction")
@pytest.mark.parametrize(
    ("setting", "moment", "kind"),
    [
        ("notice = false", {"used_tokens": 75, "limit_tokens": 100}, "pressure"),
        ("ratio = 0.8", {"used_tokens": 75, "limit_tokens": 100}, "pressure"),
        ("recovery = false", {"compacted": True}, "recovery"),
    ],
)
def test_the_notices_have_their_settings(home, setting, moment, kind):
    assert f'kind="{kind}"' in context("hello", "one", **moment)
    configure(home, f"[pressure]\n{setting}")
    assert f'kind="{kind}"' not in context("hello", "two", **moment)


@rows("reflectionEnabled, reflectionThreshold")
@pytest.mark.parametrize(
    ("enabled", "importance", "opens"), [("true", 5, True), ("true", 6, False), ("false", 5, False)]
)
def test_importance_opens_a_run_as_set(home, enabled, importance, opens):
    configure(home, f"[reflection]\nenabled = {enabled}\nimportance = {importance}")
    tool("write", content=CLAIM)
    assert bool(tool("reflect", action="status")["run"]) == opens


@rows("recencyDecay")
def test_the_papers_ranking_lets_a_fresh_important_record_lead(memory, home):
    memory.add(CLAIM, importance=1, created_at=datetime.now(UTC) - timedelta(days=300))
    memory.add("The database has a backup.", importance=10)
    assert found(QUESTION)[0] == CLAIM
    configure(home, 'ranking = "paper"')
    assert found(QUESTION)[0] != CLAIM


@rows("maxEntryChars, maxPreviewChars, maxSearchResults", "flymemory_get_memory")
def test_a_hit_is_a_preview_and_get_reads_the_whole():
    text = CLAIM * 100
    record = tool("write", content=text)
    assert len(found(QUESTION, limit=20)[0]) <= 1_003
    assert tool("get", id=record["id"][:8])["content"] == cli("show", record["id"][:8])["content"] == text
    with pytest.raises(ExpmemError, match="limit"):
        found(QUESTION, limit=21)
    with pytest.raises(ExpmemError, match="1000000"):
        tool("write", content="x" * 1_000_001)


@rows("flymemory_remember")
def test_saving_says_what_it_did_and_never_merges_or_keeps_a_credential(home):
    texts = (CLAIM, CLAIM, CLAIM.replace("6543", "6544"))
    assert [tool("write", content=text)["outcome"] for text in texts] == ["created", "existing", "created"]
    secret = "ghp_" + "abcd1234567890abcdefghijKLMNOPQRSTuv"
    assert tool("write", content=f"The bot signs in with {secret}")["content"].startswith("The bot signs in with")
    assert files_holding(home, secret) == []


@rows("Its state key", "flymemory_state_lookup, flymemory_state_history")
def test_a_key_has_one_value_and_a_history():
    tool("write", content="eu-west", key="region")
    newer = cli("add", "us-east", "--key", "region")
    for value in (tool("get", key="region"), cli("lookup", "region")):
        assert value["current"]["content"] == "us-east"
        assert [record["content"] for record in value["history"]] == ["us-east", "eu-west"]
    cli("verify", newer["id"])
    assert tool("write", content="ap-south", key="region")["conflictsWith"] == [newer["id"]]


@rows("flymemory_recall_index")
def test_the_command_gives_a_row_for_each_hit():
    record = tool("write", content=CLAIM)
    _, row = run_cli("search", QUESTION).out.splitlines()
    assert row.startswith(record["id"][:8])
    assert row.endswith(CLAIM)


@rows("flymemory_auto, and the prompt hook")
def test_a_prompt_gets_what_is_relevant_and_makes_no_record(memory):
    memory.add(CLAIM)
    assert memory.context("Write a poem about autumn leaves.", "one") == ""
    assert CLAIM in memory.context(QUESTION, "one")
    memory.observe("one", "user", QUESTION)
    assert (found(), found(QUESTION, tier="recall")) == ([CLAIM], [QUESTION])


@rows("flymemory_supersede")
def test_a_superseded_record_is_hidden_and_kept():
    first = tool("write", content="The port is 1.")["id"]
    second = tool("write", content="The port is 2.", supersedes=[first])["id"]
    cli("add", "The port is 3.", "--supersedes", second)
    assert (found("port"), len(found("port", statuses=["superseded"]))) == (["The port is 3."], 2)


@rows("flymemory_consolidate")
def test_a_consolidation_cites_records_that_stay():
    ids = [tool("write", content=text)["id"] for text in ("alpha", "bravo")]
    assert tool("write", content="both", consolidates=ids)["consolidates"] == ids
    assert cli("consolidate", "again", "--cite", ids[0], "--cite", ids[1])["consolidates"] == ids
    assert len(found()) == 4


@rows("flymemory_find_conflicts, flymemory_insights", "flymemory_stats", "flymemory_cleanup")
def test_review_lists_and_counts_and_prune_takes_the_idle(memory):
    long_ago = datetime.now(UTC) - timedelta(days=200)
    minor, _ = (
        memory.add(text, importance=weight, created_at=long_ago) for text, weight in (("minor", 3), ("major", 9))
    )
    for text in (CLAIM, CLAIM.replace("6543", "6544")):
        tool("write", content=text)
    for review in (tool("review"), cli("review")):
        assert [item["type"] for item in review["items"]] == ["disagreement", "fading"]
        assert (review["health"]["writers"], review["health"]["ages"]["year"]) == ({"user": 2, "dsh": 2}, 2)
    assert cli("prune", "--idle-days", "180", "--yes")["pruned"] == [minor.id]


@rows("flymemory_session_pack, and the start hook", "The prompt hint, and injection at a session's start")
def test_a_session_starts_with_a_pack(memory, home):
    cli("add", CLAIM, "--pin")
    tool("write", content="The user likes terse answers.", kind="habit")
    memory.observe("earlier", "user", "Next we rename the kiln module.")
    pack = context("hello", "one")
    assert all(text in pack for text in (CLAIM, "terse answers", "rename the kiln", "call expmem_search"))
    assert found() == ["The user likes terse answers.", CLAIM]
    configure(home, "[inject]\nsession = false")
    assert context("hello", "two") == ""


@rows("Raw dialogue by day")
def test_dsh_dialogue_is_copied_into_day_files_on_request(home, tmp_path):
    configure(home, '[recall]\nkeep = "all"')
    log = Path(shutil.copy(min(SAMPLES.glob("hosts/dsh/v4-tools/**/session.v4.jsonl*")), tmp_path))
    session = DshReader.read_header(log).session_id
    ask_bridge(home, "capture", caller={"session": session, "cwd": str(Path.cwd()), "log": str(log)})
    (day,) = (home / "recall").glob("????-??-??.jsonl")
    assert session in day.read_text(encoding="utf-8")


@rows("Injecting only what was compacted away, never twice")
def test_a_turn_is_injected_once_after_it_is_compacted_away(memory):
    memory.observe("one", "user", CLAIM)
    assert CLAIM not in memory.context(QUESTION, "one")
    assert CLAIM in memory.context(QUESTION, "one", compacted=True)
    assert CLAIM not in memory.context(QUESTION, "one")


@rows("One item a turn, 300 a session")
@pytest.mark.parametrize(("setting", "items"), [("", 2), ("max_items = 1", 1), ("conversation_chars = 0", 0)])
def test_injection_has_its_caps(memory, home, setting, items):
    memory.add(CLAIM)
    memory.add("Ask the platform team before changing the port that the staging database listens on.")
    configure(home, f"[inject]\n{setting}")
    assert context(QUESTION, "one").count("\n- [") == items


@rows("Heat")
def test_heat_rises_with_repetition_and_by_hand():
    record, _ = (tool("write", content=CLAIM) for _ in range(2))
    assert [cli("heat", record["id"], "--by", by)["heat"] for by in (0, 3, -6)] == [1, 4, -2]


@rows("Libraries, and binding a session", "scratch")
def test_a_session_or_a_workspace_is_bound_to_a_library():
    tool("write", content="usual")
    cli("library", "create", "novel")
    assert run_cli("library", "bind", "novel", "--session", "writing").code == 0
    tool("write", "writing", content="chapter")
    assert (found(session="writing"), found()) == (["chapter"], ["usual"])
    assert run_cli("library", "bind", "scratch").code == 0
    assert (tool("write", content="trial")["library"], found()) == ("scratch", ["trial"])


@rows("Moving the data folder")
def test_the_store_can_be_moved(home, tmp_path, monkeypatch):
    tool("write", content=CLAIM)
    assert found(QUESTION) == [CLAIM]
    monkeypatch.setenv("EXPMEM_HOME", str(shutil.move(home, tmp_path / "moved")))
    assert found(QUESTION) == [CLAIM]
    assert not home.exists()


@rows("Backup", "Migrating chosen libraries")
@pytest.mark.parametrize(("command", "expected"), [(["backup"], 1), (["export", "--library", "novel"], 0)])
def test_a_backup_holds_all_and_an_export_the_chosen_libraries(tmp_path, command, expected):
    cli("library", "create", "novel")
    cli("add", "chapter", "--library", "novel")
    cli("add", CLAIM)
    cli(*command, tmp_path / "memory.zip")
    other = ["--home", tmp_path / "other"]
    cli("restore", tmp_path / "memory.zip", *other)
    assert [record["content"] for record in cli("list", "--library", "novel", *other)["records"]] == ["chapter"]
    assert len(cli("list", *other)["records"]) == expected


@rows("mem_save", "mem_search", "mem_health")
def test_a_record_expires_and_is_counted(memory, clock):
    saved = tool("write", content=CLAIM, tags=["db"], ttlDays=1)
    assert (saved["tags"], found(QUESTION, limit=1)) == (["db"], [CLAIM])
    clock.advance(days=2)
    assert registry.call_tool(call_of(memory), "expmem_search", {"query": QUESTION})["hits"] == []
    health = registry.call_tool(call_of(memory), "expmem_review", {"types": []})["health"]
    assert [health[name] for name in ("records", "expired", "expiring", "state")] == [1, 1, 0, "ok"]


@rows("A file in the project")
def test_a_projects_library_travels_with_a_clone(tmp_path, monkeypatch):
    monkeypatch.chdir(git_repo(tmp_path / "origin"))
    cli("library", "init")
    assert run_cli("library", "bind", "project").code == 0
    tool("write", content=CLAIM)
    git(".", "add", "--all")
    git(".", "commit", "--message", "Remember")
    git(tmp_path, "clone", "origin", "clone")
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.setenv("EXPMEM_HOME", str(tmp_path / "colleague"))
    assert (found(QUESTION), context(QUESTION, "one")) == ([CLAIM], "")
    cli("library", "trust")
    assert CLAIM in context(QUESTION, "two")


@rows("memory_store", "memory_recall", "memory_list", "memory_forget")
def test_code_knowledge_is_upserted_filtered_and_forgotten_by_subject():
    entity = {"kind": "entity", "subject": "parseUserToken", "scope": "src/auth", "tags": ["jwt"]}
    first, second = (tool("write", **entity, content=text) for text in ("Reads it.", "Checks it."))
    assert (second["id"], second["outcome"]) == (first["id"], "updated")
    tool("write", kind="decision", subject="user token storage", scope="web", content="Cookies.")
    assert found("parse_user_token")[0] == "Checks it."
    for narrowed in ({"kinds": ["entity"]}, {"scope": "src/"}, {"tags": ["jwt"]}):
        assert found("user token", **narrowed) == found(**narrowed) == ["Checks it."]
    assert [record["content"] for record in cli("list", "--kind", "decision")["records"]] == ["Cookies."]
    tool("forget", subject="parseUserToken")
    cli("forget", "--subject", "user token storage", "--yes")
    assert found() == []


@rows("/memory")
def test_the_memory_command_lists_and_searches(home):
    with Memory(home) as memory:
        memory.add_many([{"content": CLAIM}, {"content": "alpha"}])
    assert ask_bridge(home, "command").startswith("Newest memories: 2")
    assert CLAIM in ask_bridge(home, "command", query=QUESTION)
