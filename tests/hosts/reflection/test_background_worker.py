"""Background reflection, with a small program in place of the host. tests/real_hosts runs the real ones."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import Clock, call_of, open_memory, run_cli

from expmem.cognition.reflection.background import read_state, state_path
from expmem.hosts.claude import HOST
from expmem.hosts.claude.headless import ClaudeHeadless
from expmem.hosts.hooks.runner import respond
from expmem.hosts.reflection import thinker
from expmem.hosts.reflection.worker import reflect_in_background

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script with a #! line"),
]

STAND_IN = """
import json, os, sys
from pathlib import Path
here = Path(__file__).parent
if "--version" in sys.argv:
    sys.exit(print("9.9.9 (Claude Code)"))
with (here / "calls").open("a") as calls:
    print(json.dumps({"request": sys.stdin.read(), "variables": list(os.environ)}), file=calls)
print((here / "reply").read_text())
"""
GOOD = {"result": '{"lessons": []}', "usage": {"input_tokens": 2_900, "output_tokens": 100}}


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        (folder / "claude").write_text(f"#!{sys.executable}{STAND_IN}")
        (folder / "claude").chmod(0o700)
        self.replies(GOOD)

    def replies(self, reply):
        (self.folder / "reply").write_text(json.dumps(reply) if reply else "")

    @property
    def calls(self):
        path = self.folder / "calls"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))  # nothing else, so that no real host can be found
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)
    return StandIn(tmp_path)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(home, clock):
    assert run_cli("setup", "claude", "--reflect-with", "claude", "--yes").code == 0
    with open_memory(home, workspace=Path.cwd(), watch=False, clock=clock) as memory:
        yield memory


def converse(memory, session):
    """Hold a conversation, and run the worker as its end would."""
    memory.observe(session, "user", f"The words of {session}")
    reflect_in_background(call_of(memory), session)


def doctor_says():
    checks = json.loads(run_cli("doctor", "--json").out)["checks"]
    return next((check["ok"], check["detail"]) for check in checks if check["name"] == "background reflection")


def test_yes_alone_turns_nothing_on_and_spends_nothing(host, home):
    ran = run_cli("setup", "claude", "--yes")
    assert "--reflect-with" in ran.out
    assert "--since 30d" in ran.out
    assert (read_state(home), host.calls) == (None, [])
    assert doctor_says()[1].startswith("Off.")


@pytest.mark.parametrize(
    ("flags", "typed", "is_on"), [((), "y\ny\n", True), ((), "y\n", False), (("--dry-run",), "", False)]
)
def test_it_is_off_until_the_user_has_read_the_terms_and_agreed(home, monkeypatch, flags, typed, is_on):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-value")
    told = run_cli("setup", "claude", "--reflect-with", "claude", *flags, stdin=typed).out
    for words in ("your prompts", "200,000 a day", "behind ANTHROPIC_API_KEY", "Your plan decides"):
        assert words in told
    assert "dummy-value" not in told
    assert bool(read_state(home)) == is_on


@pytest.mark.parametrize(("typed", "calls"), [("y\ny\ny\n", 1), ("y\ny\nn\n", 0), ("y\nn\n", 0)])
def test_setup_offers_last_month_and_shows_its_size_before_it_sends(host, memory, typed, calls):
    memory.observe("s", "user", "Some words")
    ran = run_cli("setup", "claude", "--reflect-with", "claude", stdin=typed)
    assert (ran.code, len(host.calls)) == (0, calls)
    assert ("1 conversation to read" in ran.out) == typed.startswith("y\ny")


@pytest.mark.parametrize(("name", "cause"), [("codex", "`codex` is not on PATH"), ("vim", "use claude, codex, dsh")])
def test_a_host_that_cannot_reflect_is_refused_before_any_change(scratch_homes, name, cause):
    assert cause in run_cli("setup", "claude", "--reflect-with", name, "--yes").err
    assert not (scratch_homes / ".claude").exists()


@pytest.mark.parametrize("flags", [("--reflect-with", "off"), ("--remove", "--yes"), ("claude", "--remove", "--yes")])
def test_it_can_be_turned_off(host, memory, flags):
    assert "Background reflection is off" in run_cli("setup", *flags).out
    converse(memory, "s")
    assert host.calls == []


def test_it_reads_ended_conversations_once_and_doctor_shows_the_spending(host, memory, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    memory.observe("going on", "user", "Still typing")
    converse(memory, "ended")
    reflect_in_background(call_of(memory))
    (call,) = host.calls
    assert "words of ended" in call["request"]
    assert "Still typing" not in call["request"]
    assert ("EXPMEM_OFF" in call["variables"], "CLAUDECODE" in call["variables"]) == (True, False)
    ok, detail = doctor_says()
    assert ok
    assert "Tokens today: 3,000 of 200,000" in detail


def test_a_host_that_hides_the_agreed_login_from_its_hooks_is_sent_nothing(host, memory, monkeypatch):
    monkeypatch.setattr(ClaudeHeadless, "hides_login", True)
    with monkeypatch.context() as shell:
        shell.setenv("ANTHROPIC_API_KEY", "dummy-value")
        run_cli("setup", "claude", "--reflect-with", "claude", "--yes")
        converse(memory, "with the variable")
    converse(memory, "without it")
    assert len(host.calls) == 1
    assert "a hook did not get those variables, so nothing was sent" in doctor_says()[1]


def test_the_daily_budget_stops_it_until_the_next_day(host, memory, home, clock):
    host.replies(GOOD | {"usage": {"input_tokens": 99_500}})
    for session in ("a", "b", "c"):
        converse(memory, session)
    assert (len(host.calls), read_state(home).failures) == (2, 0)
    clock.advance(days=1)
    reflect_in_background(call_of(memory))
    assert "words of c" in host.calls[2]["request"]


@pytest.mark.parametrize(
    "reply", [{"is_error": True, "result": "You have hit your limit"}, {"result": "I cannot help with that."}, None]
)
def test_a_refusal_pauses_it_for_longer_each_time_and_loses_nothing(host, memory, clock, reply):
    host.replies(reply)
    converse(memory, "a")
    ok, detail = doctor_says()
    assert not ok
    assert (reply or {"result": "printed nothing"})["result"] in detail
    for hours, calls in ((5, 1), (2, 2), (11, 2)):
        clock.advance(hours=hours)
        reflect_in_background(call_of(memory))
        assert len(host.calls) == calls
    host.replies(GOOD)
    run_cli("setup", "claude", "--reflect-with", "claude", "--yes")
    reflect_in_background(call_of(memory))
    assert [run.status for run in memory.reflection.runs()] == ["completed"]


def test_it_picks_up_what_a_shutdown_cut_off(host, memory, home):
    memory.observe("s", "user", "Some words")
    program = (host.folder / "claude").read_text()
    (host.folder / "claude").write_text(f"#!{sys.executable}\nimport os\nos.kill(os.getppid(), 9)")
    worker = [sys.executable, "-m", "expmem.hosts.reflection.worker", home, "s"]
    assert subprocess.run(worker, check=False).returncode == -9
    assert read_state(home).tokens > 0
    (host.folder / "claude").write_text(program)
    subprocess.run([*worker[:-1], ""], check=True)
    assert [run.status for run in memory.reflection.runs()] == ["completed"]
    assert not (home / "local" / "reflecting").exists()


def test_only_one_runs_at_a_time(host, memory, home, monkeypatch):
    monkeypatch.setattr(thinker, "_WAIT_SECONDS", 0)
    with thinker.one_at_a_time(home), ThreadPoolExecutor() as pool:
        pool.submit(converse, memory, "s").result()
        assert "another process is reflecting" in pool.submit(run_cli, "reflect", "--auto").result().err
    assert host.calls == []


def test_the_agent_is_not_asked_to_reflect_while_the_background_does(memory, home):
    memory.add_many({"content": f"fact {n}", "importance": 10} for n in range(3))
    assert 'kind="reflection"' not in memory.context("hello", "a")
    state_path(home).write_text("{broken")
    assert 'kind="reflection"' in memory.context("hello", "b")
    assert not doctor_says()[0]


@pytest.mark.parametrize(
    ("event", "variables", "starts"),
    [
        ({"hook_event_name": "SessionEnd"}, {}, True),
        ({"hook_event_name": "SessionStart", "source": "startup"}, {}, True),
        ({"hook_event_name": "SessionStart", "source": "compact"}, {}, False),
        ({"hook_event_name": "UserPromptSubmit", "prompt": "hello"}, {}, False),
        ({"hook_event_name": "SessionEnd"}, {"EXPMEM_OFF": "1"}, False),
    ],
)
def test_a_hook_starts_the_worker_only_at_a_start_or_an_end(memory, home, monkeypatch, event, variables, starts):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: started.append(command))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    respond(str(home), HOST.hook(), {"session_id": "s", "cwd": os.getcwd(), **event})
    assert any("expmem.hosts.reflection.worker" in command for command in started) == starts
