"""Long lists, a part at a time."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def batches(items: Sequence[T], size: int = 2000) -> Iterator[Sequence[T]]:
    """By default, few enough to be the parameters of one SQL statement."""
    return (items[start : start + size] for start in range(0, len(items), size))
