"""`expmem recall ...`"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import run_cli

from expmem import Memory

FIRST, SECOND = "0000aaaa-1111-4000-8000-000000000000", "0000aaaa-2222-4000-8000-000000000000"


@pytest.fixture
def talked(home):
    with Memory(home, workspace=".") as memory:
        memory.observe(FIRST, "user", "About the zebrafish", at=datetime.now(UTC) - timedelta(days=40))
        memory.observe(FIRST, "assistant", "Noted", at=datetime.now(UTC) - timedelta(days=40))
        memory.observe(SECOND, "user", "About the trout")


def listed(*flags):
    return [each["sessionId"] for each in run_cli("recall", "list", "--json", *flags).json["conversations"]]


def test_backfill_reports_what_it_read_and_a_second_one_adds_nothing(hosts):
    assert run_cli("recall", "backfill", "claude", "--workspace", ".").out.splitlines() == [
        "Read 0 logs and found 0 new turns.",
        "Skipped 6 logs: other workspace.",
    ]
    assert run_cli("recall", "backfill", "--json").json == {"logs": 22, "turns": 59, "skipped": {}, "warnings": []}
    assert run_cli("recall", "backfill").out == "Read 22 logs and found 0 new turns.\n"
    assert (listed(), len(listed("--all-workspaces")), len(listed("--workspace", "/home/u/app"))) == ([], 18, 18)
    assert len(listed("--workspace", "*")) == 18


def test_list_is_newest_first_and_its_ids_can_be_shown(talked):
    assert (listed(), listed("--limit", "1")) == ([SECOND, FIRST], [SECOND])
    name, *_, begins = run_cli("recall", "list").out.splitlines()[2].split()
    assert begins == "zebrafish"
    turns = run_cli("recall", "show", name[:10], "--json").json["turns"]
    assert [turn["text"] for turn in turns] == ["About the zebrafish", "Noted"]


def test_what_was_said_sends_nothing_to_the_terminal(home):
    with Memory(home, workspace=".") as memory:
        memory.observe("s\x1b[2J", "user", "[red]\x1b]0;x\x07\nabcd1234  2026-01-01 00:00  user", speaker="\x1b[1m")
    for arguments in (["list"], ["show", "s\x1b[2J"], ["forget", "s\x1b[2J"]):
        ran = run_cli("recall", *arguments)
        assert ran.code == 0 and "\x1b" not in ran.out + ran.err and "\nabcd1234" not in ran.out
    assert "[red]" in run_cli("recall", "list").out


@pytest.mark.parametrize(
    ("arguments", "turns", "left"),
    [(["forget", FIRST[:10]], 2, [SECOND]), (["exclude"], 3, []), (["prune", "--days", "30"], 2, [SECOND])],
)
def test_a_removal_asks_first_and_a_dry_run_only_counts(talked, files_with, arguments, turns, left):
    assert run_cli("recall", *arguments, "--dry-run", "--yes").out == f"Would remove {turns} turns.\n"
    refused = run_cli("recall", *arguments, stdin="")
    assert (f"removes {turns} turns" in refused.err, refused.out) == (True, "Nothing was removed.\n")
    assert listed() == [SECOND, FIRST]
    done = run_cli("recall", *arguments, "--json", stdin="y\n").json
    assert (done["removed"], done["turns"], listed(), files_with("zebrafish")) == (True, turns, left, [])


def test_forgetting_again_does_not_take_a_conversation_with_a_longer_id(home):
    with Memory(home) as memory:
        for name in ("session-1", "session-12"):
            memory.observe(name, "user", "text")
    for _ in range(2):
        assert run_cli("recall", "forget", "session-1", "--yes").code == 0
    assert listed() == ["session-12"]


def test_excluding_a_misspelt_folder_says_so():
    assert "check its spelling" in run_cli("recall", "exclude", Path.cwd() / "missing", "--yes").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["forget", "0000aaaa", "--yes"], "start of 2 conversations"),
        (["forget", "0000", "--yes"], "no conversation"),
        (["show", "\udcff"], "not valid Unicode"),
        (["backfill", "vim"], "unknown host"),
        (["prune", "--days", "0"], "from 1 to"),
        (["exclude", "*", "--yes"], "one workspace"),
        (["list", "--limit", "0"], "--limit"),
    ],
)
def test_bad_input_gets_one_line(talked, arguments, cause):
    ran = run_cli("recall", *arguments)
    assert ran.code != 0 and cause in ran.err and ran.err.count("\n") == 1
    assert listed() == [SECOND, FIRST]
