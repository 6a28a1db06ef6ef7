"""Each machine writes its own memory files, and a synced store keeps what each of them says."""

import shutil

import pytest
from support import call_of, git, open_memory, run_cli

from expmem.importing.imports import import_changes
from expmem_importers import codex

FILES = {
    "summary": ("codex", "memories/memory_summary.md"),
    "handbook": ("codex", "memories/MEMORY.md"),
    "skill": ("codex", "memories/skills/ship/SKILL.md"),
    "index": ("claude", "projects/-work-app/memory/MEMORY.md"),
    "topic": ("claude", "projects/-work-app/memory/user_role.md"),
}


class Computer:
    def __init__(self, folder, remote):
        self.home, self.source, self.remote = folder / "store", folder / "source", remote

    def imports(self, text, file="summary"):
        host, name = FILES[file]
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or text not in path.read_text():
            path.write_text(f"## User preferences\n{text}")
        with open_memory(self.home) as memory:
            return memory.import_from(host, self.source)

    def texts(self):
        with open_memory(self.home, workspace="/work/app") as memory:
            return sorted(record.content.split("\n")[-1] for record in memory.list() if not record.retracted_at)


def sync(*computers):
    for one in (*computers, *computers[:-1]):
        ran = run_cli("sync", "--remote", one.remote, "--home", one.home)
        assert ran.code == 0, ran.err


@pytest.fixture
def both(tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    return [Computer(tmp_path / name, tmp_path / "remote.git") for name in "ab"]


@pytest.fixture
def by_key(monkeypatch):
    """Imports with ids that come from the key alone, as stores of earlier versions have them."""

    def run(computer, text):
        def scan(folder, real=codex.scan):
            found = real(folder)
            found.per_machine = False
            return found

        with monkeypatch.context() as patch:
            patch.setattr(codex, "scan", scan)
            computer.imports(text)

    return run


@pytest.mark.parametrize(("file", "synced_between"), [*((file, False) for file in FILES), ("summary", True)])
def test_both_texts_stand_and_each_follows_its_own_source(both, file, synced_between):
    a, b = both
    a.imports("Tabs.", file)
    if synced_between:
        sync(a, b)
    b.imports("Spaces.", file)
    sync(a, b)
    assert a.texts() == b.texts() == ["Spaces.", "Tabs."]
    assert a.imports("Wide tabs.", file).updated == 1
    assert a.texts() == ["Spaces.", "Wide tabs."]


def test_one_text_is_one_record_until_a_machine_changes_it(both):
    a, b = both
    a.imports("Tabs.")
    b.imports("Tabs.")
    sync(a, b)
    assert b.texts() == ["Tabs."]
    a.imports("Spaces.")
    sync(a, b)
    assert b.imports("Tabs.").created == 1
    sync(b, a)
    assert (a.imports("Spaces.").skipped, b.imports("Tabs.").skipped) == (1, 1)
    assert a.texts() == ["Spaces.", "Tabs."]


def test_a_record_with_an_id_from_its_key_is_followed_and_not_doubled(both, by_key):
    a, b = both
    by_key(a, "Tabs.")
    assert a.imports("Tabs.").skipped == 1
    b.imports("Tabs.")
    sync(a, b)
    b.imports("Tabs.")
    assert b.texts() == ["Tabs."]
    assert a.imports("Spaces.").updated == 1


def test_a_text_that_was_overwritten_returns_at_the_next_start(both, by_key):
    a, b = both
    by_key(a, "Tabs.")
    by_key(b, "Spaces.")
    sync(a, b)
    assert len(a.texts()) == 1
    for one in both:
        with open_memory(one.home) as memory:
            import_changes(call_of(memory), "codex", one.source)
    sync(a, b)
    assert a.texts() == b.texts() == ["Spaces.", "Tabs."]


def test_an_edited_source_is_not_doubled_when_the_ledger_is_lost(both):
    a, _ = both
    a.imports("Tabs.")
    a.imports("Spaces.")
    shutil.rmtree(a.home / "imports")
    assert a.imports("Spaces.").created == 0
