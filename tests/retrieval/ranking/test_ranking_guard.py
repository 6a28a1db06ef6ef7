"""The project's own small set, as a guard against a worse ranking. The bounds lie a few cases under today's figures."""

import importlib
from statistics import mean
from uuid import uuid4

import pytest
from support import CHECKOUT


@pytest.fixture
def own_set(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    return importlib.import_module("own_set")


def given(memory, prompt):
    text = memory.context(prompt, session_id=uuid4().hex)
    return text if 'kind="memories"' in text else ""


@pytest.mark.parametrize(("fixture", "first", "injected"), [("with_model", 0.93, 0.8), ("memory", 0.85, 0.6)])
def test_the_right_record_comes_first_and_unasked_and_other_prompts_get_nothing(
    request, own_set, fixture, first, injected
):
    memory, cases = request.getfixturevalue(fixture), own_set.cases()
    records = memory.add_many({"content": case.text} for case in cases)
    asked = [(prompt, record) for case, record in zip(cases, records, strict=True) for prompt in case.prompts]
    unrelated = [prompt for prompts in own_set.unrelated().values() for prompt in prompts[::2]]
    assert mean([hit.id for hit in memory.search(prompt, limit=1)] == [record.id] for prompt, record in asked) >= first
    assert mean(record.short_id in given(memory, prompt) for prompt, record in asked) >= injected
    assert mean(bool(given(memory, prompt)) for prompt in unrelated) <= 0.05


def test_an_unrelated_prompt_gets_nothing_however_important_and_fresh_the_records(either):
    either.add("The staging database listens on port 6543", importance=10)
    for prompt in ("How long should I boil an egg?", "ok, thanks", "好的，继续", "明天的天气怎么样"):
        assert given(either, prompt) == ""
    assert "6543" in given(either, "Which port does the staging database listen on?")


def test_pasted_code_neither_hides_a_question_nor_asks_one(either, own_set):
    either.add("The staging database listens on port 6543")
    either.add("Raise an error if the input is invalid")
    for variant in (0, 6, 12):
        text = given(either, own_set.with_code("Which port does the staging database listen on?", variant))
        assert "6543" in text
        assert "Raise an error" not in text


def test_confidence_in_a_record_does_not_depend_on_the_others(either, own_set):
    def confidence():
        hits = either.search("which port does the staging database use")
        return next(hit.score_components["confidence"] for hit in hits if hit.id == record.id)

    record = either.add("The staging database listens on port 6543")
    alone = confidence()
    either.add_many({"content": f"The staging database has a table t{number}"} for number in range(20))
    assert confidence() == pytest.approx(alone, abs=1e-5)


def test_one_injection_holds_no_near_duplicates(either):
    for start in ("The", "Our", "Note: the"):
        either.add(f"{start} staging database listens on port 6543 behind the bastion called heron")
    assert given(either, "Which port does the staging database listen on?").count("6543") == 1


def test_a_word_in_common_does_not_outrank_the_meaning(with_model):
    with_model.add("Keep replies free of emoji")
    right = with_model.add("Predictions are stored as one parquet file per coast")
    assert with_model.search("how are forecasts kept on disk")[0].id == right.id


@pytest.mark.parametrize(
    ("claim", "prompt"),
    [("部署前必须先运行数据库迁移", "部署之前要做什么？"), ("日志保存三十天后自动删除", "日志会保存多久？")],
)
def test_chinese_question_words_do_not_count_against_a_match(either, claim, prompt):
    either.add(claim)
    assert claim in given(either, prompt)
