"""Repeats an operation that has met a damaged cache."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from expmem.errors import CacheDiscarded

P = ParamSpec("P")
T = TypeVar("T")

_CACHES = 8  # one call can meet each of them in turn


def retry_on_damaged_cache(work: Callable[P, T]) -> Callable[P, T]:
    """Make a function run again when it raises CacheDiscarded. The damaged file is gone by then, and is rebuilt."""

    @wraps(work)
    def retrying(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(_CACHES):
            with suppress(CacheDiscarded):
                return work(*arguments, **options)
        return work(*arguments, **options)

    return retrying
