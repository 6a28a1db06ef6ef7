"""A host is given what was imported from it, except what it has loaded itself."""

import shutil

import pytest
from hook_driver import CLAIM, QUESTION, Conversation
from support import SAMPLES, git, git_repo, open_memory, run_cli

from expmem import Place

MEMORY_ON = "[features]\nmemories = true\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("name", "config", "given"),
    [
        ("memory_summary.md", MEMORY_ON, False),
        ("memory_summary.md", "", True),
        ("memory_summary.md", MEMORY_ON + "[memories]\nuse_memories = false", True),
        ("MEMORY.md", MEMORY_ON, True),
    ],
)
def test_codex_loads_only_its_summary(scratch_homes, home, name, config, given):
    write(scratch_homes / ".codex/memories" / name, f"## Tips\n{CLAIM}")
    write(scratch_homes / ".codex/config.toml", config)
    run_cli("import", "codex")
    assert (CLAIM in Conversation("codex", home).prompt(QUESTION)) == given


def test_codex_is_given_a_file_of_the_users(scratch_homes, home):
    shutil.copytree(SAMPLES / "field/own-memory-withheld/codex", scratch_homes / ".codex")
    run_cli("import", "codex")
    assert "ticket number" in Conversation("codex", home).prompt("How should I name the git branch for ticket 412?")


@pytest.mark.parametrize(
    ("index", "given"),
    [("\n" * 199 + "- [Staging](staging.md)", False), ("\n" * 200 + "- [Staging](staging.md)", True), ("", True)],
    ids=["line 200", "line 201", "no pointer"],
)
def test_claude_knows_of_a_topic_only_through_the_index_of_this_project(scratch_homes, home, tmp_path, index, given):
    project = git_repo(tmp_path / "app", "https://example.com/acme/app")
    folder = scratch_homes / ".claude/projects" / Place.slug_of(str(project)) / "memory"
    write(folder / "staging.md", f'---\ndescription: "The \\"staging\\" port"\n---\n{CLAIM}')
    write(folder / "MEMORY.md", index)
    run_cli("import", "claude", "--workspace", project)
    git(project, "worktree", "add", "--quiet", tmp_path / "fix")
    for place in (project, tmp_path / "fix"):
        assert (CLAIM in Conversation("claude", home, place).prompt(QUESTION)) == given
    assert CLAIM in Conversation("claude", home, project.rename(tmp_path / "moved")).prompt(QUESTION)


def test_what_the_host_has_loaded_takes_no_room_in_the_pack(scratch_homes, home):
    write(scratch_homes / ".codex/config.toml", MEMORY_ON)
    summary = "".join(f"## Preferences {n}\nLoaded rule {n}.\n" for n in range(60))
    write(scratch_homes / ".codex/memories/memory_summary.md", summary)
    with open_memory() as memory:
        memory.add("Answer briefly.", kind="habit", importance=5)
        memory.import_from("codex")
    pack = Conversation("codex", home).prompt("Hello.")
    assert ("Answer briefly." in pack, "Loaded rule" in pack) == (True, False)
