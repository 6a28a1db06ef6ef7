"""`reflect --auto` against a scripted server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import files_holding, run_cli

from expmem import Memory

KEY = "dummy-key-for-tests"
NOTES = [f"The {name} deploy failed because its migration had not run." for name in ("billing", "search", "mail")]
QUESTIONS = {"questions": ["Why does a deploy fail?"]}
INSIGHT = {"question": 1, "title": "Migrate first", "content": "Migrate before a deploy.", "evidence": [1, 2]}
INSIGHTS = {"insights": [INSIGHT]}


@pytest.fixture
def project():
    """The current folder, where the commands run."""
    return Path.cwd()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        step = self.server.script.pop(0)
        with suppress(OSError):  # the client has given up
            (step if callable(step) else says(step))(self)

    def send(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def says(content, finish="stop", tokens=100):
    message = {"content": json.dumps(content) if isinstance(content, dict | list) else content}
    reply = {"choices": [{"message": message, "finish_reason": finish}], "usage": {"total_tokens": tokens}}
    return answers(200, f"\n\n{json.dumps(reply)}")


def answers(status, body, **headers):
    return lambda handler: handler.send(status, body, **headers)


def stays_silent(handler):
    handler.server.finished.wait(10)


def sends_blank_lines(handler):
    handler.send(200, "")
    while not handler.server.finished.wait(0.02):
        handler.wfile.write(b"\n")


def hangs_up(handler):
    handler.close_connection = True


@pytest.fixture
def server(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.finished = [], [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("EXPMEM_LLM_URL", f"http://127.0.0.1:{server.server_port}/v1/")
    monkeypatch.setenv("EXPMEM_LLM_MODEL", "scripted")
    monkeypatch.setenv("EXPMEM_LLM_KEY_VARIABLE", "SCRIPTED_KEY")
    monkeypatch.setenv("SCRIPTED_KEY", KEY)
    yield server
    server.finished.set()
    server.shutdown()
    server.server_close()


def fill(memory):
    memory.add_many({"content": note, "importance": 10} for note in NOTES)
    (run,) = memory.reflection.runs()
    return run


@pytest.fixture
def run(memory):
    return fill(memory)


def stored(home):
    return {
        path: path.read_bytes() for name in ("archive", "reflection-runs") for path in (home / name).rglob("*.json")
    }


def auto(*flags):
    ran = run_cli("reflect", "--auto", "--json", *flags)
    report = json.loads(ran.out)
    assert ran.code == bool(report["failed"])
    return report


def test_it_is_off_until_an_endpoint_is_set(run):
    ran = run_cli("reflect", "--auto")
    assert ran.code == 1
    assert "automatic reflection is off" in ran.err


def test_no_model_is_called_unless_asked_for_even_with_an_endpoint_set(server, home):
    with Memory(home, Path.cwd()) as memory:
        fill(memory)
        memory.context("why does the deploy fail?", "s", used_tokens=90, limit_tokens=100)
    for command in ("reflect", "review", "list"):
        assert run_cli(command).code == 0
    assert server.requests == []


def test_a_pending_run_is_completed_with_a_candidate_that_cites_what_the_model_chose(server, memory, run):
    server.script += [QUESTIONS, f"<think>{{hm}}</think>\n```json\n{json.dumps(INSIGHTS)}\n```\n"]
    report = auto()
    assert (report["calls"], report["tokens"], memory.reflection.get(run.id).status) == (2, 200, "completed")
    (insight,) = memory.list(kinds=["insight"])
    assert (insight.content, insight.status, insight.workspaces) == (INSIGHT["content"], "candidate", run.workspaces)
    assert insight.authored_by.to_json() == {"kind": "agent", "id": "scripted"}
    shown = json.loads(server.requests[1]["messages"][1]["content"])[0]["evidence"]
    assert {memory.get(source).content for source in insight.source_ids} == {item["text"] for item in shown[:2]}
    for request in server.requests:
        assert (request["path"], request["key"], request["model"]) == (
            "/v1/chat/completions",
            f"Bearer {KEY}",
            "scripted",
        )
    assert auto()["calls"] == 0


def test_a_prepared_run_keeps_its_questions_and_may_end_with_no_insight(server, memory, run):
    memory.reflection.prepare(run.id, ["Which migration had not run?"])
    server.script.append({"insights": []})
    assert auto()["completed"][0]["insights"] == []
    after = memory.reflection.get(run.id)
    assert (after.status, [question.text for question in after.questions]) == (
        "completed",
        ["Which migration had not run?"],
    )


NO_CREDIT = {"error": {"message": "You exceeded your current quota.", "code": "insufficient_quota"}}
FAULTS = [
    (stays_silent, "no reply within"),
    (sends_blank_lines, "no reply within"),
    (hangs_up, "cannot reach"),
    (answers(429, "slow down"), "rate limit"),
    (answers(401, f"bad key {KEY} \x1b[2J"), "answered 401: bad key [key]"),
    (answers(307, "", Location="/elsewhere"), "answered 307"),
    (answers(200, "<html>"), "not JSON"),
    (answers(200, '{"choices": []}'), "choices"),
    (answers(200, " " * 9 * 2**20), "more than the limit"),
    (says("Sure! Here you are."), "not JSON"),
    (says('{"insights": [', finish="length"), "cut off"),
    (says({"answer": 42}), "Field required"),
]
BAD_INSIGHTS = [
    ([INSIGHT | {"evidence": [1, 99]}], "not given"),
    ([INSIGHT | {"question": 2}], "not given"),
    ([INSIGHT | {"evidence": []}], "at least 1"),
    ([INSIGHT | {"content": " "}], "blank"),
    ([INSIGHT | {"importance": 11}], "importance"),
    ([INSIGHT, INSIGHT], "at most one"),
]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([answers(429, "")], "rate limit"),
        ([{"questions": [" "]}], "questions"),
        ([QUESTIONS, says(None), says("   ")], "empty"),
        ([answers(429, json.dumps(NO_CREDIT, indent=4))], "exceeded your current quota"),
        ([answers(400, "response_format, max_tokens, max_completion_tokens: no")] * 4, "answered 400"),
        *(([QUESTIONS, fault], cause) for fault, cause in FAULTS),
        *(([QUESTIONS, {"insights": insights}], cause) for insights, cause in BAD_INSIGHTS),
    ],
)
def test_a_failed_call_leaves_the_run_as_it_was(server, run, home, monkeypatch, script, cause):
    if "within" in cause:
        monkeypatch.setenv("EXPMEM_LLM_TIMEOUT", "0.5")
    before = stored(home)
    server.script += script
    (failure,) = auto()["failed"]
    assert failure["runId"] == run.id
    assert cause in failure["error"]
    assert stored(home) == before
    assert len(server.requests) <= len(script)


def test_only_this_workspace_is_sent_unless_all_are_asked_for(server, memory, run, tmp_path):
    memory.scoped(workspace=tmp_path).add_many({"content": f"Zebra deploy {n}", "importance": 10} for n in range(3))
    server.script += [QUESTIONS, INSIGHTS] * 2
    assert len(auto()["completed"]) == 1
    assert "zebra" not in json.dumps(server.requests).lower()
    (done,) = auto("--all-workspaces")["completed"]
    assert done["insights"][0]["workspaces"] == done["run"]["workspaces"] != run.workspaces
    assert "billing" not in json.dumps(server.requests[2:])


@pytest.mark.parametrize(
    ("setting", "value", "tokens"), [("EXPMEM_LLM_MAX_CALLS", 3, 100), ("EXPMEM_LLM_MAX_TOKENS", 4_000, 1_800)]
)
def test_a_cap_stops_it_before_the_call_that_would_pass_it(
    server, memory, run, tmp_path, monkeypatch, setting, value, tokens
):
    second = fill(memory.scoped(workspace=tmp_path))
    monkeypatch.setenv(setting, str(value))
    server.script += [says(QUESTIONS, tokens=tokens), says(INSIGHTS, tokens=tokens)]
    report = auto("--all-workspaces")
    assert (len(report["completed"]), len(server.requests)) == (1, 2)
    assert "stopped at the cap" in report["failed"][0]["error"]
    assert memory.reflection.get(second.id) == second
    assert "TOKENS" not in setting or server.requests[1]["max_tokens"] < value - tokens


def test_a_program_completes_runs_and_leaves_a_model_room_to_reason(server, memory, run):
    server.script += [QUESTIONS, INSIGHTS]
    done = memory.upkeep.reflect()
    assert ([each.run.id for each in done.completed], done.failed, done.calls, done.tokens) == ([run.id], {}, 2, 200)
    assert [request["max_tokens"] for request in server.requests] == [16_384] * 2


def test_a_bad_reply_spoils_one_run_but_a_rate_limit_stops_all(server, memory, run, tmp_path):
    fill(memory.scoped(workspace=tmp_path))
    server.script += [answers(429, ""), "nonsense", QUESTIONS, INSIGHTS]
    assert (len(auto("--all-workspaces")["failed"]), len(server.requests)) == (2, 1)
    assert len(auto("--all-workspaces")["completed"]) == 1


def test_a_record_forgotten_while_the_model_answers_is_not_drawn_on(server, memory, run):
    def forgetting(handler):
        memory.forget(memory.list()[0].id)
        says(INSIGHTS)(handler)

    server.script += [QUESTIONS, forgetting]
    assert "changed while" in auto()["failed"][0]["error"]
    assert memory.list(kinds=["insight"]) == []


def test_no_key_reaches_a_file_by_automatic_reflection(server, run, home):
    secret = "ghp_" + "abcd1234567890abcdefghijKLMNOPQRSTuv"
    server.script += [{"questions": [f"Why does a deploy fail with {secret}?"]}]
    server.script += [{"insights": [INSIGHT | {"title": secret, "content": f"Deploy with {secret}"}]}]
    assert len(auto()["completed"][0]["insights"]) == 1
    assert files_holding(home, secret[:20]) == files_holding(home, KEY) == []


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("EXPMEM_LLM_URL", "no address", "llm.url"),
        ("SCRIPTED_KEY", "", "llm.key_variable"),
        ("SCRIPTED_KEY", "钥匙", "no key has"),
    ],
)
def test_a_bad_setting_is_named_before_any_call(server, run, monkeypatch, variable, value, named):
    monkeypatch.setenv(variable, value)
    assert named in run_cli("reflect", "--auto").err
    assert server.requests == []


def openai_reasoning(request):
    if "max_tokens" in request:
        return (
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )
    return None


def anthropic(request):
    return "response_format" in request and "response_format.type: Input should be 'json_schema'"


def lm_studio(request):
    return "response_format" in request and "'response_format.type' must be 'json_schema' or 'text'"


def short_replies(request):
    return (
        request["max_tokens"] > 4096 and "max_tokens is too large. This model supports at most 4096 completion tokens"
    )


@pytest.mark.parametrize("refusal", [openai_reasoning, anthropic, lm_studio, short_replies])
def test_a_refused_parameter_is_changed_once_and_costs_no_call(server, run, monkeypatch, refusal):
    replies = [QUESTIONS, f"Here they are:\n```json\n{json.dumps(INSIGHTS)}\n```\nI hope this helps."]

    def answer(handler):
        message = refusal(server.requests[-1])
        (answers(400, json.dumps({"error": {"message": message}})) if message else says(replies.pop(0)))(handler)

    monkeypatch.setenv("EXPMEM_LLM_MAX_CALLS", "2")
    server.script += [answer] * 4
    report = auto()
    assert (report["failed"], report["calls"], report["tokens"], len(server.requests)) == ([], 2, 200, 3)
    assert all(request.keys() & {"max_tokens", "max_completion_tokens"} for request in server.requests)


@pytest.mark.parametrize("blank", [None, "", "    "])
def test_an_empty_reply_is_asked_for_again_without_json_mode(server, run, blank):
    server.script += [says(blank), QUESTIONS, INSIGHTS]
    report = auto()
    assert (report["failed"], report["calls"], report["tokens"]) == ([], 3, 300)
    assert ["response_format" in request for request in server.requests] == [True, False, True]
