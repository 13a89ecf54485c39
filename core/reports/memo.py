"""Remembers figures that rest on completed tasks' machine scores alone, since working them out reads every score."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from core import tasks
from core.tasks import PlannedGates, Task

T = TypeVar("T")


def memoised(work: Callable[..., T], *given: Task | PlannedGates | int) -> T:
    """Return `work(*given)`, which the caller must not change."""
    if any(isinstance(each, Task) and each.status != "completed" for each in given):
        return work(*given)
    # The times tell workspaces apart, and a retry or re-scoring ends anew.
    keys = ((each.id, each.created_at, each.finished_at) if isinstance(each, Task) else each for each in given)
    found: T = _remembered(work, *keys)
    return found


@lru_cache(maxsize=512)
def _remembered(work: Callable[..., Any], *keys: Any) -> Any:
    return work(*(tasks.get(key[0]) if isinstance(key, tuple) else key for key in keys))
