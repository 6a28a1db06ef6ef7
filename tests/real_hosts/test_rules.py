"""Guards stop a host before the act, and subagents get the rules."""

import json
import threading

import pytest
from real_hosts.scripted_model import Reply

RULE = "Never publish without the release manager."
PROMPT = "Have a helper do the sums."
TASK = "Count the walruses."


@pytest.fixture(autouse=True)
def allowed(user):
    """Claude Code and Codex may run and write anything here, so that only a guard can stop them."""
    settings = user.hosts["claude"].folder / "settings.json"
    document = json.loads(settings.read_bytes())
    document["permissions"]["allow"] += ["Bash", "Write"]
    settings.write_text(json.dumps(document))
    config = user.hosts["codex"].config
    config.write_text(f'sandbox_mode = "workspace-write"\n{config.read_text()}')


def write(host, name):
    if host.name == "codex":
        return Reply(tool="apply_patch", arguments=f"*** Begin Patch\n*** Add File: {name}\n+text\n*** End Patch\n")
    arguments = {"file_path": str(host.user.project / name), "content": "text"}
    return Reply(tool="Write" if host.name == "claude" else "write", arguments=arguments)


def test_a_guard_stops_a_command_before_it_runs(user, host):
    user.expmem("add", RULE, "--command", "touch published", "--guard")
    steps = host.shell("cd . && touch -m published"), host.shell("echo 'touch published' > draft")
    before, stopped, _ = host.ask("Go ahead.", *steps, Reply("Done."))

    assert not (user.project / "published").exists()
    assert (user.project / "draft").exists()
    assert stopped.text.count(RULE) > before.text.count(RULE)


def test_a_guard_stops_the_making_of_a_file(user, host):
    user.expmem("add", RULE, "--path", "*.lock", "--guard")
    host.ask("Go ahead.", write(host, "new.lock"), write(host, "new.txt"), Reply("Done."))

    assert [file.name for file in user.project.glob("new.*")] == ["new.txt"]


def test_a_rule_comes_again_at_its_command(user, host):
    user.expmem("add", RULE, "--kind", "convention", "--command", "sh build.sh")
    before, after = host.ask("Go ahead.", host.shell("sh build.sh"), Reply("Done."))

    assert RULE in before.injected("session")[0]
    assert [RULE in block for block in after.injected("memories")] == [True]
    assert "built" in after.results[-1]


def delegate(host):
    task = {"description": "Count", "prompt": TASK}
    return {
        "dsh": Reply(tool="subagent", arguments=task),
        "claude": Reply(tool="Agent", arguments=task | {"run_in_background": False}),
        "codex": Reply(tool="multi_agent_v1/spawn_agent", arguments={"message": TASK}),
    }[host.name]


def test_a_subagents_first_request_has_the_rules(user, host, monkeypatch):
    user.expmem("add", RULE, "--kind", "convention")
    of_subagent, has_asked = [], threading.Event()

    def next_step(request):
        """The two agents' requests come in no fixed order, and the parent must outlast the subagent's first."""
        user.model.script.clear()
        if PROMPT not in request.text:
            of_subagent.append(request)
            has_asked.set()
        elif not request.results:
            return delegate(host)
        has_asked.wait(60)
        return Reply("Done.")

    monkeypatch.setattr(user.model, "next_step", next_step)
    requests = host.ask(PROMPT)

    assert of_subagent, requests[-1].results
    assert TASK in of_subagent[0].text
    assert [RULE in block for block in of_subagent[0].injected("session")] == [True]
