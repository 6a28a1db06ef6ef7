"""A conversation's counts of tokens, from the samples of each host's log."""

from pathlib import Path

import pytest

from expmem.conversations.pressure import MOST_POINTS, Point, pressure_points
from expmem.hosts.registry import get_host
from expmem.recall.log_file import LogFile
from expmem.recall.log_reader import Fill

SAMPLES = Path(__file__).parent.parent / "samples" / "hosts"
COMPACTED = [f"{host}/compaction" for host in ("claude", "codex", "copilot", "qwen", "gemini")]
COMPACTED += ["dsh/v4-compaction", "dsh/v0-compaction"]


@pytest.mark.parametrize("sample", COMPACTED)
def test_a_hosts_log_shows_the_drop_at_a_compaction(sample):
    (log,) = (path for path in (SAMPLES / sample).rglob("*.jsonl*") if "hook" not in path.name)
    fills = list(filter(None, map(get_host(sample.partition("/")[0]).log_reader().fill_at, LogFile(log))))
    used = [point.used for point in pressure_points(fills, [])]
    at = used.index(None)
    assert max(used[:at]) > used[at + 1] and all(fill.at for fill in fills)


def test_each_count_takes_the_limit_that_held_at_its_time():
    events = [{"type": "pressure", "at": at, "used": 1, "limit": limit} for at, limit in ((2, 100), (4, 200))]
    points = pressure_points([Fill(1, 10), Fill(3, 20), Fill(3, 20), Fill(5, 30)], events)
    assert points == [Point(1, 10, 100), Point(3, 20, 100), Point(5, 30, 200)]


def test_a_long_conversation_keeps_its_compactions_and_its_end():
    fills = [Fill(n, n, compacted=n == 1_234) for n in range(1, 2_001)]
    used = [point.used for point in pressure_points(fills, [])]
    at = used.index(None)
    assert (used[at - 1 : at + 2], used[-1]) == ([1_233, None, 1_234], 2_000) and len(used) <= MOST_POINTS + 4
