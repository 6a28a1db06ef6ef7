"""Paths that mean something else on Windows."""

import ntpath
import os
import sys
from pathlib import Path

import pytest
from hook_driver import CLAIM, QUESTION, Conversation

from expmem import InvalidInput, Memory

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="tests/windows/run runs these")


def in_git_bash(path):
    return f"/{path.drive[0].lower()}{path.as_posix()[2:]}"


@pytest.fixture
def memory():
    Path("app.py").write_text("x = 1\n")
    with Memory(workspace=".") as memory:
        yield memory


@pytest.fixture
def probed(monkeypatch):
    """The network paths that were asked for. None of them gets through to the system."""
    asked = []

    def watch(module, name):
        look_up = getattr(module, name)

        def watched(path, *arguments, **options):
            if str(path).replace("/", "\\").startswith("\\\\src"):
                asked.append(path)
                raise FileNotFoundError(2, "no such share", path, 53)
            return look_up(path, *arguments, **options)

        monkeypatch.setattr(module, name, watched)

    watch(os, "stat")
    for name in ("isdir", "isfile", "exists", "_getfinalpathname"):
        watch(ntpath, name)
    return asked


def test_git_bashs_spelling_names_the_same_workspace_and_file(memory, home):
    folder = in_git_bash(Path.cwd())
    with Memory(workspace=folder) as same:
        same.add(CLAIM)
        assert same.add("Keep it short", paths=[f"{folder}/app.py"]).anchors[0].path == "app.py"
    assert len(memory.list()) == 2
    chat = Conversation("claude", home)
    assert CLAIM in chat.prompt(QUESTION, cwd=folder)
    assert "Keep it short" in chat.tool(tool_input={"command": f"cat '{folder}/app.py'"})


@pytest.mark.parametrize("path", ["//src/app/main.go", r"\\src\app\main.go"])
def test_a_path_in_a_tool_call_is_not_looked_for_on_the_network(memory, home, probed, path):
    memory.add("Keep it short", paths=["app.py"])
    chat = Conversation("claude", home)
    chat.fire("SessionStart")
    chat.fire("PreToolUse", tool_name="Edit", tool_input={"file_path": path})
    assert "Keep it short" in chat.tool(tool_input={"command": f"bazel build {path} && cat app.py"})
    with pytest.raises(InvalidInput, match="outside the workspace"):
        memory.add("Elsewhere", paths=[path])
    assert probed == []


def test_the_folder_of_a_log_is_not_looked_for_on_the_network(memory, home, probed):
    chat = Conversation("claude", home)
    chat.log = Path.home() / "projects" / "src-app" / chat.log.name
    chat.log.parent.mkdir(parents=True)
    chat.write({"type": "user", "cwd": "//src/app/web", "message": {"role": "user", "content": CLAIM}})
    assert memory.recall.backfill({"claude": Path.home()}).turns == 1
    assert probed == []
