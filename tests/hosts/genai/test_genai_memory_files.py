"""The memory files of Qwen Code and Gemini CLI: imported, and not told again to the host that has loaded them."""

import json
from pathlib import Path

import pytest
from hook_driver import CLAIM, QUESTION, Conversation, context
from support import git_repo, run_cli

from expmem import Place

HABIT = "Answers are wanted in Chinese, with the conclusion first."


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig" if path.suffix == ".md" else "utf-8"))


def leave_memory(name, project):
    """Returns the host's folder for the project."""
    folder = Path.home() / f".{name}"
    if name == "qwen":
        own = folder / "projects" / Place.slug_of(str(project))
        write(own.with_name(f"{own.name}-src") / "chats/s.jsonl", json.dumps({"cwd": str(project / "src")}))
        write(folder / "memories/feedback/style.md", f"---\nname: Style\ntype: feedback\n---\n{HABIT}\n")
    else:
        own = folder / "tmp/app"
        write(own / ".project_root", str(project))
        write(folder / "GEMINI.md", f"## Preferences\n{HABIT}\n")
    write(own / "memory/MEMORY.md", "- [Staging](staging.md)\n")
    write(own / "memory/staging.md", f"{CLAIM}\n")
    return own


def contents(*flags):
    return {record["content"] for record in run_cli("list", "--json", *flags).json["records"]}


@pytest.mark.parametrize("name", ["qwen", "gemini"])
def test_a_projects_memory_stays_in_it_and_the_users_is_global(name, home, tmp_path):
    own = leave_memory(name, git_repo(Path.cwd()))
    assert [report["created"] for _ in range(2) for report in run_cli("import", name, "--json").json] == [2, 0]
    assert contents() == {CLAIM, HABIT}
    assert contents("--workspace", tmp_path) == {HABIT}

    def is_told():
        chat = Conversation(name, home)
        chat.log = own / "chats/now.jsonl"
        return CLAIM in context(chat.fire("BeforeAgent" if name == "gemini" else "UserPromptSubmit", prompt=QUESTION))

    assert not is_told()
    write(own / "memory/MEMORY.md", "")
    assert is_told()


def test_geminis_memory_of_an_unknown_project_is_reported_and_not_made_global():
    (leave_memory("gemini", Path.cwd()) / ".project_root").unlink()
    assert "its project is unknown" in run_cli("import", "gemini").err
    assert contents("--all-workspaces") == {HABIT}
