"""Reads the JSON that a host sends to a hook. It is another program's data, so no field is trusted to have a type."""

from expmem.light_typing import Any

Payload = dict[str, Any]


def text(payload: Payload, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def mapping(payload: Payload, key: str) -> Payload:
    value = payload.get(key)
    return value if isinstance(value, dict) else {}
