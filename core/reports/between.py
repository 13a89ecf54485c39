"""Two tasks, compared on the cases that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select
from sqlmodel import col

from core import tasks
from core.annotation import shared_cases
from core.errors import NotFound
from core.reports.comparison import clusters_of
from core.reports.differences import Difference, differences
from core.reports.rates import labelling
from core.reports.verdict_counts import FAIL, PASS, Basis, unlabelled_error, verdict
from core.statistics import Clusters
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.tasks import PlannedEvaluator, Task


class TaskSide(NamedTuple):
    task: Task
    variant: int
    basis: Basis


@dataclass(frozen=True)
class TaskComparison:
    """A variant compared with a variant of another task, which is the baseline."""

    other: Task
    variant: int
    other_variant: int
    basis: Basis
    difference: Difference
    shared: int
    #: The cases of each that were left out.
    only_here: int
    only_there: int
    #: The names of the deciding evaluators that the two tasks don't have alike.
    differing_evaluators: list[str]
    #: The pass rates over the pairs.
    rate: float | None
    other_rate: float | None


def compare_tasks(task_id: int, other_id: int, other_variant: int | None = None) -> list[TaskComparison]:
    """Compare each variant with `other_variant` if given, else the other task's of the same name, else its first.

    The verdicts are the machine's unless people labelled both sides whole, or annotating one would look like a change.
    """
    task, other = tasks.get(task_id), tasks.get(other_id)
    paired, theirs = shared_cases.pair(task_id, other_id), {each.name: i for i, each in enumerate(other.plan.variants)}
    sides = []
    for variant, planned in enumerate(task.plan.variants):
        versus = theirs.get(planned.name, 0) if other_variant not in theirs.values() else other_variant or 0
        whole = labelling(task, variant).whole and labelling(other, versus).whole
        basis = Basis.PEOPLE if whole else Basis.MACHINE
        sides.append((TaskSide(task, variant, basis), TaskSide(other, versus, basis)))
    counted = [paired_verdicts(*pair) for pair in sides]
    tested = differences([each.clusters for each in counted], min(task.plan.repeats, other.plan.repeats))
    cases = (len(paired.places), paired.only_here, paired.only_there)
    differing = differing_evaluators(task, other)

    def rates(passed: int, found: Difference) -> tuple[float | None, float | None]:
        before = passed - found.only_variant + found.only_baseline
        return (passed / found.pairs, before / found.pairs) if found.pairs else (None, None)

    return [
        TaskComparison(
            other, ours.variant, there.variant, ours.basis, found, *cases, differing, *rates(n.passed, found)
        )
        for (ours, there), n, found in zip(sides, counted, tested, strict=True)
    ]


def previous_run(task: Task) -> Task | None:
    """Return the run that the task repeats, unless that has been deleted."""
    try:
        previous = tasks.get(task.draft.previous_task_id) if task.draft.previous_task_id else None
    except NotFound:
        return None
    return previous if previous and previous.frozen_plan else None


class Paired(NamedTuple):
    clusters: Clusters
    #: The pairs in which our side passed.
    passed: int
    #: The ids of our results that failed where theirs passed.
    broken: list[int]


def paired_verdicts(ours: TaskSide, theirs: TaskSide) -> Paired:
    """Pair the two sides' verdicts by case and repeat, where both passed or failed."""
    places = shared_cases.pair(ours.task.id, theirs.task.id).places
    before = {(place, repeat): outcome for _id, place, repeat, _conversation, *outcome in _decided(theirs)}
    conversations: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    passes, broken = 0, []
    for result_id, place, repeat, conversation, passed, erred in _decided(ours):
        if outcome := before.get((places.get(place, -1), repeat)):
            counts, (had_passed, had_erred) = conversations[conversation], outcome
            counts[0] += 1
            counts[1] += passed and not had_passed
            counts[2] += had_passed and not passed
            counts[3] += erred and had_erred
            passes += passed
            if had_passed and not passed:
                broken.append(result_id)
    return Paired(clusters_of(Counter(map(tuple, conversations.values()))), passes, broken)


def differing_evaluators(task: Task, other: Task) -> list[str]:
    """Name the deciding evaluators that differ. A new prompt, threshold, mapping or model counts; a name doesn't."""
    ours, theirs = ([(each.name, _essence(each)) for each in side.plan.deciding.values()] for side in (task, other))
    shared = [essence for _name, essence in ours if essence in [each for _name, each in theirs]]
    return list(dict.fromkeys(name for name, essence in ours + theirs if essence not in shared))


def _essence(evaluator: PlannedEvaluator) -> object:
    model = evaluator.model and evaluator.model.endpoint.model_dump(include={"url", "model", "extra"})
    return evaluator.spec.model_dump(exclude={"model_id", "template"}), evaluator.mapping, model


def _decided(side: TaskSide) -> Iterator[tuple[int, int, int, int, bool, bool]]:
    given = verdict(side.basis)
    keys = (col(VerdictRow.result_id), col(VerdictRow.place), col(VerdictRow.repeat), col(VerdictRow.conversation))
    rows = select(*keys, given == PASS, unlabelled_error(side.basis)).where(
        col(VerdictRow.task_id) == side.task.id, col(VerdictRow.variant) == side.variant, given.in_((PASS, FAIL))
    )
    rows = rows.order_by(col(VerdictRow.place), col(VerdictRow.repeat))
    with reading() as session:
        yield from session.connection().execute(rows.execution_options(yield_per=10_000))
