"""Long-term memory for coding agents. What this module exports is public; every submodule is private."""

TYPE_CHECKING = False  # a hook starts here, and has no time to import `typing`
if TYPE_CHECKING:
    from expmem.errors import EditConflict, ExpmemError, InvalidInput, NotFound
    from expmem.memory import Memory
    from expmem.model.record import Record
    from expmem.model.run import Run
    from expmem.model.search import Hit
    from expmem.model.turn import Turn

__version__ = "0.1.0"
__all__ = ["EditConflict", "ExpmemError", "Hit", "InvalidInput", "Memory", "NotFound", "Record", "Run", "Turn"]

_MODULES = {
    "Memory": "memory",
    "Record": "model.record",
    "Run": "model.run",
    "Hit": "model.search",
    "Turn": "model.turn",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'expmem' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"expmem.{_MODULES.get(name, 'errors')}"), name)
