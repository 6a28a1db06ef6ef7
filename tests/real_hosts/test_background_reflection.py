"""Each real host as reflection's thinker, after a conversation in which the model calls no memory tool."""

import json

import psutil
import tomlkit
from real_hosts.scripted_model import Reply

CORRECTION = "No, we never commit generated files in this repository, they go stale."
RULE = "Never commit generated files in this repository: they go stale."


def write_the_rule(request):
    start = request.text.index('{\n  "records"')
    data = json.JSONDecoder().raw_decode(request.text, start)[0]
    turns = [turn for conversation in data["conversations"] for turn in conversation["turns"]]
    cited = [turn["id"] for turn in turns if CORRECTION in turn.get("user", "")]
    lesson = {"type": "rule", "content": RULE, "turns": cited, "quote": "we never commit generated files"}
    return Reply(json.dumps({"lessons": [lesson] if cited else []}), tokens=2_345)


def turn_on(host, reflect=write_the_rule):
    host.user.model.reflect = reflect
    host.user.expmem("setup", "--reflect-with", host.name, "--yes")


def wait_for_the_worker(user):
    """It is started before the host exits, so by now it is running or has ended."""
    _, left = psutil.wait_procs(user.processes(), timeout=120)
    assert left == []


def doctor_says(user, name="background reflection"):
    command = f'"{user.python.with_name("expmem")}" doctor --json || true'
    checks = json.loads(user.run(["sh", "-c", command]).stdout)["checks"]
    return next(check for check in checks if check["name"] == name)


def check_one_clean_run(host, reply="Understood.", talker=None):
    """The conversation is held in `talker`, if not in the host that reflects."""
    user = host.user
    (talker or host).ask(CORRECTION, Reply(reply))
    wait_for_the_worker(user)

    (request,) = user.model.reflections
    assert request.tools == {}
    offered = [part.get("tools") for part in [request.body, *request.messages]]
    assert not any(tools and tools != [{"functionDeclarations": []}] for tools in offered), offered  # Gemini's none
    assert request.injected(r"\w+") == []
    assert "<expmem" not in request.text
    # Had a hook of ours fired there, it would have marked that conversation as private.
    assert list(user.store.glob("local/private/*")) == []
    (run,) = user.report("reflect")["runs"]
    assert run["status"] == "completed"
    (rule,) = [user.report("show", name) for name in run["insightMemoryIds"]]
    assert (rule["content"], rule["lesson"], rule["authoredBy"]["id"]) == (RULE, "rule", host.name)
    assert user.processes_left() == []
    assert len(host.logs()) == int(talker in (None, host))
    user.expmem("recall", "backfill")
    (conversation,) = user.report("recall", "list", "--all-workspaces")["conversations"]
    assert conversation["title"] == CORRECTION
    return request


def test_a_run_is_completed_with_no_tool_no_hook_and_no_trace(host):
    turn_on(host)
    # Some hosts attach the file that a prompt names in this way.
    (private := host.user.home / "diary.txt").write_text("Dear diary")
    request = check_one_clean_run(host, reply=f"Understood. See @{private} too.")
    assert "Dear diary" not in request.text
    check = doctor_says(host.user)
    assert check["ok"]
    assert "none yet" not in check["detail"]
    assert host.name == "dsh" or "Tokens today: 2,345 " in check["detail"]  # DSH's are estimated


def test_the_running_agent_distils_in_two_calls(host):
    def commit(request):
        (turn,) = [turn for turn in request.answer["conversations"][0]["turns"] if turn.get("user") == CORRECTION]
        lesson = {"type": "rule", "content": RULE, "turns": [turn["id"]], "quote": "we never commit generated files"}
        return host.call("expmem_reflect", action="commit", lessons=[lesson])

    host.ask(CORRECTION)
    prepare = host.call("expmem_reflect", action="prepare")
    answer = host.ask("Please reflect.", prepare, commit, Reply("Done."), resume=True)[-1].answer
    assert (answer["run"]["status"], [lesson["type"] for lesson in answer["lessons"]]) == ("completed", ["rule"])


def test_a_spent_quota_pauses_it(host):
    turn_on(host, lambda request: Reply("The quota is spent", status=429))
    host.ask(CORRECTION)
    wait_for_the_worker(host.user)
    tries = len(host.user.model.reflections)
    host.ask("And now the changelog, please.")
    wait_for_the_worker(host.user)
    assert 1 <= tries == len(host.user.model.reflections) <= 2
    check = doctor_says(host.user)
    assert not check["ok"]
    assert "Paused until" in check["detail"]
    assert f"{host.name} gave no answer" in check["detail"]


def test_codex_offers_no_tools_in_code_mode_nor_those_of_another_server(user):
    codex = user.hosts["codex"]
    settings = tomlkit.parse(codex.config.read_text())
    del settings["model"]  # the default one runs in code mode
    started = user.home / "started"
    settings["mcp_servers"]["other"] = {"command": "sh", "args": ["-c", f"pwd >> {started}"]}
    codex.config.write_text(tomlkit.dumps(settings))
    turn_on(codex)
    check_one_clean_run(codex)
    assert set(started.read_text().split()) == {str(user.project)}  # only by the user's own conversation


def test_the_older_dsh_reflects_too(user):
    dsh = user.hosts["dsh"]
    dsh.use_web_build()
    turn_on(dsh)
    check_one_clean_run(dsh)


def test_dsh_uses_the_key_that_is_saved_in_it(user):
    dsh = user.hosts["dsh"]
    dsh.ask(CORRECTION)
    (saved := dsh.folder / ".credentials.yaml").write_text("DEEPSEEK_API_KEY: dummy\n")
    saved.chmod(0o600)
    turn_on(dsh)
    without_key = dsh.environment()
    del without_key["DEEPSEEK_API_KEY"]
    assert RULE[:40] in user.expmem("reflect", "--auto", **without_key)
