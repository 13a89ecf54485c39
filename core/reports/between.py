"""Two tasks, compared on the cases that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select

from core import tasks
from core.annotation import shared_cases
from core.annotation.shared_cases import Pairing
from core.errors import NotFound
from core.reports.comparison import clusters_of
from core.reports.differences import Difference, differences, sequential_differences
from core.reports.measures import Measured, MeasureDifference, clusters_are_theirs, compared, looked_at, measures_of
from core.reports.memo import memoised
from core.reports.nouns import Nouns
from core.reports.rates import labelling
from core.reports.verdict_counts import FAIL, PASS, Basis, most_units, unit_rows, unlabelled_error, verdict
from core.statistics import Cluster, Clusters
from core.store.database import reading
from core.tasks import Plan, PlannedEvaluator, PlannedModel, Task, Unit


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
    #: The cases that both have, and those of each that were left out. In the unit of conversations, those.
    shared: int
    only_here: int
    only_there: int
    #: The names of the deciding evaluators that the two tasks don't have alike.
    differing_evaluators: list[str]
    #: The pass rates over the pairs.
    rate: float | None
    other_rate: float | None
    #: The conversation, if that is the unit of either task.
    unit: Unit = "result"
    nouns: Nouns = Nouns.CASES
    #: The tasks have different units of their own.
    mixed_units: bool = False
    differing_user: bool = False


def compare_tasks(task_id: int, other_id: int, other_variant: int | None = None) -> list[TaskComparison]:
    """Compare each variant with `other_variant` if given, else the other task's of the same name, else its first.

    The verdicts are the machine's unless people labelled both sides whole, or annotating one would look like a change.
    """
    task, other = tasks.get(task_id), tasks.get(other_id)
    paired, theirs = shared_units(task, other), {each.name: i for i, each in enumerate(other.plan.variants)}
    unit = tasks.unit_of(task.plan, other.plan)
    sides = []
    for variant, planned in enumerate(task.plan.variants):
        versus = theirs.get(planned.name, 0) if other_variant not in theirs.values() else other_variant or 0
        whole = labelling(task, variant, unit).whole and labelling(other, versus, unit).whole
        basis = Basis.PEOPLE if whole else Basis.MACHINE
        sides.append((TaskSide(task, variant, basis), TaskSide(other, versus, basis)))
    counted = [paired_verdicts(*pair, paired.places) for pair in sides]
    tested = _tested(task, other, counted)
    differing = differing_evaluators(task, other)

    def made(ours: TaskSide, there: TaskSide, passed: int, found: Difference) -> TaskComparison:
        before = passed - found.only_variant + found.only_baseline
        return TaskComparison(
            *(other, ours.variant, there.variant, ours.basis, found),
            *(len(paired.places), paired.only_here, paired.only_there, differing),
            rate=passed / found.pairs if found.pairs else None,
            other_rate=before / found.pairs if found.pairs else None,
            unit=unit,
            nouns=Nouns.of(task.plan, other.plan),
            mixed_units=task.plan.by_conversation != other.plan.by_conversation,
            differing_user=differing_user(task, other),
        )

    return [made(*pair, each.passed, found) for pair, each, found in zip(sides, counted, tested, strict=True)]


def compare_measures(task: Task, found: Sequence[TaskComparison]) -> list[MeasureDifference]:
    """Compare the same variants on every measure that both tasks have."""
    return memoised(_measures, task, found[0].other, *(each.other_variant for each in found))


def _measures(task: Task, other: Task, *versus: int) -> list[MeasureDifference]:
    namesakes: dict[int | None, int | None] = {None: None}
    for index, ours in task.plan.scoring.items():
        alike = [i for i in other.plan.scoring if _scoring(other.plan, i) == _scoring(task.plan, index)]
        named = [i for i, each in other.plan.scoring.items() if each.name == ours.name]
        if candidates := [i for i in named if i in alike] or alike or named:
            namesakes[index] = candidates[0]
    sides = [
        (Measured(task, variant, measure), Measured(other, theirs, same))
        for variant, theirs in enumerate(versus)
        for measure in measures_of(task, variant)
        if measure.evaluator in namesakes
        and (same := measure._replace(evaluator=namesakes[measure.evaluator])) in measures_of(other, theirs)
    ]
    return compared(sides, shared_cases.pair(task.id, other.id).places)


def changed_namesakes(task: Task, other: Task) -> list[str]:
    """Name the evaluators whose scores are compared for their name alone, since they score in another way there."""
    theirs = {each.name: _scoring(other.plan, index) for index, each in other.plan.scorers.items()}
    ours = {each.name: _scoring(task.plan, index) for index, each in task.plan.scorers.items()}
    return [name for name, scoring in ours.items() if name in theirs and scoring not in theirs.values()]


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
    #: The ids of our results that failed where theirs passed. A conversation's is its last turn's.
    broken: list[int]
    in_order: list[Cluster]


def _tested(task: Task, other: Task, counted: Sequence[Paired]) -> list[Difference]:
    if looked := looked_at(task, other):
        most = most_units(looked, tasks.unit_of(task.plan, other.plan)) or 1
        sizes = (cluster.size for each in counted for cluster in each.clusters)
        return sequential_differences([each.in_order if each.clusters else [] for each in counted], max([most, *sizes]))
    return differences([each.clusters for each in counted], min(task.plan.repeats, other.plan.repeats))


def shared_units(task: Task, other: Task) -> Pairing:
    """Pair two tasks' cases, or their conversations if that is the unit of either."""
    cases = shared_cases.pair(task.id, other.id)
    if tasks.unit_of(task.plan, other.plan) == "result":
        return cases
    with reading() as session:
        places = tasks.paired_conversations(session, task.id, other.id, cases.places)
    return Pairing(places, task.conversations - len(places), other.conversations - len(places))


