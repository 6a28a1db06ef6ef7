"""Where Claude Code compacts: by its settings, and by what its logs have shown."""

import json
from pathlib import Path
from uuid import uuid4

import pytest
from hook_driver import Conversation

OPUS = "claude-opus-5-6"


class Chat(Conversation):
    def __init__(self, home, model=OPUS, window=1_000_000):
        super().__init__("claude", home)
        self.model, self.window = model, window
        self.fire("SessionStart")

    def reply(self, tokens):
        message = {"id": str(uuid4()), "model": self.model, "content": [], "usage": {"input_tokens": tokens}}
        for _ in ("text", "tool call"):  # each has a line
            self.write({"type": "assistant", "message": message})

    def is_told_at(self, tokens):
        self.reply(tokens)
        return 'kind="pressure"' in self.tool(model=self.model, context_window={"context_window_size": self.window})

    def compact(self, *climb, trigger="auto"):
        for tokens in climb:
            self.is_told_at(tokens)
        self.fire("SessionStart", source="compact")
        facts = {"trigger": trigger, "preTokens": climb[-1], "postTokens": 3_000}
        self.write({"type": "system", "subtype": "compact_boundary", "compactMetadata": facts})
        self.is_told_at(5_000)

    def expects(self, point):
        return [self.is_told_at(int(share * point)) for share in (0.695, 0.705)] == [False, True]


@pytest.mark.parametrize(
    ("model", "window", "point"),
    [(OPUS, 1_000_000, 367_000), (OPUS, 200_000, 167_000), ("deepseek-chat", 1_000_000, 947_000)],
)
def test_default_settings(home, model, window, point):
    assert Chat(home, model, window).expects(point)


@pytest.mark.parametrize(
    ("settings", "point"),
    [
        ({"modelSettings": {OPUS: {"autoCompactWindow": 700_000}}}, 667_000),
        ({"modelSettings": {OPUS: {"autoCompactWindow": 300_000}}, "autoCompactWindow": 200_000}, 267_000),
        ({"modelSettings": {OPUS: {"autoCompactWindow": "auto"}}, "autoCompactWindow": 200_000}, 367_000),
        ({"modelSettings": {"claude-other": {"autoCompactWindow": 300_000}}}, 367_000),
        ({"modelSettings": [], "autoCompactWindow": 200_000}, 167_000),
    ],
)
def test_a_window_set_for_one_model(home, settings, point):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(json.dumps(settings))
    assert Chat(home).expects(point)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5-20250929", "claude-sonnet-4-5[1m]"])
def test_the_settings_name_a_model_by_its_short_name(home, model):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text('{"modelSettings": {"claude-sonnet-4-5": {"autoCompactWindow": 150000}}}')
    assert Chat(home, model).expects(117_000)


@pytest.mark.parametrize(("output_tokens", "point"), [("4000", 383_000), ("64000", 367_000), ("many", 367_000)])
def test_the_output_reserve(home, monkeypatch, output_tokens, point):
    monkeypatch.setenv("CLAUDE_CODE_MAX_OUTPUT_TOKENS", output_tokens)
    assert Chat(home).expects(point)


@pytest.mark.parametrize("point", [200_000, 900_000])
def test_an_automatic_compaction_is_believed_here_and_later_but_not_for_another_model(home, point):
    chat = Chat(home)
    chat.compact(point - 20_000, point - 10_000, point)
    assert chat.expects(point)
    assert Chat(home).expects(point)
    assert Chat(home, "claude-other").expects(367_000)
    assert Chat(home, window=200_000).expects(167_000)


@pytest.mark.parametrize(("climb", "trigger"), [((90_000, 100_000), "manual"), ((300_000, 900_000), "auto")])
def test_a_manual_compaction_or_one_after_a_leap_proves_nothing(home, climb, trigger):
    Chat(home).compact(*climb, trigger=trigger)
    assert Chat(home).expects(367_000)


def test_a_compaction_under_other_settings_proves_nothing(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000")
    chat = Chat(home)
    chat.compact(140_000, 150_000)
    monkeypatch.delenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW")
    assert chat.expects(367_000)


def test_a_compaction_in_a_conversation_with_a_window_of_its_own_proves_nothing(home):
    chat = Chat(home)
    chat.write({"type": "system", "subtype": "informational", "tag": "auto_compact_window"})
    chat.compact(460_000, 475_000)
    assert Chat(home).expects(367_000)


def test_a_point_that_a_conversation_has_gone_well_past_is_given_up(home):
    Chat(home).compact(90_000, 100_000)
    Chat(home).is_told_at(130_000)
    assert Chat(home).expects(367_000)
