import json
import shutil
import subprocess
from pathlib import Path

import pytest

from expmem.hosts import opencode

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="the plugin's tests need Node")
PLUGIN = Path(opencode.__file__).with_name("plugin")


def in_node(module, expression):
    script = f"const plugin = await import({json.dumps((PLUGIN / module).as_uri())})\n"
    script += f"console.log(JSON.stringify(await ({expression})))"
    return json.loads(subprocess.check_output(["node", "--input-type=module"], input=script.encode()))


def test_our_tools_are_approved_unless_the_user_has_ruled_on_them():
    given = [None, "ask", "deny", {"expmem_expmem_write": "deny", "*": "ask"}]
    configure = """async (permission) => {
        const config = { permission: permission ?? undefined }
        await plugin.connect({}, { server: ['python'], approved: ['expmem_write'] }).config(config)
        return typeof config.permission === 'string' ? config.permission : Object.entries(config.permission)
    }"""
    ours = [["expmem_*", "ask"], ["expmem_expmem_write", "allow"]]
    assert in_node("index.mjs", f"Promise.all({json.dumps(given)}.map({configure}))") == [
        ours,
        [["*", "ask"], *ours],
        "deny",
        [["*", "ask"], ours[0], ["expmem_expmem_write", "deny"]],
    ]


def test_a_prompt_is_new_until_a_reply_has_seen_it():
    def message(name, at, **info):
        part = {"type": "text", "text": name}
        return {"info": {"id": name, "role": "user", "time": {"created": at}, **info}, "parts": [part]}

    first, queued = message("first", 1), message("queued", 2)
    reply = message("reply", 3, role="assistant", parentID="first", finish="tool-calls", tokens={"total": 9})
    second_reply = message("second reply", 4, role="assistant", parentID="queued", finish="tool-calls")
    steps = [[first], [first, queued, reply], [first, queued, reply, second_reply]]
    news = in_node("messages.mjs", f"{json.dumps(steps)}.map((messages) => plugin.newsIn(messages, new Set()))")
    assert [[part["text"] for part in step["parts"]] for step in news] == [["first"], ["queued"], []]
    assert news[1]["tokens"] == {"total": 9}
