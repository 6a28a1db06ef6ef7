"""Saves records on behalf of a person or an agent, and lets reflection take note."""

from collections.abc import Mapping, Sequence
from typing import Any

from expmem.cognition.reflection import runs
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.record import Record
from expmem.records.saving import add_records


def remember(call: Call, drafts: Sequence[Mapping[str, Any]]) -> list[Record]:
    """Save the records, and open a reflection run if enough importance has gathered."""
    records = add_records(call, drafts)
    if call.settings.learning.enabled and not all(record.is_hand_written for record in records):
        from expmem.cognition.learning.duplicates import merge_with_agents_records

        retry_on_damaged_cache(merge_with_agents_records)(call)
    retry_on_damaged_cache(runs.open_if_due)(call)
    return records
