"""Every file-system step of a move, backup, restore and sync fails in turn."""

import zipfile

import pytest
from fault_injection import each_fault
from support import files_holding, open_memory

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(tmp_path):
    return lambda name="laptop": open_memory(tmp_path / name, watch=False)


def texts(memory, library="default"):
    return sorted(record.content for record in memory.scoped(library=library).list())


def test_a_move_loses_nothing_and_completes_when_repeated(opened, tmp_path):
    with opened() as memory:
        memory.libraries.create("work")
        memory.add("Port 1", key="port")
        record = memory.add("Port 2", key="port")

    def move():
        with opened() as memory:
            memory.libraries.move(record.id, "work")

    for fault in each_fault(tmp_path, move):
        with opened() as memory:
            assert {*texts(memory), *texts(memory, "work")} == {"Port 1", "Port 2"}
            if fault.raised:
                memory.libraries.move(record.id, "work")
            assert (texts(memory), texts(memory, "work")) == ([], ["Port 1", "Port 2"])
            assert [hit.text for hit in memory.scoped(library="work").search("port")] == ["Port 2"]


def test_a_backup_is_whole_or_leaves_the_earlier_one(opened, tmp_path):
    file = tmp_path / "memory.zip"
    with opened() as memory:
        memory.transfer.backup(file)
        memory.add("New")

    def back_up():
        with opened() as memory:
            memory.transfer.backup(file, replace=True)

    for fault in each_fault(tmp_path, back_up):
        with zipfile.ZipFile(file) as archive:
            assert archive.testzip() is None
            assert len(archive.namelist()) in ((2, 3) if fault.raised else (3,))


def drift_apart(laptop, desktop, share):
    edited, forgotten = laptop.add("first"), laptop.add("The quokka")
    share()
    laptop.search("quokka")
    laptop.add("Port 1", key="port")
    desktop.add("Port 2", key="port")
    desktop.update(edited.id, "second")
    desktop.forget(forgotten.id)
    desktop.observe("s", "user", "A walrus")


def assert_merged(memory):
    assert files_holding(memory.home, "quokka") == []
    standing = sorted((record.content, record.status, len(record.history)) for record in memory.list())
    assert standing == [("Port 1", "candidate", 0), ("Port 2", "disputed", 0), ("second", "candidate", 1)]
    assert len(memory.recall.turns("s")) == 1


def test_a_restore_completes_when_repeated(opened, tmp_path):
    file = tmp_path / "memory.zip"
    with opened() as laptop, opened("desktop") as desktop:
        drift_apart(laptop, desktop, lambda: (laptop.transfer.backup(file), desktop.transfer.restore(file)))
        desktop.transfer.backup(file, replace=True)

    def restore():
        with opened() as memory:
            memory.transfer.restore(file)

    for fault in each_fault(tmp_path / "laptop", restore):
        with opened() as memory:
            assert "Port 1" in texts(memory) and {"first", "second"} & set(texts(memory))
            if fault.raised:
                memory.transfer.restore(file)
            assert_merged(memory)


def test_a_sync_completes_when_repeated(opened, remote, tmp_path):
    with opened() as laptop, opened("desktop") as desktop:
        drift_apart(laptop, desktop, lambda: remote.sync(laptop, desktop, dialogue=True))
        remote.sync(desktop)

    def sync():
        with opened() as memory:
            memory.transfer.sync()

    for fault in each_fault(tmp_path, sync):
        with opened() as memory:
            assert "Port 1" in texts(memory) and {"first", "second"} & set(texts(memory))
            if fault.raised:
                memory.transfer.sync()
            assert_merged(memory)
            assert not (memory.home / "cache" / "sync").exists()
        assert sum(name.startswith("archive/experience/") for name in remote.names()) == 3
