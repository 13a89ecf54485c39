"""Splits a sequence into batches."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def batches(items: Sequence[T], size: int = 2000) -> Iterator[Sequence[T]]:
    """Split a sequence into batches, by default small enough to be the parameters of one SQL statement."""
    return (items[start : start + size] for start in range(0, len(items), size))
