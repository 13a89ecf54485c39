"""When a drop in the pass rate is announced, and when it has ended."""

from collections.abc import Callable
from typing import NamedTuple

from pydantic import BaseModel

from core.reports import Difference

#: One-sided. A night makes two comparisons, so an unchanged agent is suspected on at most one night in a hundred.
ALERT_P = 0.005
#: A drop has ended only when little speaks for it, or one near the line would come and go from night to night.
ENDED_P = 0.2

#: Compares tonight's run with the task of this id. None if that is gone.
Compare = Callable[[int], Difference | None]


class Drop(BaseModel, frozen=True):
    """A drop that has been announced. The ids are of tasks."""

    #: The runs that it fell below.
    below: tuple[int, ...]
    #: The run that was last announced.
    told_at: int


class DropNews(NamedTuple):
    standing: Drop | None
    #: The runs that tonight's is announced to be below, and those that it is no longer below.
    fell_below: tuple[int, ...] = ()
    back_at: tuple[int, ...] = ()


def follow_drop(standing: Drop | None, run: int, last: int | None, pinned: int | None, compare: Compare) -> DropNews:
    """Look at one more run. While a drop stands, only a further one is news: since last night, or since it was told."""

    def chance(other: int | None) -> float | None:
        """Return the one-sided p-value of a drop, or None if the two runs can't be compared."""
        found = compare(other) if other and other != run else None
        if found is None or found.value is None or found.p_value is None:
            return None
        return found.p_value / 2 if found.value < 0 else 1.0

    def clearly_above(*others: int | None) -> tuple[int, ...]:
        chances = {other: chance(other) for other in others if other}
        return tuple(other for other, p in chances.items() if p is not None and p <= ALERT_P)

    if standing is None:
        above = clearly_above(last, pinned)
        return DropNews(Drop(below=above, told_at=run) if above else None, above)
    if standing.told_at != run and (above := clearly_above(last, standing.told_at)):
        return DropNews(Drop(below=standing.below, told_at=run), above)
    known = {other: p for other in standing.below if (p := chance(other)) is not None}
    if any(p <= ENDED_P for p in known.values()):
        return DropNews(standing)
    if above := clearly_above(pinned):
        return DropNews(Drop(below=above, told_at=standing.told_at))
    return DropNews(None, back_at=tuple(known))
