"""A model on loopback that follows a script and keeps the requests that it receives."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from real_hosts import protocols

SUMMARY = "Summary: some work was done earlier."
# How each host's last message asks for a summary: DSH, Claude Code, Codex.
COMPACTION_MARKS = ("compaction engine", "detailed summary of", "CONTEXT CHECKPOINT COMPACTION")
COMPACTION_MARKS += ("Here is the conversation so far:",)  # OpenCode
# Qwen Code, and Gemini CLI with its two requests.
COMPACTION_MARKS += ("produce the <state_snapshot>", "updated <state_snapshot>", "evaluate the <state_snapshot>")
REFLECTION_MARK = "You keep the long-term memory of a coding agent"


@dataclass
class Reply:
    """Text, or a call of `tool`. The host is told that its context now holds `tokens`, and believes it."""

    text: str = ""
    tool: str | None = None
    arguments: dict | str = field(default_factory=dict)
    tokens: int | None = None
    status: int = 200


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


class Request:
    """One request, whatever its protocol."""

    def __init__(self, path, body):
        self.protocol = protocols.at(path)
        self.body = body
        self.messages = body.get("messages") or body.get("contents") or body["input"]
        self.tools = self.protocol.tools(body)
        # Only what the model reads: DSH also attaches its log to the body.
        system = [body.get(name) for name in ("system", "instructions", "systemInstruction")]
        self.text = "\n".join(strings_in([system, self.messages]))
        last_asked = [message for message in self.messages if message.get("role") == "user"][-1:]
        self.is_compaction = any(mark in text for text in strings_in(last_asked) for mark in COMPACTION_MARKS)

    def injected(self, kind):
        """The text of each block of that kind that expmem has put into the conversation. Some hosts escape it."""
        return re.findall(rf'(?:<|&lt;)expmem kind="{kind}"(?:>|&gt;)(.*?)(?:<|&lt;)/expmem', self.text, re.DOTALL)

    @property
    def results(self):
        """The text of each tool result, oldest first."""
        return self.protocol.results(self.messages)

    @property
    def answer(self):
        """The JSON in the latest tool result. Hosts put text of their own around it."""
        result = self.results[-1]
        assert "{" in result, result
        return json.JSONDecoder().raw_decode(result[result.index("{") :])[0]


class ScriptedModel:
    """Each working request takes the script's next step: a Reply, or a function from the Request to one."""

    def __init__(self):
        self.script = deque()
        self.requests = []
        self.errors = []
        # Background reflection is no part of a script: this function answers it.
        self.reflect = None
        self.reflections = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if protocols.at(self.path) is None:
                    return self.send_error(404)
                request = Request(self.path, json.loads(body))
                if (reply := model.reply_to(request)).status != 200:
                    return self.send_error(reply.status, reply.text)
                stream = request.protocol.stream(request.body, reply).encode()
                self.send_response(200)
                self.send_header("Content-Type", getattr(request.protocol, "content_type", "text/event-stream"))
                self.send_header("Content-Length", str(len(stream)))
                self.end_headers()
                return self.wfile.write(stream)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def reply_to(self, request):
        if request.is_compaction:
            self.requests.append(request)
            reply = Reply(SUMMARY)
        elif self.reflect and REFLECTION_MARK in request.text:
            self.reflections.append(request)
            reply = self.reflect(request)
        elif not request.tools:
            reply = Reply("A title")
        else:
            self.requests.append(request)
            reply = self.next_step(request)
        if reply.tokens is None:
            # DSH trusts its own estimate over a count that is implausibly low.
            size = len(request.text) + len(json.dumps(request.body.get("tools", [])))
            return replace(reply, tokens=size // 4)
        return reply

    def next_step(self, request):
        try:
            step = self.script.popleft()
            return step(request) if callable(step) else step
        except Exception as error:  # raised again in the test's own thread
            self.errors.append(error)
            return Reply("The script failed.")
