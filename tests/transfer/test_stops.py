"""A stop travels with the record or the turn that it is about."""

from support import call_of

from expmem.records.stopping import list_stopped, set_stopped


def stopped(memory):
    return [item.id for item in list_stopped(call_of(memory))]


def stop_two(memory):
    ids = [memory.add("Wrong").id, memory.observe("s", "assistant", "Also wrong").id]
    for name in ids:
        set_stopped(call_of(memory), name, True)
    return ids


def test_a_backup_holds_stops_and_an_older_one_does_not_repeat_them(laptop, desktop, tmp_path):
    ids = stop_two(laptop)
    laptop.transfer.backup(tmp_path / "all.zip")
    assert desktop.transfer.restore(tmp_path / "all.zip").received.turns == 1
    assert stopped(desktop) == ids
    for name in ids:
        set_stopped(call_of(desktop), name, False)
    desktop.transfer.restore(tmp_path / "all.zip")
    assert stopped(desktop) == []


def test_a_sync_carries_a_turns_stop_only_with_dialogue_and_carries_the_undoing(laptop, desktop, remote):
    ids = stop_two(laptop)
    remote.sync(laptop, desktop)
    assert stopped(desktop) == ids[:1] and "recall/stopped.jsonl" not in remote.names()
    assert remote.sync(laptop, dialogue=True).sent.turns == 1
    remote.sync(desktop, dialogue=True)
    assert stopped(desktop) == ids
    for name in ids:
        set_stopped(call_of(desktop), name, False)
    remote.sync(desktop, laptop)
    assert stopped(laptop) == []
