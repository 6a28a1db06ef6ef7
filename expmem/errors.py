"""The errors that expmem raises. Every message is one line that names the cause."""


class ExpmemError(Exception):
    """The base class of every error that expmem raises."""


class InvalidInput(ExpmemError, ValueError):
    """An argument, a setting or a file cannot be accepted."""


class NotFound(ExpmemError, LookupError):
    """There is no record, conversation, run or library with that id or name."""


class EditConflict(ExpmemError):
    """The record changed after the caller read it."""


class StoreError(ExpmemError):
    """The store cannot be read or written: a full disk, missing rights, a lock that is held too long."""


class CacheDiscarded(StoreError):
    """A damaged cache was thrown away in mid-operation. The same call works when repeated."""
