"""An import that fails, is cut off, or meets another one."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from fault_injection import each_fault
from support import call_of, open_memory

from expmem.disk.lock import Lock
from expmem.importing.imports import import_changes


def assert_completes_after_any_fault(user, home, source):
    def run():
        # As at a session's start, which must not take the half-done import for a finished one.
        with open_memory(home, watch=False) as memory:
            import_changes(call_of(memory), source)

    def stored():
        with open_memory(home, watch=False) as memory:
            records = memory.list(workspace="*")
            assert call_of(memory).personal.archive.problems() == []
        files = {path.relative_to(home) for path in home.glob("[air]*/**/*.json")}
        return {(r.id, r.title, r.content, len(r.history), bool(r.retracted_at)) for r in records}, files

    outcomes = []
    for _ in each_fault(user, run):
        run()
        outcomes.append(stored())
    assert len(outcomes) > 40
    assert outcomes == [stored()] * len(outcomes)
    return outcomes[0]


@pytest.mark.slow
def test_a_markdown_import_completes_after_a_failure_at_any_step(scratch_homes, home, notes):
    for name in ("renamed", "deleted"):
        (notes / f"{name}.md").write_text(f"To be {name}.")
    with open_memory(home, watch=False) as memory:
        memory.import_from("claude")
    (notes / "port.md").write_text("Edited.")
    (notes / "renamed.md").rename(notes / "other.md")
    (notes / "deleted.md").unlink()
    (notes / "new.md").write_text("New.")
    records, _ = assert_completes_after_any_fault(scratch_homes, home, "claude")
    assert {record[1:] for record in records} == {
        ("port", "Edited.", 1, False),
        ("other", "To be renamed.", 1, False),
        ("deleted", "To be deleted.", 0, True),
        ("new", "New.", 0, False),
    }


@pytest.mark.slow
def test_a_first_import_of_a_store_completes_after_a_failure_at_any_step(scratch_homes, home, dsh_store):
    for folder in ("archive/habit", "archive/tombstones", "reflection-runs"):
        (scratch_homes / ".dsh" / "expmem" / folder).mkdir(parents=True)
        shutil.copy(min((dsh_store / folder).iterdir()), scratch_homes / ".dsh" / "expmem" / folder)
    _, files = assert_completes_after_any_fault(scratch_homes, home, "dsh-expmem")
    assert sorted(path.parent.name for path in files) == ["dsh-expmem", "habit", "reflection-runs", "tombstones"]


def test_simultaneous_imports_make_each_record_once(new_machine, home, samples):
    machines = [new_machine(home) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda machine: machine.counts("claude", samples / "claude"), machines)
    assert sorted(counts) == [(0, 0, 14)] * 3 + [(14, 0, 0)]
    assert len(machines[0].files("archive")) == 14


def test_a_sessions_start_does_not_wait_for_another_import(machine, notes):
    with Lock(machine.archive.paths.local / "imports" / "claude.lock").held():
        assert import_changes(machine.call, "claude") is None
    assert import_changes(machine.call, "claude").created == 1


def test_a_garbled_cache_ledger_or_local_file_makes_no_duplicate(new_machine, home, notes):
    first = new_machine(home)
    first.run("claude")
    first.call.store.close()
    before = first.files("archive")
    for path in first.files("cache", "imports", "local"):
        path.write_bytes(b"garbled" * 1000)
    report = new_machine(home).run("claude")
    assert (report.skipped, [warning.code for warning in report.warnings]) == (1, ["invalid-ledger"])
    assert first.files("archive") == before
    assert new_machine(home).run("claude").warnings == []
