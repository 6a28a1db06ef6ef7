import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import SAMPLES, run_cli

from expmem.cli import app
from expmem.settings import load_settings, setting_fields


def test_add_takes_every_flag_and_show_gives_the_file(tmp_path):
    Path("tides.py").write_text("")
    store = ["--root-dir", tmp_path / "store"]
    flags = "--title T --kind decision --importance 9 --tag a --tag b --key k --path tides.py --ttl-days 3 --pin"
    added = run_cli("add", "Round down", *flags.split(), *store, "--json").json
    shown = run_cli("show", added["id"][:6], *store, "--json").json
    expected = {"title": "T", "kind": "decision", "importance": 9, "tags": ["a", "b"], "key": "k", "pinned": True}
    assert expected.items() <= shown.items()
    assert shown["expiresAt"] > shown["createdAt"]
    assert json.loads(Path(shown["path"]).read_text())["anchors"][0]["path"] == "tides.py"


def test_the_current_folder_is_the_default_workspace(tmp_path):
    ids = [
        run_cli("add", "walrus", *where, "--json").json["id"] for where in ([], ["--global"], ["--workspace", tmp_path])
    ]

    def listed(*flags):
        return [record["id"] for record in run_cli("list", "--json", *flags).json["records"]]

    assert listed() == [ids[1], ids[0]]
    assert listed("--workspace", tmp_path) == [ids[2], ids[1]]
    assert listed("--all-workspaces") == ids[::-1]


def test_a_person_edits_verifies_disputes_and_resolves():
    name = run_cli("add", "-", "--json", stdin="\ufeffUse npm\r\n".encode()).json["id"][:8]
    assert run_cli("edit", name, "Use pnpm", "--json").json["history"][0]["content"] == "Use npm"
    steps = [run_cli(command, name, "--json").json["status"] for command in ("verify", "dispute", "resolve")]
    assert steps == ["verified", "disputed", "candidate"]
    assert "Earlier" in run_cli("show", name).out


def test_a_query_or_text_may_look_like_a_flag():
    run_cli("add", "--force is never used on main")
    answer = run_cli("search", "--force", "--json").json
    assert answer["hits"][0]["text"] == "--force is never used on main"
    assert "words alone" in answer["warnings"][0]
    assert re.search(r"relevance \d.*importance \d.*recency \d", run_cli("search", "main", "--explain").out)


