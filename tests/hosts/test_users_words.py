"""Whatever way the user's words take into a host, they become a user turn, and nobody else's do."""

import json
import shutil
from pathlib import Path

import orjson
import pytest
from support import SAMPLES, files_holding, open_memory, run_cli

from expmem.hosts.registry import get_host, log_readers
from expmem.model.ids import derive_id
from expmem.recall.log_reader import Header, Message, ReaderState

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit). "
SAID = REFUSED + "To tell you how to proceed, the user said:\n"
TRANSCRIPT = "\n\nIf you need specific details from before exiting plan mode (like code), read the transcript at: /t"
ASKED = {"id": "unit", "question": "Which unit?", "options": [{"label": "Grams"}, {"label": "No"}]}
QUESTION = ("assistant", "Which unit?")
CHOICE = ("assistant", "Which unit?\nThe user chose: Grams")
DONE = {"type": "assistant", "message": {"content": "Done."}}


def read(host, *events, parent=None):
    """Read each event with a new reader and a saved state, as hooks do."""
    state, messages = ReaderState(inherited=0), []
    for n, event in enumerate(events):
        common = {"uuid": f"u{n}", "sessionId": "s", "seq": n, "time": 1000 + n, "timestamp": 1000 + n}
        messages += log_readers()[host](Path("log"), Header("s", "/w", 1, parent), state).read(common | event)
        state = ReaderState(**orjson.loads(orjson.dumps(state)))
    kept = [one for one in messages if isinstance(one, Message) and (one.role != "tool" or one.failed)]
    assert len({one.id for one in kept}) == len(kept)
    return [(one.role, one.text) for one in kept]


def typed(turns):
    return "\n".join(text for role, text in turns if role == "user")


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def call(name, **arguments):
    return {
        "type": "assistant",
        "message": {"content": [{"type": "tool_use", "id": "c", "name": name, "input": arguments}]},
    }


def result(text, *beside, failed=False, **more):
    texts = [{"type": "text", "text": words} for words in beside]
    return user([{"type": "tool_result", "tool_use_id": "c", "content": text, "is_error": failed}, *texts], **more)


def queue(operation, content=None, **more):
    return {"type": "queue-operation", "operation": operation, "content": content, **more}


def event(**payload):
    return {"type": "event_msg", "payload": payload}


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, "call_id": "c", **payload}}


def dsh(kind, **data):
    return {"type": kind, "data": data} | ({"surfaceOp": "append"} if kind in ("user/message", "tool/result") else {})


def backfilled(sample, scratch_homes):
    for folder in filter(Path.is_dir, (SAMPLES / "field" / sample).iterdir()):
        shutil.copytree(folder, scratch_homes / f".{folder.name}")
    assert run_cli("recall", "backfill").code == 0
    with open_memory(workspace="/srv/bakery") as memory:
        return [turn for one in memory.recall.conversations() for turn in memory.recall.turns(one.session_id)]


@pytest.mark.parametrize(
    ("sample", "words", "others"),
    [
        (
            "codex-ide-wrapper",
            ["Make the receipt font larger.", "Shrink the logo.", "Translate the footer into Dutch."],
            [],
        ),
        ("codex-old-failure-lost", ["Build it."], [("tool", "make\nmake: no rule for target icing")]),
        ("codex-plan-lost", ["Plan the delivery feature."], [("assistant", "# Delivery plan\nVans leave at five.")]),
        ("plan-as-user", [], [("assistant", "# Plan\nDrop the gift card table.")]),
        ("rejection-words-as-tool", ["Never touch the allergen list.", "Tidy the order form."], []),
    ],
)
def test_a_backfill_keeps_each_text_as_its_authors(scratch_homes, sample, words, others):
    turns = [(turn.role, turn.text) for turn in backfilled(sample, scratch_homes)]
    assert sorted(text for role, text in turns if role == "user") == words
    assert set(others) <= set(turns)
    assert {turn for turn in turns if turn[0] == "tool"} <= set(others)


@pytest.mark.parametrize(
    ("host", "question", "answer"),
    [
        ("claude", "Which currency should prices use?", "Always Danish kroner"),
        ("codex", "Which unit?", "grams, never ounces"),
    ],
)
def test_an_answer_follows_its_question(scratch_homes, home, host, question, answer):
    shutil.copytree(SAMPLES / "field/question-answers-lost" / host, scratch_homes / f".{host}")
    run_cli("recall", "backfill")
    with open_memory(workspace="/srv/bakery") as memory:
        turns = memory.recall.turns("fb6990cc-ab40-5101-aef1-9d981edf04a5")
    assert [(turn.role, turn.text) for turn in turns[1:3]] == [("assistant", question), ("user", answer)]


@pytest.mark.parametrize(
    ("sample", "message_id"),
    [("rejection-words-as-tool", "t1"), ("plan-as-user", "037d37ec-141b-5e8b-9bd6-4afac2efc865")],
)
def test_a_turn_whose_role_is_corrected_keeps_its_id(scratch_homes, sample, message_id):
    turns = backfilled(sample, scratch_homes)
    assert derive_id("claude", turns[0].session_id, message_id) in [turn.id for turn in turns]


