import json

import pytest

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def play(host, new_log, folder, commands):
    """Write a log in which each (command, output, exit code) was run, and return its path."""
    if host == "dsh":
        events = [{"type": "session", "id": "s1", "cwd": "/work/app", "createdAt": 1_798_219_000_000}]
        for n, (command, output, code) in enumerate(commands):
            text = f"{output}\n[exit code: {code}]" if code else output
            call = {"callId": f"c{n}", "name": "bash", "arguments": json.dumps({"command": command})}
            result = {"message": {"id": f"m{n}", "toolCallId": f"c{n}", "content": [{"type": "text", "text": text}]}}
            events.append({"type": "tool/call", "seq": 2 * n, "data": call})
            events.append({"type": "tool/result", "seq": 2 * n + 1, "surfaceOp": "append", "data": result})
        (path := folder / "session.v4.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
        return path
    log = new_log(host)
    for n, (command, output, code) in enumerate(commands):
        if host == "claude":
            log.say([{"type": "tool_use", "id": f"c{n}", "name": "Bash", "input": {"command": command}}], "assistant")
            log.result(f"c{n}", output, failed=bool(code))
        else:
            item = {"type": "CommandExecution", "id": f"c{n}", "command": ["/bin/bash", "-lc", command]}
            item |= {"aggregated_output": output, "exit_code": code}
            log.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    return log.path


@pytest.fixture(params=["claude", "codex", "dsh"])
def repairs_of(request, recall, new_log, tmp_path):
    def read(*commands):
        recall.capture(request.param, play(request.param, new_log, tmp_path, commands))
        return recall.repairs("s1")

    return read


def test_a_failure_is_paired_with_a_silent_success_and_what_came_between(repairs_of):
    [repair] = repairs_of(
        ("make test", "no such table: users", 2),
        ("ls db", "schema.sql", 0),
        (f"GH_TOKEN={TOKEN} make migrate", "", 0),
        ("cd app && make test 2>&1 | tail", "", 0),
    )
    assert "no such table" in repair.failure.text
    assert repair.worked == "cd app && make test 2>&1 | tail"
    assert repair.between[0] == "ls db" and repair.between[1].endswith("make migrate")
    assert TOKEN not in repair.between[1]


@pytest.mark.parametrize(
    ("failed", "later", "paired"),
    [
        ("pytest -q", "uv run pytest -q", True),
        ("npm test", "pnpm test", True),
        ("pip install .", "pip install --no-build-isolation .", True),
        ("python app.py", "cat app.py", False),
        ("git push", "git status", False),
        ("npm run lint", "npm run build", False),
    ],
)
def test_only_a_command_of_the_same_kind_is_the_repair(repairs_of, failed, later, paired):
    [repair] = repairs_of((failed, "it broke", 1), (later, "fine", 0))
    assert repair.worked == (later if paired else "")


def test_a_failure_outlasts_its_log(recall, new_log):
    log = new_log().call("make").result("make", "no rule", failed=True).call("make -B").result("make -B", "")
    log.into(recall)
    assert recall.repairs("s1")[0].worked == "make -B"
    log.path.unlink()
    assert [repair.worked for repair in recall.repairs("s1")] == [""]


def test_what_was_logged_after_the_last_capture_is_not_read(recall, new_log):
    log = new_log().call("make").result("make", "no rule", failed=True)
    log.into(recall)
    log.call("make -B").result("make -B", "")
    assert recall.repairs("s1")[0].worked == ""
