"""A LangGraph store whose items are expmem's records. Needs the extra `langgraph`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp
from langgraph.store.memory import InMemoryStore

from expmem.async_memory import AsyncMemory, as_async, in_thread
from expmem.errors import InvalidInput, NotFound
from expmem.memory import Memory
from expmem.model.record import Record
from expmem.model.redaction import redact, redact_json
from expmem.records.searching import MOST_HITS

__all__ = ["ExpmemStore"]

_Namespace = tuple[str, ...]


class ExpmemStore(BaseStore):
    """LangGraph's long-term store. An item is a record: its value is the text, and a `query` is expmem's search.

    Credentials in a value are redacted. `put` ignores `index`, since the whole value is searched, and takes no `ttl`.

    Args:
        memory: The memory that holds the items.
        user_at: The place in a namespace of the label that names an end user: 1 for ("memories", user_id). Those
            items go to `memory.for_user(label)`, where only a search or a listing that names the user finds them.
            None keeps all items in `memory` itself.

    Raises:
        InvalidInput: `user_at` is negative. From `put`: the value is no JSON, or the key or a label is too long or
            looks like a credential.
    """

    def __init__(self, memory: Memory | AsyncMemory, *, user_at: int | None = None) -> None:
        if user_at is not None and user_at < 0:
            raise InvalidInput("user_at: count the labels from the start of the namespace, from 0")
        self._memory = as_async(memory)
        self._user_at = user_at

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        # As in LangGraph's own stores, a batch reads what was there before it.
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                _put(self._memory_for(op.namespace), op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            records = _records_at(self._memory_for(op.namespace), op.namespace, op.key)
            return Item(**_fields_of(records[0])) if records else None
        if isinstance(op, SearchOp):
            return _search(self._memory_for(op.namespace_prefix), op)
        prefix = next((tuple(one.path) for one in op.match_conditions or () if one.match_type == "prefix"), ())
        return _in_langgraph(_items_below(self._memory_for(prefix), ())).batch([op])[0]

    def _memory_for(self, namespace: _Namespace) -> Memory:
        memory, place = self._memory._open(), self._user_at
        return memory if place is None or place >= len(namespace) else memory.for_user(namespace[place])


def _put(memory: Memory, op: PutOp) -> None:
    if op.value is None:
        for record in _records_at(memory, op.namespace, op.key):
            with suppress(NotFound):
                memory.forget(record.id)
        return
    scope, subject = _scope_of(op.namespace), _subject_of(op.key)
    if redact(scope)[1] or redact(subject)[1]:  # once redacted, it would name another item
        raise InvalidInput("the item's key or namespace looks like a credential, which expmem does not store")
    memory.add(_text_of(op.value), kind="note", subject=subject, scope=scope)  # which edits the item's earlier record


def _search(memory: Memory, op: SearchOp) -> list[SearchItem]:
    if op.query and op.query.strip():
        limit = MOST_HITS if op.filter else min(max(op.offset + op.limit, 1), MOST_HITS)
        hits = memory.search(op.query, limit=limit, scope=f"{_scope_of(op.namespace_prefix)}/")
        items = [SearchItem(**_fields_of(hit.record), score=hit.score) for hit in hits if hit.record]
    else:
        items = _items_below(memory, op.namespace_prefix)
    if op.filter:
        passing = _in_langgraph(items).search((), filter=op.filter, limit=len(items))
        kept = {(item.namespace, item.key) for item in passing}
        items = [item for item in items if (item.namespace, item.key) in kept]
    return items[op.offset : op.offset + op.limit]


def _in_langgraph(items: list[SearchItem]) -> InMemoryStore:
    """Return the items in LangGraph's own store, which knows its filters and its patterns for namespaces."""
    store = InMemoryStore()
    store.batch(PutOp(item.namespace, item.key, item.value) for item in items)
    return store


def _records_at(memory: Memory, namespace: _Namespace, key: str) -> list[Record]:
    scope = _scope_of(namespace)
    return [record for record in _current(memory, scope=scope, subject=_subject_of(key)) if record.scope == scope]


def _items_below(memory: Memory, prefix: _Namespace) -> list[SearchItem]:
    records = sorted(_current(memory, scope=f"{_scope_of(prefix)}/"), key=lambda one: one.updated_at, reverse=True)
    return [SearchItem(**_fields_of(record)) for record in records]


def _current(memory: Memory, *, scope: str, subject: str | None = None) -> list[Record]:
    return [record for record in memory.list(scope=scope, subject=subject) if record.status != "superseded"]


def _scope_of(namespace: _Namespace) -> str:
    return "/".join(["langgraph-store", *(quote(label, safe="@") for label in namespace)])


def _subject_of(key: str) -> str:
    return f"#{quote(key, safe='@')}"  # a key may be empty, or end in a space


def _text_of(value: Mapping[str, Any]) -> str:
    try:
        text = redact(json.dumps(redact_json(dict(value))[0], ensure_ascii=False))[0]
        json.loads(text)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"the value is no JSON, or is none without its credentials: {error}") from None
    return text


def _fields_of(record: Record) -> dict[str, Any]:
    value = None
    with suppress(ValueError):  # a person or an agent may have rewritten the text
        value = json.loads(record.content)
    return {
        "namespace": tuple(map(unquote, (record.scope or "").split("/")[1:])),
        "key": unquote((record.subject or "").removeprefix("#")),
        "value": value if isinstance(value, dict) else {"content": record.content},
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }
