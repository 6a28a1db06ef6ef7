"""Opens a store. It is here because a store is given the hosts' log readers, and no lower layer knows a host."""

from expmem.config import find_home
from expmem.core.call import AnyPath, Call
from expmem.core.store import Store
from expmem.hosts.registry import log_readers
from expmem.model.base import Clock, utc_now


def open_store(
    home: AnyPath | None = None,
    *,
    workspace: AnyPath | None = None,
    library: str | None = None,
    watch: bool = True,
    fetch: bool = True,
    clock: Clock = utc_now,
) -> Call:
    """Return a call on the newly opened store, which `call.store.close()` closes. `Store` explains the switches."""
    store = Store(find_home(home), log_readers, watch=watch, fetch=fetch, clock=clock)
    return Call(store).narrowed(workspace=workspace, library=library)
