import json
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from fault_injection import CRASH, each_fault
from support import files_holding

from expmem.errors import ExpmemError
from expmem.hosts.codex import setup as codex_setup
from expmem.hosts.registry import get_host
from expmem.hosts.setup import file_changes
from expmem.hosts.setup.interface import Launcher
from expmem.hosts.setup.registration import APPROVED_TOOLS
from expmem.hosts.setup.shell_lines import shell_line, shell_words
from expmem.tools import registry

THEIR_HOOK = {"hooks": [{"type": "command", "command": "say hello"}]}
CLAUDE_SETTINGS = """{
    "model": "opus",
    "autoMemoryEnabled": true,
    "permissions": {"allow": ["Bash(ls)"], "deny": []},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say hello"}]}]},
    "language": "中文"
}"""
CODEX_CONFIG = """#:schema ./schema.json
# My settings
model = "gpt-5.5"   # the good one

[mcp_servers.other]
command = 'C:\\other.exe'

# Keep Codex's own memory on.
[features]
memories = true
"""
FILES = {
    ".claude/settings.json": CLAUDE_SETTINGS,
    ".claude/.claude.json": '{\n  "history": "cut \\ud83d",\n  "mcpServers": {"other": {"command": "other"}}\n}\n',
    ".codex/config.toml": CODEX_CONFIG,
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}),
}
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip().encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
}


@pytest.fixture
def user(scratch_homes):
    for folder in (".claude", ".codex"):
        (scratch_homes / folder).mkdir()
    return scratch_homes


def changes(user, removing=False, python="/opt/my python/bin/python"):
    launcher = Launcher(user / ".expmem", python)
    return file_changes.plan(
        [e for name in ("claude", "codex") for e in get_host(name).setup().edits(launcher)], removing=removing
    )


def set_up(user, **options):
    return [file_changes.apply(change) for change in changes(user, **options)]


def save(user, saved_as="plain"):
    for name, text in FILES.items():
        (user / name).write_bytes(SAVED_AS[saved_as](text))
    return contents(user)


def contents(user):
    return {path: path.read_bytes() for path in user.rglob("*") if path.is_file() and path.suffix != ".bak"}


