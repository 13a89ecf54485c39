"""The cases that are newly failing, and those that flip from run to run."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from core import tasks
from core.reports.between import TaskSide, decided, shared_units

#: How many of the latest runs are looked at.
WINDOW = 10


class CaseRecord(NamedTuple):
    """A case of the latest run that has both passed and failed. Where conversations are the unit, one of those."""

    #: Its result in the latest run.
    result_id: int
    #: Whether it passed in each run, oldest first. With repeats, it must pass them all. None if it wasn't scored.
    passed: tuple[bool | None, ...]

    @property
    def changes(self) -> int:
        return sum(one != other for one, other in pairwise(each for each in self.passed if each is not None))

    @property
    def is_newly_failing(self) -> bool:
        return self.changes == 1 and not self.passed[-1]

    @property
    def flips(self) -> bool:
        return self.changes > 1


def case_records(runs: Sequence[TaskSide]) -> list[CaseRecord]:
    """List the cases whose verdict has changed, over the latest runs that count in one unit."""
    latest = runs[-1]
    unit = tasks.unit_of(latest.task.plan)
    alike = list(takewhile(lambda side: tasks.unit_of(side.task.plan) == unit, reversed(runs[-WINDOW:])))
    ids, outcomes = _outcomes(latest)
    earlier = [(shared_units(latest.task, side.task).places, _outcomes(side)[1]) for side in reversed(alike[1:])]
    records = (
        CaseRecord(ids[place], (*(theirs.get(places.get(place, -1)) for places, theirs in earlier), passed))
        for place, passed in outcomes.items()
    )
    return [record for record in records if record.changes]


def _outcomes(side: TaskSide) -> tuple[dict[int, int], dict[int, bool]]:
    """Return, by place, a result's id (a failed one's, if there is any) and whether all its repeats passed."""
    ids, outcomes = {}, dict[int, bool]()
    for result_id, place, _repeat, _cluster, passed, _erred in decided(side, tasks.unit_of(side.task.plan)):
        if outcomes.get(place, True):
            ids[place], outcomes[place] = result_id, bool(passed)
    return ids, outcomes
