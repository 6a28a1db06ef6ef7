import json
import shutil

import pytest

from expmem.recall.log_reader import Header, Message, ReaderState
from expmem.recall.work.exchanges import turns_ending_work_on
from expmem.recall.work.reader import WorkReader

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
PATCH = "*** Begin Patch\n*** Update File: src/retry.py\n@@\n-a\n+b\n*** End Patch"


def noted(tool, subject, output="", failed=False, cwd="/work/app"):
    reader = WorkReader(Header("s1", cwd, 0), ReaderState())
    reader.read(Message("m", "tool" if tool else "user", output, 1, tool, subject, failed))
    return [f"{kind} {name}" for _, kind, name in reader.take()]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("Edit", "/work/app/src/a.py"), ["file src/a.py"]),
        (("Edit", "/work/app/src/a.py", "no such text", True), []),
        (("create", "/work/app/c.py"), ["file c.py"]),
        (("Read", "/work/app/src/a.py"), []),
        (("write", "./src/../b.rs"), ["file b.rs"]),
        (("Write", "c:\\App\\src\\new.cs", "", False, "C:\\App"), ["file src/new.cs"]),
        (("Write", "/work/app2/a.py"), ["file /work/app2/a.py"]),
        (("Write", "/home/u/.claude/plans/p.md"), []),
        (("Write", "/tmp/try.sh"), []),
        (("str_replace_editor", "view /work/app/a.py"), []),
        (("apply_patch", PATCH.replace("\n", "\r\n")), ["file src/retry.py"]),
        (("exec", f"await tools.apply_patch({json.dumps(PATCH)})"), ["file src/retry.py"]),
        (("Bash", "git commit -m x && false", "[fix/a 5769572] x", True), ["commit 5769572", "branch fix/a"]),
        (("Bash", "git -C . commit -m x", "[main (root-commit) 5769572] x"), ["commit 5769572", "branch main"]),
        (("Bash", "git commit -m x", "[detached HEAD 5769572] x"), ["commit 5769572"]),
        (("Bash", "git commit -qm x && git log --oneline -2", "abc1234 x\ndef5678 y"), ["commit abc1234"]),
        (("Bash", "git log --oneline", "abc1234 x"), []),
        (("Bash", "git switch -c fix/b", "Switched to a new branch 'fix/b'"), ["branch fix/b"]),
        (("Bash", "gh pr create --fill", "https://github.com/o/r/pull/178"), ["number 178"]),
        (("Bash", "gh pr checks 183 2>&1 | head -30"), ["number 183"]),
        (("Bash", "gh api repos/o/r/pulls/7/comments"), ["number 7"]),
        (("Bash", "gh pr list --limit 20", "https://github.com/o/r/pull/178"), []),
        ((None, "", "review PR 12, issue #13 and 看#14"), ["number 12", "number 13", "number 14"]),
        ((None, "", "expr 12 in #12ab34, &#39; and issue 1.2"), []),
    ],
)
def test_what_a_message_worked_on(call, expected):
    assert noted(*call) == expected


