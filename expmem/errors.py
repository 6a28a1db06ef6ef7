"""What expmem raises. Every message is one line that names the cause."""


class ExpmemError(Exception):
    """Something that the caller can act on."""


class InvalidInput(ExpmemError, ValueError):
    """An argument, setting or file that cannot be accepted."""


class NotFound(ExpmemError, LookupError):
    """No record, turn, run or library answers to that name."""


class EditConflict(ExpmemError):
    """The record changed after the caller read it."""


class StoreError(ExpmemError):
    """The store cannot be read or written: a full disk, missing rights, a lock that is held too long."""


class CacheDiscarded(StoreError):
    """A damaged cache was thrown away in mid-operation. The same call works when repeated."""
