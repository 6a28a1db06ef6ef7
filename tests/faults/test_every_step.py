"""Each file-system step of an operation fails in turn, as on a full disk and as in a crash."""

import itertools
from contextlib import suppress

import pytest
from fault_injection import CRASH, Crash, Fault, each_fault, striking
from support import files_holding, open_memory

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(home):
    return lambda: open_memory(home, watch=False)


def found(memory, query, **more):
    return [hit.text for hit in memory.search(query, **more)]


def through(opened, call):
    def operation():
        with opened() as memory:
            return call(memory)

    return operation


def test_superseding_happens_wholly_or_not_at_all(opened, home):
    with opened() as memory:
        old = [memory.add(f"The port is {number}").id for number in (8080, 8081)]
        memory.search("port")

    def supersede(memory):
        return memory.add("The port is 9090", supersedes=old)

    outcomes = set()
    for fault in each_fault(home, through(opened, supersede)):
        with opened() as memory:
            current = tuple(sorted(found(memory, "port")))
            assert fault.raised or current == ("The port is 9090",)
            outcomes.add(current)
            supersede(memory)
            assert sorted(record.status for record in memory.list()) == ["candidate", "superseded", "superseded"]
    assert outcomes == {("The port is 8080", "The port is 8081"), ("The port is 9090",)}


def test_a_commit_that_was_cut_off_completes_with_one_set_of_insights(opened, home):
    with opened() as memory:
        memory.add("The build fails without the cache")
        run = memory.reflection.start()
        questions = memory.reflection.prepare(run.id, ["Why does the build fail?", "What is the cache for?"]).questions
        insights = [
            {"question_id": each.id, "content": f"Answer {number}", "source_memory_ids": [each.hits[0].id]}
            for number, each in enumerate(questions)
        ]

    def commit(memory):
        return memory.reflection.commit(run.id, insights)

    for fault in each_fault(home, through(opened, commit)):
        with opened() as memory:
            if memory.reflection.get(run.id).status == "completed":
                assert len(memory.list(kinds=["insight"])) == 2
            else:
                assert fault.raised
            committed = commit(memory)
            saved = memory.list(kinds=["insight"])
            assert sorted((each.content, each.history) for each in saved) == [("Answer 0", []), ("Answer 1", [])]
            assert sorted(committed.run.insight_memory_ids) == sorted(each.id for each in saved)


def test_a_forgetting_that_was_cut_off_hides_all_or_nothing_and_completes(opened, home):
    with opened() as memory:
        earlier = memory.add("The tank was green")
        doomed = memory.add("The tank holds a zebrafish", supersedes=[earlier.id])
        run = memory.reflection.start()
        (question,) = memory.reflection.prepare(run.id, ["Where is the zebrafish?"]).questions
        insight = {"question_id": question.id, "content": "It swims", "source_memory_ids": [doomed.id]}
        memory.reflection.commit(run.id, [insight])
        memory.search("tank", tier="all")

    for fault in each_fault(home, through(opened, lambda memory: memory.forget(doomed.id))):
        assert fault.raised or files_holding(home, "zebrafish") == []
        with opened() as memory:
            is_buried = (home / "archive" / "tombstones" / f"{doomed.id}.json").exists()
            assert found(memory, "tank") == ([] if is_buried else [doomed.content])
            memory.forget(doomed.id)
            assert {record.content: record.status for record in memory.list()} == {
                "It swims": "candidate",
                "The tank was green": "superseded",
            }
        assert files_holding(home, "zebrafish") == []


def test_forgetting_a_conversation_that_was_cut_off_hides_all_or_nothing_and_completes(opened, home):
    with opened() as memory:
        memory.observe("doomed", "user", "The tank holds a zebrafish", at="2026-01-01")
        memory.observe("doomed", "user", "The tank lost its zebrafish", at="2026-01-02")
        memory.observe("kept", "user", "The tank holds a trout", at="2026-01-02")
        memory.search("tank", tier="all")
    forgotten = home / "recall" / "forgotten.jsonl"

    for fault in each_fault(home, through(opened, lambda memory: memory.recall.forget("doomed"))):
        assert fault.raised or files_holding(home, "zebrafish") == []
        with opened() as memory:
            is_noted = forgotten.exists() and "doomed" in forgotten.read_text()
            assert len(found(memory, "tank", tier="recall")) == (1 if is_noted else 3)
            memory.recall.forget("doomed")
            assert found(memory, "tank", tier="recall") == ["The tank holds a trout"]
        assert files_holding(home, "zebrafish") == []


def test_a_running_process_sees_what_a_writer_that_died_left(opened, home):
    """Without a watcher or a scan: the writer's intent alone tells it where to look."""
    with opened() as running:
        running.add("first")
        for number in itertools.count(1):
            with opened() as writer, suppress(Crash), striking(fault := Fault(CRASH, number)):
                writer.add(f"text {number}")
            assert len(running.list()) == len(list(home.glob("archive/*/*.json")))
            if not fault.step:
                break
        assert 2 < len(running.list()) <= number
