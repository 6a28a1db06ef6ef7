import re

import pytest
from support import call_of

from expmem.cognition.injection import blocks
from expmem.cognition.injection.inject import Moment, inject


def at(memory, event="start", **fields):
    return inject(call_of(memory), Moment(event=event, **{"session_id": "chat", "host": "dsh", **fields}))


@pytest.fixture
def memory(configured):
    return configured(reflection_enabled=False, pressure_recovery=False)


@pytest.mark.parametrize(
    "moment",
    [{}, {"compacted": True}, {"agent_id": "a"}, {"event": "tool", "agent_id": "a"}, {"subagent": True}],
    ids=["start", "compaction", "subagent's start", "subagent's first tool", "subagent with a session"],
)
def test_every_rule_is_in_the_pack_on_a_line_with_its_id(memory, moment):
    rules = memory.add_many(
        {"content": f"Start names of kind {n}\nwith p{n}_", "kind": ("habit", "convention")[n % 2], "importance": 1}
        for n in range(100)
    )
    rules.append(memory.scoped(workspace=None).add("Answer in Chinese", kind="habit"))
    lines = at(memory, **moment).splitlines()
    assert {f"- [{rule.id[:8]}] {' '.join(rule.content.split())}" for rule in rules} <= set(lines)


def test_a_subagent_gets_the_rules_once_and_not_where_work_stopped(memory):
    assert at(memory, agent_id="early") == ""
    memory.add("Use pnpm", kind="convention")
    memory.observe("earlier", "user", "Now port the parser")
    assert "port the parser" in at(memory)
    pack = at(memory, agent_id="a")
    assert ("Use pnpm" in pack, "port the parser" in pack) == (True, False)
    assert at(memory, "tool", agent_id="a") == ""


def test_rules_that_do_not_fit_are_counted_and_come_by_prompt(memory):
    memory.add_many({"content": f"Rule {n}: " + "so " * 30, "kind": "convention"} for n in range(450))
    memory.add("The lighthouse export needs the staging VPN", kind="convention", importance=1)
    pack = at(memory)
    assert 5_800 < len(pack) <= 6_000
    assert f"{451 - pack.count('- [')} more did not fit" in pack
    assert "lighthouse" not in pack
    told = memory.context("does the lighthouse export need the staging VPN?")
    assert len(told) <= 6_500
    assert re.search(rf'"memories">\n{blocks.INSTRUCTIONS}\n- \[\w+\] The lighthouse', told)


def test_the_users_rules_get_room_before_an_agents(memory, tool):
    memory.add("Use pnpm", kind="convention", importance=1)
    for n in range(20):
        tool("write", content=f"Rule {n}: " + "so " * 150, kind="convention", importance=10)
    assert "Use pnpm" in at(memory, session_id="next")


def test_an_answer_fits_a_host_that_counts_bytes(configured):
    memory = configured(reflection_enabled=False, inject_session_chars=8_000, inject_max_chars=8_000)
    memory.add_many({"content": f"规则{n}：" + "提交之前先运行测试" * 5, "kind": "habit"} for n in range(200))
    memory.add("灯塔导出任务需要连接预发布网络。" * 600)
    told = at(memory, "prompt", prompt="灯塔导出任务需要连接预发布网络吗", used_tokens=9, limit_tokens=10)
    assert re.findall(r'<expmem kind="(\w+)">', told) == ["session", "memories", "pressure"]
    assert 8_000 < len(told.encode()) < 9_900


def test_a_smaller_pack_can_be_asked_for(configured):
    memory = configured(reflection_enabled=False, inject_session_chars=900)
    memory.add_many({"content": f"Rule number {n}", "kind": "habit"} for n in range(100))
    assert 700 < len(at(memory)) <= 900


def test_a_rule_that_was_cut_short_still_comes_whole_by_prompt(memory):
    memory.add("The lighthouse export needs the staging VPN. " + "Really. " * 80 + "The end.", kind="convention")
    assert "The end" not in at(memory)
    assert "The end" in at(memory, "prompt", prompt="does the lighthouse export need the staging VPN?")