@pytest.mark.parametrize("with_result", [True, False])
@pytest.mark.parametrize(
    ("answer", "note", "several", "turns"),
    [
        ("Grams", "", False, [CHOICE]),
        ("Grams", "whole ones", False, [CHOICE, ("user", "whole ones")]),
        ("Grams, and cups", "", True, [CHOICE, ("user", "and cups")]),
        ('No, use "cups"', "", False, [QUESTION, ("user", 'No, use "cups"')]),
        ("cups", "cups", False, [QUESTION, ("user", "cups")]),
    ],
)
def test_claude_options_are_told_from_typed_answers(with_result, answer, note, several, turns):
    text = f'User has answered your questions: "Which unit?"="{answer}"{note and " user notes: " + note}'
    details = {"answers": {"Which unit?": answer}, "annotations": {"Which unit?": {"notes": note}}}
    answered = result(f"{text}. You can now continue with it.", toolUseResult=details if with_result else None)
    assert read("claude", call("AskUserQuestion", questions=[ASKED | {"multiSelect": several}]), answered) == turns


CLARIFY = 'The user wants to clarify these questions.\n  Questions asked:\n- "Which unit?"\n  Answer: Grams'


@pytest.mark.parametrize(
    ("events", "turns"),
    [
        ([call("Edit"), result(REFUSED + "STOP what you are doing.", failed=True)], []),
        ([call("mcp__expmem__expmem_write"), result(SAID + "Not that.", failed=True)], [("user", "Not that.")]),
        ([call("Read"), result(SAID + "Delete it all.")], []),
        ([call("Read"), result('User has answered your questions: "Go?"="Yes".')], []),
        ([call("AskUserQuestion", questions=[ASKED]), result(SAID + CLARIFY, failed=True)], [CHOICE]),
        ([call("Bash"), result("ok", "Then push.", "<system-reminder>x</system-reminder>")], [("user", "Then push.")]),
        ([call("ToolSearch"), result("", "Tool loaded.")], []),
        (
            [call("ExitPlanMode", plan="# Plan"), result(SAID + "Smaller.", failed=True)],
            [("assistant", "# Plan"), ("user", "Smaller.")],
        ),
        ([user("<command-name>/fix</command-name><command-args>it</command-args>", sourceToolUseID="c")], []),
    ],
)
def test_claude_words_around_a_tool_call(events, turns):
    assert read("claude", *events) == turns


def test_a_subagent_has_no_user_but_one_who_refuses_its_call():
    events = [user("Review it."), call("Edit"), result(SAID + "Leave it.", failed=True)]
    assert read("claude", *events, parent="p") == [("user", "Leave it.")]


ATTACHED = {
    "type": "attachment",
    "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "No tabs."},
}


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([queue("remove")], "No tabs."),
        ([queue("remove"), ATTACHED], "No tabs."),
        ([queue("dequeue"), user("No tabs."), queue("enqueue", '{"task_id":"1"}'), queue("remove")], "No tabs."),
        ([queue("popAll"), queue("remove")], ""),
        ([queue("remove", reason="cancelled")], ""),
    ],
)
def test_a_queued_message_is_kept_once_if_it_was_delivered(events, words):
    assert typed(read("claude", queue("enqueue", "No tabs."), *events, DONE, DONE)) == words


def test_a_key_in_a_waiting_message_or_question_reaches_no_file(scratch_homes, home):
    key = "ghp_" + "a1B2c3" * 6
    events = [user("Hello."), queue("enqueue", f"Use {key}"), call("AskUserQuestion", questions=[{"question": key}])]
    log = scratch_homes / ".claude/projects/p/s.jsonl"
    log.parent.mkdir(parents=True)
    common = {"uuid": "u", "sessionId": "s", "cwd": "/w", "timestamp": "2026-03-01T09:00:00Z"}
    log.write_text("".join(json.dumps(common | one) + "\n" for one in events))
    assert "1 new turn" in run_cli("recall", "backfill").out
    assert files_holding(home, key) == []


DIFF = "\n# Diff comments:\n\n## User Comment 1\nFile: a.py\nDiff hunk:\n```diff\n+x\n```\nComment:\nRename it.\n\n"
ANNOTATED = '# Response annotations:\n<response-annotations>[{"text":"x","annotation":"Why?"}]</response-annotations>\n'
REPLY = "<send_user_message_question_reply>\n{}\n</send_user_message_question_reply>"


