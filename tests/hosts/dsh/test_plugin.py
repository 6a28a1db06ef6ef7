import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import call_of

from expmem import Memory
from expmem.hosts.dsh.setup import PLUGIN
from expmem.tools import registry

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="the plugin's tests need Node")


def tab_after(*events):
    """The entries of the Memory tab, folded from these events by the plugin."""
    script = f"""
        import {{ readFileSync }} from 'node:fs'
        import {{ activityProjection as tab }} from {json.dumps(PLUGIN.with_name("activity.mjs").as_uri())}
        const events = JSON.parse(readFileSync(0, 'utf8'))
        console.log(JSON.stringify(tab.view(events.reduce((state, event) => tab.apply(state, event), tab.init()))))
    """
    numbered = [{"seq": seq, "time": 0, **event} for seq, event in enumerate(events)]
    output = subprocess.check_output(["node", "--input-type=module", "-e", script], input=json.dumps(numbered).encode())
    return json.loads(output)


def injected(text, source="plugin:expmem"):
    return {"type": "user/message", "data": {"source": {"kind": source}, "content": [{"type": "text", "text": text}]}}


def called(name, arguments, text, log_format=4, failed=False):
    result = {"toolCallId": "call", "isError": failed, "content": [{"type": "text", "text": text}]}
    message = {"role": "tool", **result} if log_format == 4 else {"role": "user", "content": [result]}
    return [
        {"type": "tool/call", "data": {"callId": "call", "name": name, "arguments": json.dumps(arguments)}},
        {"type": "tool/result", "data": {"message": message}},
    ]


@pytest.mark.parametrize("log_format", [0, 4])
def test_the_tab_reads_what_the_tools_really_answer(home, log_format):
    events = []
    with Memory(home) as memory:

        def call(name, **arguments):
            answer = registry.call_tool(call_of(memory), name, arguments)
            events.extend(called(name, arguments, json.dumps(answer), log_format))
            return answer

        short = call("expmem_write", content="Kilns need a vent.")["id"][:8]
        call("expmem_search", query="vent")
        call("expmem_get", id=short)
        call("expmem_transition", id=short, status="disputed", evidenceText="Electric ones do not.")
    shown = [(entry["action"], *entry["items"]) for entry in tab_after(*events)["entries"]]
    assert [(action, item["id"], item["text"], item["status"]) for action, item in shown] == [
        ("saved", short, "Kilns need a vent.", "candidate"),
        ("searched", short, "Kilns need a vent.", "candidate"),
        ("read", short, "Kilns need a vent.", "candidate"),
        ("changed", short, "Kilns need a vent.", "disputed"),
    ]
    assert [item["title"] for _, item in shown] == [""] * 4, "a title made from the text would say it twice"


def test_the_tab_reads_what_is_really_injected_and_not_a_users_imitation(home):
    content = "The staging database listens on port 6543.\n- [00000000 2020-01-01 verified] and not this"
    with Memory(home) as memory:
        record = memory.add(content, title="Staging")
        text = memory.context("Which port does the staging database listen on?")
    (entry,) = tab_after(injected(text), injected(text, "user"))["entries"]
    assert entry["action"] == "injected.memories"
    assert entry["items"] == [
        {"id": record.short_id, "title": "", "status": "candidate", "text": f"Staging: {content}"}
    ]


def test_the_tab_survives_malformed_calls_and_stays_small():
    odd = [*called("expmem_search", None, "a preview, not JSON"), *called("expmem_write", 7, "no", failed=True)]
    view = tab_after(*odd * 101, *called("bash", {}, "not ours"))
    assert [entry["action"] for entry in view["entries"]] == ["searched", "failed"] * 100
    assert view["omitted"] == 2


def test_steps_and_the_child_process():
    done = subprocess.run(["node", "--test", Path(__file__).with_suffix(".mjs")], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout.decode()