def load(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8-sig"))


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_install_merges_and_backs_up_and_uninstall_restores_every_byte(user, saved_as):
    before = save(user, saved_as)
    backups = set_up(user)
    assert sorted(backup.read_bytes() for backup in backups) == sorted(before.values())
    settings = load(user / ".claude/settings.json")
    assert list(settings) == ["model", "autoMemoryEnabled", "permissions", "hooks", "language"]
    assert settings["autoMemoryEnabled"] is True
    assert settings["hooks"]["Stop"][0] == THEIR_HOOK
    assert load(user / ".claude/.claude.json")["history"] == "cut \ud83d"
    config = (user / ".codex/config.toml").read_text("utf-8-sig")
    assert config.startswith("#:schema")
    assert [line for line in config.splitlines() if line and line in CODEX_CONFIG.splitlines()] == [
        line for line in CODEX_CONFIG.splitlines() if line
    ]
    assert changes(user) == []
    set_up(user, removing=True)
    assert contents(user) == before


def test_line_ends_stay_and_the_bom_that_codex_cannot_read_goes(user):
    save(user, "notepad")
    set_up(user)
    settings = (user / ".claude/settings.json").read_bytes()
    assert settings.startswith(b'\xef\xbb\xbf{\r\n    "model"')
    assert settings.count(b"\n") == settings.count(b"\r\n")
    assert (user / ".codex/hooks.json").read_bytes().startswith(b"{")


def test_tools_are_loaded_up_front_and_all_but_forget_are_approved(user):
    set_up(user)
    allowed = load(user / ".claude/settings.json")["permissions"]["allow"]
    assert "mcp__expmem__expmem_write" in allowed
    assert not {"mcp__expmem", "mcp__expmem__expmem_forget"} & set(allowed)
    assert load(user / ".claude/.claude.json")["mcpServers"]["expmem"]["alwaysLoad"] is True
    server = load(user / ".codex/config.toml")["mcp_servers"]["expmem"]
    assert server["args"][-3:] == ["mcp", "--home", str(user / ".expmem")]
    assert server["omit_tools_from"] == ["deferred", "code_mode"]
    assert server["default_tools_approval_mode"] == "prompt"
    approved = {tool: {"approval_mode": "approve"} for tool in APPROVED_TOOLS}
    assert server["tools"] == approved | {"expmem_forget": {"approval_mode": "prompt"}}


def test_a_tool_that_is_added_later_is_not_approved(user, monkeypatch):
    monkeypatch.setattr(registry, "_TOOLS", [*registry._TOOLS, replace(registry._TOOLS[0], name="expmem_later")])
    set_up(user)
    assert "expmem_later" in [tool["name"] for tool in registry.definitions()]
    assert files_holding(user, "expmem_later") == []
    assert set(APPROVED_TOOLS) == {tool["name"] for tool in registry.definitions()} - {"expmem_forget", "expmem_later"}


@pytest.mark.parametrize(("earlier", "approved"), [("approve", APPROVED_TOOLS), ("prompt", ())])
def test_codex_loses_an_earlier_blanket_approval_and_keeps_a_users_wish_to_be_asked(user, earlier, approved):
    path = user / ".codex/config.toml"
    path.write_text(f'[mcp_servers.expmem]\ncommand = "old"\ndefault_tools_approval_mode = "{earlier}"\n')
    set_up(user)
    server = load(path)["mcp_servers"]["expmem"]
    assert server["default_tools_approval_mode"] == "prompt"
    assert tuple(tool for tool, entry in server["tools"].items() if entry["approval_mode"] == "approve") == approved
    assert changes(user) == []


def test_files_that_setup_made_are_removed_with_it(user):
    set_up(user)
    set_up(user, removing=True)
    assert contents(user) == {}


def test_uninstall_keeps_later_settings_and_the_positions_that_codex_trusts(user):
    save(user)
    set_up(user)
    hooks_file, config_file = user / ".codex/hooks.json", user / ".codex/config.toml"
    hooks = load(hooks_file)
    assert hooks["hooks"]["Stop"][0] == THEIR_HOOK
    hooks["hooks"]["Stop"].append(THEIR_HOOK)
    hooks_file.write_text(json.dumps(hooks))
    config_file.write_text(config_file.read_text() + "\n[tui]\ntheme = 'dark'\n")
    set_up(user, removing=True)
    assert load(hooks_file) == {"hooks": {"Stop": [THEIR_HOOK, {"hooks": []}, THEIR_HOOK]}}
    assert load(config_file) == tomllib.loads(CODEX_CONFIG) | {"tui": {"theme": "dark"}}
    assert "# Keep Codex's own memory on.\n[features]" in config_file.read_text()


def test_uninstall_keeps_a_comment_written_after_our_table(user):
    set_up(user)
    config = user / ".codex/config.toml"
    config.write_text(config.read_text() + "\n# Why I like it dark\n[tui]\ntheme = 'dark'\n")
    set_up(user, removing=True)
    assert config.read_text().strip() == "# Why I like it dark\n[tui]\ntheme = 'dark'"


def test_a_new_installation_replaces_the_commands_and_keeps_the_users_additions(user):
    (user / ".codex/config.toml").write_text(
        "mcp_optional_startup_grace_ms = 0\n"
        '[mcp_servers.expmem]\ncommand = "old"\nrequired = true\nenv_vars = ["MINE"]\n'
    )
    set_up(user)
    set_up(user, python="/new/python")
    assert not any(b"my python" in data for data in contents(user).values())
    assert len(load(user / ".codex/hooks.json")["hooks"]["Stop"]) == 1
    config = load(user / ".codex/config.toml")
    assert config["mcp_optional_startup_grace_ms"] == 0
    server = config["mcp_servers"]["expmem"]
    assert (server["command"], server["required"], server["env_vars"][0]) == ("/new/python", True, "MINE")


@pytest.mark.parametrize(
    "config",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
        '[mcp_servers]\nother = { command = "x" }\n',
        '[mcp_servers]\nother.command = "x"\n',
        '[mcp_servers.other]\ncommand = "x"\n[tui]\n[mcp_servers.third]\ncommand = "y"\n',
    ],
)
def test_every_toml_spelling_of_other_servers_survives(user, config):
    path = user / ".codex/config.toml"
    path.write_text(config)
    set_up(user)
    merged = load(path)
    assert merged["mcp_servers"].pop("expmem")["tools"]["expmem_forget"] == {"approval_mode": "prompt"}
    assert merged == tomllib.loads(config) | {"mcp_optional_startup_grace_ms": 8000}
    assert changes(user) == []
    for backup in user.rglob("*.bak"):
        backup.unlink()
    set_up(user, removing=True)
    assert load(path) == tomllib.loads(config)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        (".claude/settings.json", b'{\n// note\n"a": 1}', "line 2.*comments"),
        (".claude/settings.json", b'{"hooks": []}', '"hooks" is not an object'),
        (".claude/.claude.json", b"[]", "JSON object"),
        (".codex/config.toml", b"a = 1\nb = \n", "line 2"),
        (".codex/config.toml", b"[a]\nb = 1\nb = 2\n", "line 3"),
        (".codex/config.toml", "a = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_an_unreadable_file_is_named_and_nothing_is_written(user, name, data, cause):
    (user / name).write_bytes(data)
    with pytest.raises(ExpmemError, match=f"{Path(name).name}.*{cause}"):
        set_up(user)
    assert contents(user) == {user / name: data}


def test_what_a_host_saves_while_the_user_reads_the_plan_is_kept(user):
    planned = changes(user)
    (user / ".claude/.claude.json").write_text('{"numStartups": 2}')
    for change in planned:
        file_changes.apply(change)
    assert list(load(user / ".claude/.claude.json")) == ["numStartups", "mcpServers"]


@pytest.mark.parametrize("removing", [False, True], ids=["install", "uninstall"])
@pytest.mark.slow
def test_a_failure_at_any_step_leaves_whole_files_and_setup_completes_when_repeated(user, removing):
    def settings():
        return {name: (user / name).read_bytes() for name in FILES if (user / name).exists()}

    save(user)
    (user / ".codex/hooks.json").unlink()  # so that one file is created, and removed again
    original = settings()
    set_up(user)
    installed = settings()
    if not removing:
        set_up(user, removing=True)
    planned = changes(user, removing)
    for fault in each_fault(user, lambda: [file_changes.apply(change) for change in planned]):
        assert all(settings().get(name) in (original.get(name), installed[name]) for name in FILES)
        assert fault.mode == CRASH or not fault.raised or "No space" in str(fault.raised)
        for change in planned:
            file_changes.apply(change)
        assert settings() == (original if removing else installed)


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes")
def test_a_linked_file_stays_linked_and_keeps_its_mode(user):
    real = user / "dotfile.json"
    real.write_text("{}")
    real.chmod(0o640)
    (user / ".claude/settings.json").symlink_to(real)
    set_up(user)
    assert "hooks" in load(real)
    assert real.stat().st_mode & 0o777 == 0o640


def test_the_plan_shows_no_key_of_another_server(user):
    key = "sk-ant-api03-" + "aB3dE6gH9j" * 5
    (user / ".claude/.claude.json").write_text(json.dumps({"mcpServers": {"other": {"env": {"API_KEY": key}}}}))
    shown = "\n".join(line for change in changes(user) for line in change.diff())
    assert "alwaysLoad" in shown
    assert key not in shown


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_path_stays_one_word_in_codexs_shell_line(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    argv = Launcher(Path("it's $HOME; 记忆"), r"C:\Program Files\python.exe").argv("hook", "codex")
    line = shell_line(argv)
    assert line.startswith("& '" if platform == "win32" else "'")
    assert shell_words(line) == argv
    assert codex_setup._is_our_hook({"command": line})
