"""Tells the MCP server who makes a call, in a host that gives the call no id. The call's content names the note."""

import json
import zlib
from collections.abc import Mapping

from expmem.hosts.hooks import notes
from expmem.hosts.host import ToolCaller

# Under this name the MCP server adds the key to a call's `_meta`.
CALL_KEY = "expmem/callKey"


def call_key(client: str | None, tool: str, arguments: Mapping[str, object]) -> str:
    return f"{zlib.crc32(json.dumps([client, tool, arguments], sort_keys=True).encode()):08x}"


def note_caller(home: str, key: str, caller: ToolCaller) -> None:
    notes.leave(home, "caller", key, list(caller))


def noted_caller(home: str, meta: Mapping[str, str]) -> ToolCaller | None:
    note = notes.take(home, "caller", meta.get(CALL_KEY, ""))
    return ToolCaller(*note) if isinstance(note, list) and len(note) == len(ToolCaller._fields) else None