def paired_verdicts(ours: TaskSide, theirs: TaskSide, places: Mapping[int, int]) -> Paired:
    """Pair the two sides' verdicts by `shared_units` and repeat, where both passed or failed."""
    by_theirs = clusters_are_theirs(ours.task, theirs.task)
    unit = tasks.unit_of(ours.task.plan, theirs.task.plan)
    before = {(place, repeat): outcome for _id, place, repeat, *outcome in decided(theirs, unit)}
    clusters: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    passes, broken = 0, []
    for result_id, place, repeat, cluster, passed, erred in decided(ours, unit):
        if outcome := before.get((places.get(place, -1), repeat)):
            their_cluster, had_passed, had_erred = outcome
            counts = clusters[their_cluster if by_theirs else cluster]
            counts[0] += 1
            counts[1] += passed and not had_passed
            counts[2] += had_passed and not passed
            counts[3] += erred and had_erred
            passes += passed
            if had_passed and not passed:
                broken.append(result_id)
    in_order = [Cluster(*clusters[number][:3]) for number in sorted(clusters)]
    return Paired(clusters_of(Counter(map(tuple, clusters.values()))), passes, broken, in_order)


class RunChange(NamedTuple):
    theirs: TaskSide
    difference: Difference
    #: As in `Paired`.
    broken: list[int]


def change_between(ours: TaskSide, theirs: TaskSide) -> RunChange:
    counted = paired_verdicts(ours, theirs, shared_units(ours.task, theirs.task).places)
    [found] = _tested(ours.task, theirs.task, [counted])
    return RunChange(theirs, found, counted.broken)


def change_since(ours: TaskSide, other: Task) -> RunChange | None:
    """Compare a variant with its namesake in an earlier run, or else with that run's only one. Otherwise None."""
    names = [each.name for each in other.plan.variants]
    name = ours.task.plan.variants[ours.variant].name
    if name not in names and len(names) > 1:
        return None
    return change_between(ours, TaskSide(other, names.index(name) if name in names else 0, ours.basis))


def differing_evaluators(task: Task, other: Task) -> list[str]:
    """Name the deciding evaluators that differ. A new prompt, threshold, mapping or model counts; a name doesn't."""
    ours, theirs = ([(each.name, _essence(each)) for each in side.plan.deciding.values()] for side in (task, other))
    shared = [essence for _name, essence in ours if essence in [each for _name, each in theirs]]
    return list(dict.fromkeys(name for name, essence in ours + theirs if essence not in shared))


def differing_user(task: Task, other: Task) -> bool:
    """Return whether different simulated users played, or one did in only one task. Its check changes no verdict."""
    ours, theirs = (
        (user := side.plan.user) and (_endpoint(user.model), user.max_turns, user.persona) for side in (task, other)
    )
    return ours != theirs


def _scoring(plan: Plan, index: int) -> object:
    return _essence(plan.evaluators[plan.judge_of(index)]), plan.evaluators[index].criterion


def _essence(evaluator: PlannedEvaluator) -> object:
    model = evaluator.model and _endpoint(evaluator.model)
    return evaluator.spec.essence(), evaluator.mapping, model


def _endpoint(model: PlannedModel) -> object:
    return model.endpoint.model_dump(include={"url", "model", "extra"})


def decided(side: TaskSide, unit: Unit) -> Iterator[tuple[int, int, int, int, bool, bool]]:
    """Yield each unit that passed or failed: its result's id, place, repeat, cluster, and if it passed and erred."""
    row = unit_rows(side.task, unit)
    given, keys = verdict(side.basis, row), (row.result_id, row.place, row.repeat, row.cluster)
    rows = select(*keys, given == PASS, unlabelled_error(side.basis, row)).where(
        row.task_id == side.task.id, row.variant == side.variant, given.in_((PASS, FAIL))
    )
    with reading() as session:
        yield from session.connection().execute(
            rows.order_by(row.place, row.repeat).execution_options(yield_per=10_000)
        )