def test_a_mistyped_flag_is_not_saved_as_the_text():
    name = run_cli("add", "-", "--json", stdin="--force").json["id"]
    for command in (["add", "--globl"], ["add", "text", "--globl"], ["edit", name, "--globl"]):
        assert "--globl" in run_cli(*command).err
    assert [record["content"] for record in run_cli("list", "--json").json["records"]] == ["--force"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", " "], "blank"),
        (["add", "x", "--importance", "11"], "importance"),
        (["add", "x", "--importance", "high"], "importance"),
        (["add", "x", "--kind", "rumour"], "kind"),
        (["add", "x", "--global", "--workspace", "."], "not both"),
        (["add", "x", "--library", "../x"], "library name"),
        (["add", "x", "--home", __file__], "is a file"),
        (["add", "\udcff"], "content"),
        (["search", "x", "--limit", "0"], "limit"),
        (["search", "x", "--tier", "deep"], "tier"),
        (["search", "x", "--since", "2026-02-30"], "since"),
        (["list", "--status", "fresh"], "status"),
        (["show", "deadbeef"], "no record"),
        (["lookup", "port"], "no value"),
        (["forget"], "give one ID"),
        (["reflect", "commit"], "no run is open"),
        (["reflect", "--auto"], "llm"),
        (["remember"], "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_a_failure(arguments, cause):
    ran = run_cli(*arguments)
    assert ran.code != 0
    assert (ran.out, len(ran.err.splitlines())) == ("", 1)
    assert cause in ran.err


def test_stored_text_sends_no_escape_code_or_markup_to_the_terminal():
    text = "walrus [bold red]x[/] [/nothing] \x1b]0;owned\x07 \x9b2J \u202eevil"
    name = run_cli("add", text, "--title", text, "--tag", text, "--key", "k", "--json").json["id"]
    for command in (["list"], ["search", "walrus"], ["show", name], ["lookup", "k"], ["forget", name, "--dry-run"]):
        for ran in (run_cli(*command), run_cli(*command, "--json")):
            assert not re.search("[\x1b\x07\x9b\u202e]", ran.out + ran.err)
            assert "[bold red]x[/] [/nothing]" in ran.out + ran.err
    assert run_cli("show", name, "--json").json["content"] == text


def test_a_store_of_dsh_expmem_is_refused_untouched():
    store = SAMPLES / "dsh-expmem-store"
    before = sorted(store.rglob("*"))
    ran = run_cli("add", "text", "--home", store)
    assert ran.code == 1
    assert "expmem import dsh-expmem" in ran.err
    assert sorted(store.rglob("*")) == before


def test_doctor_names_a_broken_file_and_fails(home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    path = Path(run_cli("add", "text", "--json").json["path"])
    assert run_cli("doctor", "--json").json["lastWrite"]
    path.write_text("{")
    ran = run_cli("doctor")
    assert ran.code == 1
    assert f"{path}: line 1" in ran.err


@pytest.mark.parametrize(("name", "field"), [("_".join(name), field) for name, field in setting_fields()])
def test_every_setting_has_a_variable_that_outranks_the_file(name, field, home, monkeypatch):
    others = {"ranking": "paper", "recall_keep": "all", "pressure_ratio": 0.5}
    default = field.default
    value = others.get(name) or (
        not default if isinstance(default, bool) else default + ("x" if isinstance(default, str) else 1)
    )
    path = next(path for path, _ in setting_fields() if "_".join(path) == name)
    monkeypatch.delenv("EXPMEM_MODEL")

    def current():
        found = load_settings(home)
        for part in path:
            found = getattr(found, part)
        return found

    home.mkdir()
    (home / "config.toml").write_text(f"{'.'.join(path)} = {json.dumps(value)}")
    assert current() == value != default
    (home / "config.toml").write_text(f"{'.'.join(path)} = {json.dumps(default)}")
    monkeypatch.setenv(f"EXPMEM_{name.upper()}", str(value))
    assert current() == value


def test_help_and_completion_load_nothing_heavy():
    program = "import sys; from expmem.cli.app import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "--install-completion" in ran.stdout
    assert not {"pydantic", "numpy", "rich", "mcp", "sklearn", "starlette"} & set(ran.stderr.split())


def test_the_shell_completes_commands(monkeypatch):
    for name, value in {"_EXPMEM_COMPLETE": "complete_bash", "COMP_WORDS": "expmem sea", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert subprocess.run([sys.executable, "-m", "expmem"], capture_output=True, text=True).stdout == "search\n"


def test_a_star_covers_all_workspaces_and_is_never_a_folder(project):
    run_cli("add", "walrus", "--workspace", project)
    assert len(run_cli("search", "walrus", "--workspace", "*", "--json").json["hits"]) == 1
    assert len(run_cli("list", "--workspace", "*", "--json").json["records"]) == 1
    for command in ("review", "prune"):
        assert (
            run_cli(command, "--workspace", "*", "--json").json == run_cli(command, "--all-workspaces", "--json").json
        )
    assert "only in a search or a list" in run_cli("add", "narwhal", "--workspace", "*").err


def test_a_mistyped_workspace_or_library_and_missing_quotes_are_pointed_out():
    assert "is no folder on this machine" in run_cli("add", "walrus", "--workspace", "typo").err
    assert "new library, typo" in run_cli("add", "walrus", "--library", "typo").err
    assert run_cli("add", "narwhal", "--library", "typo").err == ""
    assert "in quotes" in run_cli("search", "staging", "port").err


def test_each_command_is_built_without_the_others():
    def names(command=None):
        return set(typer.main.get_command(app.build(command)).commands)

    assert names() == {name for listed in app.COMMANDS.values() for name in listed} == names("serach")
    assert all(names(listed[-1]) == set(listed) for listed in app.COMMANDS.values())