def play(host, new_log, folder):
    """Write two exchanges as the host would: the first changes a file and commits, the second only talks."""
    edit = {
        "claude": ("Edit", {"file_path": "/work/app/src/retry.py"}),
        "codex": ("apply_patch", PATCH),
        "dsh": ("str_replace_editor", {"command": "str_replace", "path": "/work/app/src/retry.py"}),
    }[host]
    steps = [
        ("user", "Make uploads survive a timeout"),
        ("assistant", "Now let me look."),
        (*edit, "ok"),
        ("bash", {"command": "git commit -am Retry"}, "[fix/uploads 5769572] Retry"),
        ("assistant", "They are tried three times now."),
        ("user", "What is the time?"),
        ("assistant", "Noon."),
    ]
    if host == "dsh":
        events = []
        for n, (who, what, *output) in enumerate(steps):
            message = {"id": f"m{n}", "toolCallId": f"c{n}", "content": output[0] if output else what}
            if output:
                events.append(("tool/call", {"callId": f"c{n}", "name": who, "arguments": json.dumps(what)}))
            data = message | {"message": message, "source": {"kind": "user"}}
            events.append(("tool/result" if output else f"{who}/message", data))
        start = 1_798_219_000_000
        lines = [{"type": "session", "id": "s1", "cwd": "/work/app", "createdAt": start}]
        for n, (kind, data) in enumerate(events):
            lines.append({"type": kind, "seq": n, "time": start + n, "surfaceOp": "append", "data": data})
        (path := folder / "session.v4.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path
    log = new_log(host)
    for n, (who, what, *output) in enumerate(steps):
        if not output:
            log.say(what, who)
        elif host == "claude":
            log.say([{"type": "tool_use", "id": f"c{n}", "name": who, "input": what}], "assistant")
            log.result(f"c{n}", output[0])
        else:
            call = {"type": "custom_tool_call", "call_id": f"c{n}", "name": who, "input": what}
            log.write({"type": "response_item", "payload": call})
            result = {"type": "custom_tool_call_output", "call_id": f"c{n}", "output": output[0]}
            log.write({"type": "response_item", "payload": result})
    return log.path


def endings(recall, kind, name):
    return [turn.text for turn in recall.table.by_numbers(turns_ending_work_on(recall.table, kind, name)).values()]


@pytest.mark.parametrize("host", ["claude", "codex", "dsh"])
def test_an_exchange_has_its_request_its_work_and_its_end_also_after_a_lost_cache(
    host, open_recall, new_log, tmp_path, home
):
    recall = open_recall()
    recall.capture(host, play(host, new_log, tmp_path))
    for _ in range(2):
        first, second = recall.exchanges(recall.turns("s1"))[1::2]
        assert (first.asked.text, first.ended.text) == (
            "Make uploads survive a timeout",
            "They are tried three times now.",
        )
        assert [first.names(kind) for kind in ("file", "branch", "commit")] == [
            ["src/retry.py"],
            ["fix/uploads"],
            ["5769572"],
        ]
        assert (second.asked.text, second.ended.text, second.work) == ("What is the time?", "Noon.", [])
        recall.close()
        shutil.rmtree(recall.storage.paths.cache)
        (recall := open_recall()).restore_work()


def test_a_name_matches_by_whole_last_parts_and_a_hash_by_its_start(recall, new_log, tmp_path):
    recall.capture("claude", play("claude", new_log, tmp_path))
    found = ["retry.py", "SRC/Retry.py", "/work/app/src/retry.py", "fix/uploads", "origin/fix/uploads", "uploads"]
    assert all(endings(recall, "file", name) == ["They are tried three times now."] for name in found)
    assert not any(endings(recall, "file", name) for name in ("try.py", "rc/retry.py", "lib/retry.py", "5769572"))
    assert endings(recall, "commit", "5769572" + "a" * 33) and not endings(recall, "commit", "5769573")


def test_a_subagents_work_belongs_to_the_exchange_that_it_worked_for(recall, new_log):
    log = new_log().say("Rename the loader")
    child = new_log(session="s1/subagents/agent-a")
    child.lines, own = 1, {"sessionId": "s1", "isSidechain": True, "cwd": "/work/app", "gitBranch": "rename"}
    call = {"type": "tool_use", "id": "c", "name": "Write", "input": {"file_path": "/work/app/loader.py"}}
    child.write({"type": "assistant", "uuid": "a", "message": {"content": [call]}, **own})
    child.write({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}, **own})
    log.lines = 5
    log.say("Renamed.", "assistant").into(recall)
    assert endings(recall, "file", "loader.py") == endings(recall, "file", "rename") == ["Renamed."]


@pytest.mark.parametrize("remove", [lambda recall: recall.forget("s1"), lambda recall: recall.prune(-1)])
def test_work_goes_with_its_turns_and_does_not_come_back(remove, open_recall, new_log, tmp_path, files_with):
    recall = open_recall()
    recall.capture("claude", play("claude", new_log, tmp_path))
    assert files_with("retry.py")
    remove(recall)
    assert not files_with("retry.py")
    assert not recall.table.work.naming("file", "retry.py")
    recall.close()
    shutil.rmtree(recall.storage.paths.cache)
    (recall := open_recall()).restore_work()
    assert not recall.table.work.naming("file", "retry.py")


def test_a_credential_in_a_name_is_not_kept(recall, new_log, files_with):
    log = new_log().say("Save it").call(f"/work/app/{TOKEN}.txt", "Write").result(f"/work/app/{TOKEN}.txt", "ok")
    log.into(recall)
    assert recall.exchanges(recall.turns("s1"))[0].names("file") and not files_with(TOKEN)


@pytest.mark.parametrize("word", ["PR", "mr", "Issues", "issue", "pull request", "MERGE_REQUEST", "pull/", "#"])
def test_a_number_in_a_prompt_is_read_however_it_is_joined_to_its_word(word):
    for joint in [""] if word in ("pull/", "#") else ["", " ", "-", "/", "#", " #", " !"]:
        reader = WorkReader(Header("s", "/app", 0), ReaderState())
        reader.read(Message("m", "user", f"In 2026, see {word}{joint}284 first", 1))
        assert [(item.kind, item.name) for item in reader.take()] == [("number", "284")]
