"""How the tasks on one set have scored over time."""

from dataclasses import dataclass

from core import tasks
from core.reports.between import differing_evaluators
from core.reports.rates import Rate, labelling, rates
from core.reports.verdict_counts import Basis
from core.tasks import Task, Unit

#: The latest tasks that a trend shows.
MOST_POINTS = 30


@dataclass(frozen=True)
class Point:
    task: Task
    #: Of the set.
    version: int
    #: One for each variant, over this set's cases alone.
    rates: list[Rate]
    #: Its evaluators aren't those of the point before, so a step here may not be the agent's doing.
    new_evaluators: bool


@dataclass(frozen=True)
class Trend:
    basis: Basis
    #: Completed tasks, oldest first.
    points: list[Point]
    #: Of every point: the conversation, if that is the unit of any task shown.
    unit: Unit = "result"


def trend(set_id: int) -> Trend:
    """Return a set's pass rates over time: the machine's, unless people labelled every task whole."""
    completed = [task for task in tasks.listed(set_id=set_id, started=True) if task.status == "completed"]
    shown = sorted(completed, key=lambda task: task.started_at or task.created_at)[-MOST_POINTS:]
    unit = tasks.unit_of(*(task.plan for task in shown))
    basis = Basis.PEOPLE if shown and all(labelling(task, unit=unit).whole for task in shown) else Basis.MACHINE
    points: list[Point] = []
    for task in shown:
        version = next(planned.number for planned in task.plan.sets if planned.set_id == set_id)
        found = rates(task, basis, set_id, unit)
        if any(rate.value is not None for rate in found):
            points.append(Point(task, version, found, bool(points and differing_evaluators(task, points[-1].task))))
    return Trend(basis, points, unit)
