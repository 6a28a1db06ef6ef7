from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import open_memory

from expmem.retrieval.language.dates import periods

NOW = datetime(2026, 5, 14, 12, tzinfo=UTC)  # a Thursday


def days(query, now=NOW):
    """The first and the last day of each period."""
    bounds = ((period.start, period.end - 1) for period in periods(query, now))
    return [tuple(datetime.fromtimestamp(time, now.tzinfo).date().isoformat() for time in pair) for pair in bounds]


@pytest.mark.parametrize(
    ("queries", "first", "last"),
    [
        ("what broke yesterday|昨天的报错", "2026-05-13", "2026-05-13"),
        ("last Tuesday|on Tuesday|这周二|2 days ago|前天|两天前", "2026-05-12", "2026-05-12"),
        ("上周二|上个星期二", "2026-05-05", "2026-05-05"),
        ("last Thursday", "2026-05-07", "2026-05-07"),
        ("last week|a week ago|上周|上周一起讨论的", "2026-05-04", "2026-05-10"),
        ("last weekend|上周末", "2026-05-09", "2026-05-10"),
        ("last month|上个月", "2026-04-01", "2026-04-30"),
        ("in March|March 2026|2026-03|三月|3月份|今年3月", "2026-03-01", "2026-03-31"),
        ("in December|last December|十二月|去年12月", "2025-12-01", "2025-12-31"),
        ("3 March 2025|March 3rd, 2025|2025-03-03|2025年3月3日", "2025-03-03", "2025-03-03"),
        ("last year|in 2025|去年|2025年", "2025-01-01", "2025-12-31"),
        ("in the past three days|最近三天", "2026-05-11", "2026-05-14"),
    ],
)
def test_a_named_period(queries, first, last):
    for query in queries.split("|"):
        past = [period for period in days(query) if period[0] <= NOW.date().isoformat()]
        assert past[0] == (first, last), query


@pytest.mark.parametrize(
    "query", ["you may march on", "port 2025", "31 February 2025", "the last day of a sprint", "这个周期", "13月"]
)
def test_words_that_only_look_like_a_date(query):
    assert days(query) == []


def test_days_are_those_of_the_persons_own_time_zone():
    shanghai = datetime(2026, 5, 14, 1, tzinfo=timezone(timedelta(hours=8)))
    assert periods("today", shanghai)[0].start == datetime(2026, 5, 13, 16, tzinfo=UTC).timestamp()


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.sampled_from([*"0139十两上个周月年日前- ", "999 ", "2024", "last ", "in may ", "years ", "ago"]), max_size=9
    ),
    st.dates(date(2000, 1, 1), date(2100, 1, 1)),
)
def test_any_words_give_periods_that_run_forwards(words, today):
    assert all(start < end for start, end in periods("".join(words), datetime.combine(today, NOW.timetz())))


@pytest.mark.parametrize(
    ("query", "day"),
    [
        ("the deploy that failed last Tuesday", "05-12"),
        ("the deploy that failed in March", "03-10"),
        ("上周部署失败", "05-06"),
        ("the deploy that failed", "05-14"),
    ],
)
def test_a_date_in_the_query_chooses_among_equal_records_and_turns(home, query, day):
    with open_memory(home, watch=False, clock=lambda: NOW) as memory:
        for each in ("03-10", "04-20", "05-06", "05-12", "05-14"):
            at, text = f"2026-{each}T11:00:00Z", f"The deploy failed, 部署失败: build x{each.replace('-', '')}"
            memory.add(text, created_at=at)
            memory.observe(each, "user", text, at=at)
        for tier in ("archive", "recall"):
            assert memory.search(query, tier=tier)[0].text.endswith(day.replace("-", "")), tier


@pytest.mark.parametrize(
    "query",
    [
        *("this may fail", "this may be why", "this may not work", "the last may differ", "step 2 may fail"),
        *("Python 3.12 may break it", "timeout of 2000 ms", "a limit of 2000", "a buffer of 2048.", "in 2000 ms"),
        *("it ends in 1999 rows", "done in 2000ms", "in 2000.5 seconds", "during 2000 iterations", "since 2048 bytes"),
    ],
)
def test_verbs_and_quantities_are_no_dates(query):
    assert days(query) == []


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what did we ship this May?", "2026-05-01"),
        ("last March we moved", "2026-03-01"),
        ("the outage on 2 May", "2026-05-02"),
        ("in 2024, what broke", "2024-01-01"),
        ("the end of 2024", "2024-01-01"),
        ("in 2024 we used pip", "2024-01-01"),
    ],
)
def test_the_same_words_as_dates(query, first):
    assert days(query)[0][0] == first
