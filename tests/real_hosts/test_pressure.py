"""The context fills in small steps, on each host's default settings, until the host itself compacts."""

import pytest
from real_hosts.scripted_model import Reply
from real_hosts.test_every_host import FILLER, split_at_compaction

# Shares of the point at which the host is expected to compact: close together around 70% and around 100%.
CLIMB = (0.2, 0.4, 0.6, 0.68, 0.72, 0.85, 0.98, 1.01)


def check_the_climb(host, compacts_at, **environment):
    steps = [host.shell("sh build.sh", tokens=int(share * compacts_at)) for share in CLIMB]
    before, (after,) = split_at_compaction(host.ask(f"Build it. {FILLER}", *steps, Reply("Done."), **environment))

    # Each request follows a step. So the host went on at 98%, and compacted at 101%.
    notices = [len(request.injected("pressure")) for request in before[1:]]
    assert notices == [int(share > 0.7) for share in CLIMB[:-1]]
    assert after.injected("pressure") + after.injected("recovery") == []


def test_the_notice_comes_at_70_percent_of_where_the_host_compacts(host):
    check_the_climb(host, host.compacts_at)


@pytest.fixture
def claude(user):
    return user.hosts["claude"]


def test_claude_with_a_window_of_200k(claude):
    check_the_climb(claude, 167_000, CLAUDE_CODE_DISABLE_1M_CONTEXT="1")


def test_claude_after_its_autocompact_command_and_with_a_small_output_reserve(claude):
    claude.user.run(["claude", "-p", "/autocompact 150k"], **claude.environment())
    check_the_climb(claude, 135_000, CLAUDE_CODE_MAX_OUTPUT_TOKENS="2000")


def test_a_compaction_point_that_no_hook_can_see_is_known_in_claudes_next_conversation(claude, monkeypatch):
    command = claude.command
    monkeypatch.setattr(claude, "command", lambda *how: [*command(*how), "--settings", '{"autoCompactWindow": 200000}'])
    steps = [claude.shell("sh build.sh", tokens=tokens) for tokens in (150_000, 160_000, 168_000)]
    _, (after,) = split_at_compaction(claude.ask(f"Build it. {FILLER}", *steps, Reply("Done.")))
    assert len(after.injected("recovery")) == 1

    check_the_climb(claude, 167_000)
