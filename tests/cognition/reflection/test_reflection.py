import json
import multiprocessing
from pathlib import Path

import pytest
from support import run_cli

from expmem import InvalidInput, Memory

FLAKY = [f"The flaky checkout test number {n} fails when the clock is not frozen" for n in range(3)]
DOCKER = [f"Docker image {n} builds faster with layer caching of dependencies" for n in range(3)]


def prepared_run(memory):
    memory.add_many({"content": text} for text in FLAKY + DOCKER)
    run = memory.reflection.start()
    (question,) = memory.reflection.prepare(run.id, ["Why is the checkout test flaky?"]).questions
    return run, {"question_id": question.id, "content": "Freeze the clock", "source_memory_ids": [question.hits[0].id]}


def test_a_run_opens_at_thirty_points_and_not_before(memory):
    memory.add_many({"content": f"fact {n}", "importance": points} for n, points in enumerate((10, 10, 9)))
    assert memory.reflection.runs() == []
    memory.add("one more", importance=1)
    (run,) = memory.reflection.runs()
    assert (run.status, run.trigger, run.total_importance) == ("pending", "importance", 30)


def test_a_run_goes_from_pending_to_completed_and_only_adds(memory, home):
    run, insight = prepared_run(memory)
    sources = {record.path: Path(record.path).read_bytes() for record in memory.list()}
    file = home / "reflection-runs" / f"{run.id}.json"
    assert (run.status, json.loads(file.read_text())["status"]) == ("pending", "prepared")
    (saved,) = memory.reflection.commit(run.id, [insight]).insights
    assert (saved.kind, saved.status, saved.source_ids) == ("insight", "candidate", insight["source_memory_ids"])
    assert json.loads(file.read_text())["status"] == "completed"
    assert {path: Path(path).read_bytes() for path in sources} == sources
    memory.add("small", importance=1)
    assert [run.status for run in memory.reflection.runs()] == ["completed"]


def test_themes_group_what_belongs_together(memory):
    memory.add_many({"content": text} for text in FLAKY + DOCKER)
    themes = memory.reflection.themes(memory.reflection.start().id)
    assert sorted(sorted(theme.examples.values()) for theme in themes) == [DOCKER, FLAKY]


def test_an_insight_must_cite_what_was_retrieved_for_its_question(memory):
    run, insight = prepared_run(memory)
    unretrieved = memory.add("Unrelated walrus").id
    for bad, cause in (
        ({"source_memory_ids": [unretrieved]}, "not retrieved"),
        ({"source_memory_ids": []}, "source"),
        ({"question_id": "invented"}, "no question"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            memory.reflection.commit(run.id, [insight | bad])
    assert memory.list(kinds=["insight"]) == []
    assert memory.reflection.get(run.id).status == "prepared"


def test_every_step_can_be_repeated(memory):
    run, insight = prepared_run(memory)
    assert memory.reflection.start().id == run.id
    again = memory.reflection.prepare(run.id, ["Why is the checkout test flaky?"])
    assert again.questions[0].id == insight["question_id"]
    first = memory.reflection.commit(run.id, [insight])
    assert memory.reflection.commit(run.id, [insight | {"content": "Other words"}]) == first


def commit_when_all_are_ready(home, project, run_id, insight, barrier, results):
    with Memory(home, project) as memory:
        reflection = memory.reflection
        barrier.wait()
        results.put([(record.id, record.content) for record in reflection.commit(run_id, [insight]).insights])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_eight_simultaneous_commits_give_one_set_of_insights(memory, home, project):
    run, insight = prepared_run(memory)
    memory.close()
    processes = multiprocessing.get_context("fork")
    barrier, results = processes.Barrier(8), processes.Queue()
    for n in range(8):
        arguments = (home, project, run.id, insight | {"content": f"Wording {n}"}, barrier, results)
        processes.Process(target=commit_when_all_are_ready, args=arguments, daemon=True).start()
    answers = [results.get(timeout=120) for _ in range(8)]
    (saved,) = memory.list(kinds=["insight"])
    assert answers == [[(saved.id, saved.content)]] * 8
    assert saved.history == []


def test_a_run_may_end_with_no_insight(memory):
    run, _ = prepared_run(memory)
    committed = memory.reflection.commit(run.id)
    assert (committed.run.status, committed.insights) == ("completed", [])
    with pytest.raises(InvalidInput, match="nothing to reflect on"):
        memory.reflection.start()


def test_a_cancelled_run_takes_no_commit_and_does_not_open_again(memory):
    run, insight = prepared_run(memory)
    assert memory.reflection.cancel(run.id).status == "cancelled"
    with pytest.raises(InvalidInput, match="cancelled"):
        memory.reflection.commit(run.id, [insight])
    memory.add("small", importance=1)
    assert [run.status for run in memory.reflection.runs()] == ["cancelled"]


def test_an_ignored_run_does_not_nag(memory, clock):
    memory.add_many({"content": text} for text in FLAKY + DOCKER)
    told = ['kind="reflection"' in memory.context("hello", session) for session in ("a", "a", "b", "c")]
    assert told == [True, False, False, False]
    clock.advance(days=2)
    assert 'kind="reflection"' in memory.context("hello", "d")


def test_an_insight_can_be_the_source_of_a_later_one(memory):
    run, insight = prepared_run(memory)
    (first,) = memory.reflection.commit(run.id, [insight]).insights
    later = memory.reflection.start()
    (question,) = memory.reflection.prepare(later.id, ["When do we freeze the clock?"]).questions
    cited = {"question_id": question.id, "content": "Control time in tests", "source_memory_ids": [first.id]}
    (second,) = memory.reflection.commit(later.id, [cited]).insights
    tree = memory.reflection.sources(second.id)
    assert [tree.sources[0].id, tree.sources[0].sources[0].id] == [first.id, *insight["source_memory_ids"]]


@pytest.mark.parametrize("filler", ['say "quoted" \\ things\n', "缓存在高峰期失效。"])
def test_prepare_stays_under_twelve_thousand_characters(memory, tool, filler):
    memory.add_many({"content": f"cache {n} {filler * 300}", "title": f"cache {n} " * 90} for n in range(40))
    tool("reflect", action="start")
    answer = tool("reflect", action="prepare", questions=[f"{n} cache " * 37 for n in range(3)])
    assert all(question["hits"] for question in answer["questions"])
    assert len(json.dumps(answer, indent=2, ensure_ascii=False)) < 12_000


def test_a_person_reflects_from_the_command_line():
    cited = run_cli("add", FLAKY[0], "--json").json["id"][:8]
    assert "flaky" in run_cli("reflect", "start").out
    assert cited in run_cli("reflect", "prepare", "--question", "Why is the test flaky?").out
    done = run_cli("reflect", "commit", "--insight", "Freeze the clock", "--cite", cited, "--json").json
    assert done["run"]["status"] == "completed"
    tree = run_cli("reflect", "sources", done["insights"][0]["id"]).out.splitlines()
    assert tree[1:] == ["  asked: Why is the test flaky?", f"  {cited} experience  {FLAKY[0]}"]
