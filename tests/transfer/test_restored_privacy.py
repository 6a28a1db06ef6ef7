"""What was kept out of a library stays out when a restored store reads the hosts' logs again."""

import json

import pytest
from support import git, git_repo, run_cli

from expmem import Memory


def words(home, library=None):
    with Memory(home, library=library) as memory:
        return [turn.text for turn in memory.recall.turns("s1", workspace="*")]


@pytest.mark.parametrize("choice", ["excluded", "bound"])
def test_a_removed_worktrees_conversation_stays_out_after_a_restore(scratch_homes, home, tmp_path, choice):
    project, worktree = git_repo(tmp_path / "payroll", "https://example.com/acme/payroll"), tmp_path / "fix"
    git(project, "worktree", "add", "--quiet", str(worktree))
    with Memory(home, workspace=project) as memory:
        if choice == "excluded":
            memory.recall.exclude()
        else:
            memory.libraries.create("work")
            memory.libraries.bind("work")
    log = scratch_homes / ".claude" / "projects" / "fix" / "s1.jsonl"
    log.parent.mkdir(parents=True)
    line = {"type": "user", "uuid": "u1", "sessionId": "s1", "cwd": str(worktree), "timestamp": "2026-03-01T09:00:00Z"}
    log.write_text(json.dumps({**line, "message": {"content": "Salaries are secret"}}) + "\n")
    git(project, "worktree", "remove", str(worktree))
    assert run_cli("recall", "backfill").code == run_cli("backup", tmp_path / "memory.zip").code == 0

    assert run_cli("restore", tmp_path / "memory.zip", "--home", new := tmp_path / "new").code == 0
    assert run_cli("recall", "backfill", "--home", new).code == 0
    assert words(new) == []
    if choice == "bound":
        assert words(new, "work") == ["Salaries are secret"]
