"""`expmem import`, as a person or a program meets it."""

import json
import shutil
import time
from types import SimpleNamespace

import pytest
from support import run_cli

from expmem import Memory
from expmem.errors import InvalidInput, StoreError
from expmem.importing import imports
from expmem.importing import watch as import_watch


@pytest.fixture
def between_looks(monkeypatch):
    """Runs one action in place of each pause of --watch, which takes four seconds, and then presses Ctrl-C."""

    def script(*actions):
        waiting, now = list(actions), [time.monotonic()]

        def sleep(_):
            if not waiting:
                raise KeyboardInterrupt
            now[0] += 4
            if action := waiting.pop(0):
                action()

        monkeypatch.setattr(import_watch, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: now[0]))

    return script


def counts(reports):
    return [(report["provider"], report["created"], report["updated"], report["skipped"]) for report in reports]


def test_all_finds_the_usual_folders_and_reports_as_dsh_expmem_does(samples, scratch_homes, home):
    for host in ("claude", "codex"):
        shutil.copytree(samples / host, scratch_homes / f".{host}")
    claude, codex = run_cli("import", "all", "--json").json
    assert counts([claude, codex]) == [("claude", 14, 0, 0), ("codex", 13, 0, 0)]
    assert (codex["scanned"], codex["ignored"], codex["dryRun"], codex["rootDir"]) == (9, 3, False, str(home))
    assert claude["sourceDir"] == str(scratch_homes / ".claude" / "projects")
    assert set(claude["items"][0]) == {"path", "status", "id", "title"}
    assert [warning["code"] for warning in claude["warnings"]] == ["dead-link"]
    assert len(run_cli("list", "--all-workspaces", "--json").json["records"]) == 27


def test_all_reports_a_later_host_only_when_it_has_something(scratch_homes):
    (scratch_homes / ".gemini").mkdir()
    (scratch_homes / ".gemini" / "GEMINI.md").write_text("## Gemini Added Memories\n- The user likes short replies.\n")
    assert counts(run_cli("import", "all", "--json").json)[2:] == [("gemini", 1, 0, 0)]


def test_a_moved_record_does_not_return_and_the_report_says_where_it_is(samples):
    command = ("import", "claude", samples / "claude", "--json")
    moved = run_cli(*command).json[0]["items"][0]["id"]
    assert run_cli("move", moved, "--to", "scratch").code == 0
    [report] = run_cli(*command).json
    assert (report["created"], report["items"][0]["reason"]) == (0, "its record was moved to the library scratch")


def test_the_flags_choose_the_folders_the_store_and_the_workspace(samples, tmp_path, home):
    store = tmp_path / "store"
    command = ("import", "all", "--claude-dir", samples / "claude", "--codex-dir", samples / "codex" / "memories")
    preview = run_cli(*command, "--root-dir", store, "--dry-run")
    assert "claude: 14 created" in preview.out
    assert "nothing was written" in preview.out
    assert list(store.rglob("*.json")) == []
    assert run_cli(*command, "--home", store, "--workspace", "/work/app", "--library", "trial").code == 0
    with Memory(store, "/work/app", library="trial") as memory:
        assert [record.workspaces for record in memory.list()] == [["path:/work/app"]] * 27
    assert not home.exists()


def test_the_table_gives_changes_and_reasons_as_plain_text(notes):
    (notes / "loud.md").write_text("# [red]Loud[/red] \x1b]0;owned\x07\nText.")
    (notes / "old.md").write_bytes("café".encode("utf-16"))
    first = run_cli("import", "all")
    assert "[red]Loud[/red]" in first.out
    assert "\x1b" not in first.out
    assert "old.md: it holds NUL bytes" in first.out
    assert "old.md: it holds NUL bytes" in first.err
    assert "claude: 2 created, 0 updated, 0 skipped; 1 file ignored (3 files in " in first.out
    assert "codex: no memory in " in first.out
    second = run_cli("import", "claude")
    assert (second.code, "Loud" in second.out, "2 skipped" in second.out) == (0, False, True)


def test_the_plugins_store_is_refused_as_a_home_with_the_command_that_brings_it_over(dsh_store):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in dsh_store.rglob("*")}

    before = contents()
    refused = run_cli("import", "all", "--home", dsh_store)
    assert refused.code == 1
    assert "expmem import dsh-expmem " in refused.err
    assert counts(run_cli("import", "dsh-expmem", dsh_store, "--json").json) == [("dsh-expmem", 14, 0, 0)]
    assert contents() == before


def test_nothing_is_imported_into_a_projects_library(notes, tmp_path):
    (tmp_path / ".expmem").mkdir()
    refused = run_cli("import", "claude", "--workspace", tmp_path, "--library", "project")
    assert refused.code == 1
    assert "cannot go into a project's library" in refused.err
    with Memory(workspace=tmp_path, library="project") as memory, pytest.raises(InvalidInput, match="project's"):
        memory.import_from("claude")
    assert list((tmp_path / ".expmem").iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cursor"], "cannot import from 'cursor'"),
        (["backup.zip"], "expmem restore FILE"),
        (["dsh-expmem", "typo"], "there is no folder"),
        (["claude", "--claude-dir", "typo"], "there is no folder"),
        (["claude", "--claude-dir", ""], "give the folder"),
        (["claude", ".", "--claude-dir", "."], "not both"),
        (["all", "."], "--claude-dir and --codex-dir"),
        (["all", "--workspace", ""], "workspace: give a folder"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause):
    result = run_cli("import", *arguments)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert cause in result.err


def test_watch_follows_changes_once_they_rest_and_finds_a_folder_that_appears(
    notes, samples, scratch_homes, between_looks
):
    between_looks(
        lambda: (notes / "port.md").write_text("Half a sa"),
        lambda: (notes / "port.md").write_text("Half a save, then the rest."),
        None,
        lambda: shutil.copytree(samples / "codex", scratch_homes / ".codex"),
        None,
        None,
    )
    result = run_cli("import", "all", "--watch", "--json")
    assert result.code == 0
    assert [counts(json.loads(line)) for line in result.out.splitlines()] == [
        [("claude", 1, 0, 0), ("codex", 0, 0, 0)],
        [("claude", 0, 1, 0)],
        [("codex", 13, 0, 0)],
    ]


def test_watch_tries_a_failed_import_again_and_repeats_no_warning(notes, between_looks, monkeypatch):
    real, failures = imports._import, []

    def sometimes_failing(*arguments):
        if failures:
            raise failures.pop()
        return real(*arguments)

    monkeypatch.setattr(imports, "_import", sometimes_failing)
    between_looks(
        lambda: (notes / "port.md").write_text("Port 9090."),
        lambda: failures.append(StoreError("the disk is full")),
        *[None] * 4,
    )
    (notes / "MEMORY.md").write_text("- [Gone](gone.md)")
    result = run_cli("import", "claude", "--watch")
    assert result.err.count("gone.md") == 1
    assert "the disk is full; trying again" in result.err
    assert result.out.count("0 created, 1 updated") == 1


def test_imported_records_get_their_vectors_at_once(notes, real_model, new_machine, home):
    assert run_cli("import", "claude").code == 0
    machine = new_machine(home)
    assert (len(machine.records()), machine.call.personal.index.pending("archive")) == (1, 0)
