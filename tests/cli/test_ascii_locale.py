"""Names that are not ASCII, in a process whose locale is."""

import json
import os
import subprocess
import sys

import pytest
from hook_driver import CLAIM, QUESTION, Conversation, command, context
from support import git_repo, run_cli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always Unicode")
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def run(arguments, folder=None):
    done = subprocess.run(arguments, env=os.environ | ASCII, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_commands_and_hooks(scratch_homes, tmp_path, monkeypatch):
    project, home = git_repo(tmp_path / "面包店"), tmp_path / "记忆"
    monkeypatch.setenv("EXPMEM_HOME", str(home))
    folder = scratch_homes / ".claude/projects/-srv-面包店"
    (folder / "memory").mkdir(parents=True)
    (folder / "memory/烤箱.md").write_text("烤箱要预热。", "utf-8")
    line = {"type": "user", "uuid": "u", "cwd": str(project), "sessionId": "s", "timestamp": "2026-03-01T09:00:00Z"}
    (folder / "s.jsonl").write_text(json.dumps(line | {"message": {"content": "Count the trays."}}) + "\n")
    assert "1 new turn" in run(command("recall", "backfill"))
    assert "1 created" in run(command("import", "claude", "--workspace", project))
    run(command("add", CLAIM, "--title", "数据库"), project)
    assert sorted(path.name[:2] for path in home.glob("archive/*/*.json")) == ["数据", "烤箱"]
    assert "烤箱要预热" in run(command("search", "烤箱"), project)
    output, _ = Conversation("claude", home, project).run("UserPromptSubmit", ASCII, prompt=QUESTION)
    assert CLAIM in context(output)


def test_a_program_cannot_be_restarted_so_it_saves_under_plain_names_and_is_told_of_others():
    saving = "import expmem; print(expmem.Memory().add('New.', title='\\u9762 tray').path)"
    assert os.path.basename(run([sys.executable, "-c", saving])).startswith("tray-")
    run_cli("add", "Old.", "--title", "烤箱", "--global")
    reading = "import expmem\ntry: expmem.Memory().list()\nexcept expmem.InvalidInput as error: print(ascii(error))"
    assert "set PYTHONUTF8=1" in run([sys.executable, "-c", reading])
