"""The wire protocols that the hosts speak: how to read a request's tools and results, and stream a reply."""

import json
from urllib.parse import urlsplit
from uuid import uuid4


def events(*items):
    return "".join(f"event: {item['type']}\ndata: {json.dumps(item)}\n\n" for item in items)


def new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def text_of(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


class Messages:
    """Claude Code, and DSH from 0.2."""

    def tools(self, body):
        offered = [tool for tool in body.get("tools", []) if not tool.get("defer_loading")]
        return {tool["name"]: tool.get("input_schema") for tool in offered}

    def results(self, messages):
        blocks = [block for message in messages if isinstance(message["content"], list) for block in message["content"]]
        return [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def stream(self, body, reply):
        if reply.tool:
            block = {"type": "tool_use", "id": new_id("toolu"), "name": reply.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": reply.text}
        usage = {"input_tokens": reply.tokens - 1, "output_tokens": 1}
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": body["model"], "content": []}
        stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
        return events(
            {"type": "message_start", "message": {**message, "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}},
            {"type": "message_stop"},
        )


class Responses:
    """Codex. A tool in a namespace is written `namespace/name` here."""

    def tools(self, body):
        found = {}
        # Newer models get their tools as an item of the input.
        for tool in [tool for part in [body, *body["input"]] for tool in part.get("tools") or []]:
            if tool["type"] == "namespace":
                offered = [inner for inner in tool["tools"] if not inner.get("defer_loading")]
                found |= {f"{tool['name']}/{inner['name']}": inner.get("parameters") for inner in offered}
            else:
                found[tool.get("name", tool["type"])] = tool.get("parameters")
        return found

    def results(self, messages):
        return [text_of(item["output"]) for item in messages if item.get("type", "").endswith("call_output")]

    def stream(self, body, reply):
        if isinstance(reply.arguments, str):
            item = {"type": "custom_tool_call", "call_id": new_id("call"), "name": reply.tool, "input": reply.arguments}
        elif reply.tool:
            namespace, _, name = reply.tool.rpartition("/")
            item = {"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"), "name": name}
            item |= {"arguments": json.dumps(reply.arguments)} | ({"namespace": namespace} if namespace else {})
        else:
            content = [{"type": "output_text", "text": reply.text}]
            item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
        response = {"id": new_id("resp")}
        usage = {"input_tokens": reply.tokens - 1, "output_tokens": 1, "total_tokens": reply.tokens}
        return events(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": {**response, "usage": usage}},
        )


class ChatCompletions:
    """DSH before 0.2."""

    def tools(self, body):
        return {tool["function"]["name"]: tool["function"].get("parameters") for tool in body.get("tools", [])}

    def results(self, messages):
        return [text_of(message["content"]) for message in messages if message["role"] == "tool"]

    def stream(self, body, reply):
        if reply.tool:
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            delta = {"tool_calls": [{"index": 0, "id": new_id("call"), "type": "function", "function": function}]}
        else:
            delta = {"content": reply.text}
        finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
        usage = {"prompt_tokens": reply.tokens - 1, "completion_tokens": 1, "total_tokens": reply.tokens}
        chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [finish], "usage": usage}]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


class GenerateContent:
    """Gemini CLI."""

    def tools(self, body):
        declared = [one for tool in body.get("tools", []) for one in tool.get("functionDeclarations", [])]
        return {one["name"]: one.get("parametersJsonSchema") for one in declared}

    def results(self, messages):
        parts = [part for message in messages for part in message["parts"] if "functionResponse" in part]
        return ["\n".join(map(str, part["functionResponse"]["response"].values())) for part in parts]

    def whole(self, body, reply):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if reply.tool else {"text": reply.text}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": reply.tokens - 1, "candidatesTokenCount": 1, "totalTokenCount": reply.tokens}
        return json.dumps({"candidates": [candidate], "usageMetadata": usage})

    def stream(self, body, reply):
        return f"data: {self.whole(body, reply)}\n\n"


class GenerateContentAtOnce(GenerateContent):
    """Gemini CLI's own questions, such as for a summary."""

    content_type = "application/json"
    stream = GenerateContent.whole


def at(path):
    """The protocol served at a URL path, if any."""
    if path.startswith("/v1beta/models/"):
        methods = {"streamGenerateContent": GenerateContent(), "generateContent": GenerateContentAtOnce()}
        return methods.get(urlsplit(path).path.rpartition(":")[2])
    served = {"/v1/messages": Messages(), "/v1/responses": Responses(), "/chat/completions": ChatCompletions()}
    return served.get(urlsplit(path).path)
