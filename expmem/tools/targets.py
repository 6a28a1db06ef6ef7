"""Which record a tool call means to change."""

from expmem.core.call import Call
from expmem.errors import InvalidInput, NotFound
from expmem.records import reading


def target(call: Call, prefix: str, kind: str | None = None) -> str:
    """Return the record's whole id. Another workspace's record must be named in full, so that no guess reaches it."""
    record = reading.get_record(call, prefix)
    may_be_elsewhere = record.id == prefix.strip().lower() and not call.confined
    if not may_be_elsewhere and not reading.is_visible(record, call.keys):
        raise NotFound(f"no record {prefix!r} in this workspace")
    if kind not in (None, record.kind):
        raise InvalidInput(f"record {record.short_id} is of the kind {record.kind}, not {kind}")
    return record.id


def linked(call: Call, **links: list[str] | None) -> dict[str, list[str]]:
    """Return the lists of records to link to that were given, with whole ids."""
    return {name: [target(call, prefix) for prefix in prefixes] for name, prefixes in links.items() if prefixes}
