"""Lets a person read or change how much a record counts as used."""

from pydantic import Field

from expmem.archive.usage import MAX_HEAT
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.base import Request
from expmem.records.reading import locate


class _HeatChange(Request):
    by: float = Field(0, ge=-2 * MAX_HEAT, le=2 * MAX_HEAT)


@retry_on_damaged_cache
def change_heat(call: Call, id: str, by: float = 0) -> float:
    """Return a record's heat, from -10 to 10, after adding `by`. Heat reorders search hits, and halves in 30 days."""
    by = _HeatChange.parse({"by": by}).by
    library, record_id = locate(call, id)
    now = call.now.timestamp()
    if by:
        library.usage.warm([record_id], now, by)
    return library.usage.heat(record_id, now)