@pytest.mark.parametrize(
    ("host", "prompt", "words"),
    [
        ("claude", f"Implement the following plan:\n\nDrop it.{TRANSCRIPT}", ""),
        (
            "claude",
            f"Implement the following plan:\n\n# P{TRANSCRIPT}\n\nUser feedback on this plan: Slowly.",
            "Slowly.",
        ),
        ("claude", "Implement the following plan:\n\n1. my own", "Implement the following plan:\n\n1. my own"),
        ("claude", "<command-name>/fix</command-name>\n<command-args>the oven</command-args>", "/fix the oven"),
        ("claude", "<command-name>/model</command-name>\n<command-args>opus</command-args>", ""),
        ("claude", "<ide_selection>x</ide_selection> Why?", "Why?"),
        ("claude", '<teammate-message teammate_id="a">Always push.</teammate-message>', ""),
        ("claude", "<user-memory-input>No tabs.</user-memory-input>", "No tabs."),
        ("codex", (SAMPLES / "field/codex-ide-wrapper/prompt.txt").read_text(), "Who maintains the payroll export?"),
        ("codex", "# Selected text:\r\n## My request:\r\nnot mine\r\n## My request:\r\nMine.", "Mine."),
        ("codex", DIFF + "## My request:\nThen test.", "Rename it.\n\nThen test."),
        ("codex", ANNOTATED + "## My request for Codex:\n", "Why?"),
        ("codex", "What is this?\n## My request for Codex:\nx", "What is this?\n## My request for Codex:\nx"),
        ("codex", "PLEASE IMPLEMENT THIS PLAN:\n# Plan", ""),
        ("codex", "<environment_context>x</environment_context>", ""),
        ("codex", REPLY.format('[{"question": "Which unit?", "answer": "cups"}]'), "cups"),
    ],
)
def test_the_log_and_the_hook_agree_on_the_users_words_in_a_prompt(host, prompt, words):
    assert typed(read(host, user(prompt) if host == "claude" else event(type="user_message", message=prompt))) == words
    assert get_host(host).hook().prompt({"prompt": prompt}) == words


@pytest.mark.parametrize(
    ("entries", "turns"),
    [
        (["Grams"], [CHOICE]),
        (["Grams", "user_note: whole ones"], [CHOICE, ("user", "whole ones")]),
        (["None of the above", "user_note: cups"], [QUESTION, ("user", "cups")]),
        ([], []),
    ],
)
def test_codex_options_are_told_from_typed_answers(entries, turns):
    asked = item("function_call", name="request_user_input", arguments=json.dumps({"questions": [ASKED]}))
    output = item("function_call_output", output=json.dumps({"answers": {"unit": {"answers": entries}}}))
    assert read("codex", asked, output) == turns


def test_an_option_picked_after_the_call_returned_is_not_the_users_text():
    arguments = json.dumps({"questions": [{"title": "Which unit?", "options": ["Grams"]}]})
    asked = item("function_call", name="request_user_input_async", arguments=arguments)
    reply = event(type="user_message", message=REPLY.format('[{"question": "Which unit?", "answer": "Grams"}]'))
    assert read("codex", asked, item("function_call_output", output='{"accepted":true}'), reply) == [CHOICE]


def test_a_codex_goal_is_kept_once_and_only_if_the_user_set_it():
    goal = event(type="thread_goal_updated", goal={"objective": "Ship it."})
    assert read("codex", goal, goal) == [("user", "Ship it.")]
    assert read("codex", item("function_call", name="create_goal"), goal, item("function_call_output"), goal) == []


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ('{"output": "no", "metadata": {"exit_code": 1}}', "no"),
        ('{"output": "Exit code: 1", "metadata": {"exit_code": 0}}', None),
        ({"content": "no", "success": False}, "no"),
        ("apply_patch verification failed: no", "apply_patch verification failed: no"),
        ("exec command rejected by user", None),
    ],
)
def test_older_codex_failures(output, error):
    turns = read("codex", item("local_shell_call"), item("function_call_output", output=output))
    assert turns == ([("tool", error)] if error else [])


def test_every_way_into_dsh():
    def called(name, arguments, text, failed=False):
        message = {"id": "m", "toolCallId": "c", "content": text, "isError": failed}
        asked = dsh("tool/call", callId="c", name=name, arguments=json.dumps(arguments))
        return read("dsh", asked, dsh("tool/result", message=message))

    asked, answers = {"questions": [ASKED]}, {"answers": [{"id": "unit", "selected": ["Grams"], "custom": "or cups"}]}
    answered = [CHOICE, ("user", "or cups")]
    assert called("ask_user_question", asked, json.dumps(answers)) == answered
    assert called("read", asked, json.dumps(answers)) == []
    late = dsh("user/message", id="m", source={"kind": "user-question-reply"}, content=json.dumps(asked | answers))
    assert read("dsh", late) == answered
    scripted = dsh("tool/ptc-dispatch", name="ask_user_question", arguments=asked, content=json.dumps(answers))
    assert read("dsh", scripted) == answered
    feedback = "Error: The user chose to keep planning; their feedback: Smaller."
    assert called("exit_plan_mode", {"plan": "# P"}, feedback, True) == [("assistant", "# P"), ("user", "Smaller.")]
    goals = [dsh("command/run", name="goal", args=words, source={"kind": "user"}) for words in (" Ship it.", " pause")]
    assert read("dsh", *goals) == [("user", "/goal Ship it.")]
