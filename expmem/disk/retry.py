"""Goes on after a damaged cache."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from expmem.errors import CacheDiscarded

P = ParamSpec("P")
T = TypeVar("T")

_CACHES = 8  # one call can meet each of them in turn


def recovering(work: Callable[P, T]) -> Callable[P, T]:
    """A damaged cache is thrown away when it is met, so the same work then succeeds on a new one."""

    @wraps(work)
    def patient(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(_CACHES):
            with suppress(CacheDiscarded):
                return work(*arguments, **options)
        return work(*arguments, **options)

    return patient
