"""The figures of one line of runs: each measure with its interval, and what changed between runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from core import statistics, tasks
from core.reports import phrases
from core.reports.between import RunChange, TaskSide, change_between, differing_evaluators, differing_user
from core.reports.history.cases import CaseRecord, case_records
from core.reports.history.lines import Line, TestedAgent
from core.reports.measures import Measure, by_cluster, mean_interval, measures_of, observed
from core.reports.memo import memoised
from core.reports.nouns import Nouns
from core.reports.rates import Rate, labelling, rates
from core.reports.tables import Kind
from core.reports.verdict_counts import Basis
from core.statistics import Interval
from core.tasks import Task
from core.tasks.variants import AgentVariant
from core.translations import _

#: The latest runs that are charted, and the latest releases that are listed.
MOST_RUNS, MOST_RELEASES = 120, 30
_KINDS: dict[str, Kind] = {"mean": "score", "latency_ms": "whole", "cost": "small"}


class Mean(NamedTuple):
    value: float
    interval: Interval | None


@dataclass
class Series:
    name: str
    kind: Kind
    #: By the task's id.
    means: dict[int, Mean]


@dataclass(frozen=True)
class History:
    agent: TestedAgent
    line: Line
    basis: Basis
    nouns: Nouns
    #: Oldest first. A release stands for its latest run.
    runs: list[TaskSide]
    releases: list[TaskSide]
    #: The latest run's.
    rate: Rate
    #: The pass rate, each evaluator, latency and cost.
    series: list[Series]
    #: By a run's place: what is not as in the run before.
    marks: dict[int, list[str]]
    #: The latest run against the one before, and against the last release before it.
    changes: list[RunChange]
    cases: list[CaseRecord]


def history(agent: TestedAgent, line: Line) -> History:
    """Work out a line's figures. The verdicts are the machine's, unless people labelled every run whole."""
    charted = line.runs[-MOST_RUNS:]
    released = sorted({run.label: run for run in line.runs if run.label}.values(), key=line.runs.index)[-MOST_RELEASES:]
    found = {run: tasks.get(run.task_id) for run in sorted({*released, *charted}, key=line.runs.index)}
    unit = tasks.unit_of(*(task.plan for task in found.values()))
    whole = all(labelling(task, run.variant, unit).whole for run, task in found.items())
    basis = Basis.PEOPLE if whole else Basis.MACHINE
    sides = {run: TaskSide(task, run.variant, basis) for run, task in found.items()}
    passed = {task.id: rates(task, basis, unit=unit)[run.variant] for run, task in found.items()}
    means = {run: Mean(rate.value, rate.interval) for run, rate in passed.items() if rate.value is not None}
    runs, earlier = [sides[run] for run in charted], [run for run in released if run != charted[-1]]
    return History(
        agent=agent,
        line=line,
        basis=basis,
        nouns=Nouns.of(*(task.plan for task in found.values())),
        runs=runs,
        releases=[sides[run] for run in released],
        rate=passed[runs[-1].task.id],
        series=[Series(_("Pass rate"), "share", means), *_series(list(sides.values()))],
        marks={place: said for place, pair in enumerate(pairwise(runs), 1) if (said := _changed(*pair))},
        changes=[change_between(runs[-1], sides[run]) for run in dict.fromkeys([*charted[-2:-1], *earlier[-1:]])],
        cases=case_records(runs),
    )


def _series(sides: Sequence[TaskSide]) -> list[Series]:
    """Follow each measure through the runs. A stored evaluator is the same under any name."""
    found: dict[object, Series] = {}
    for task, variant, _basis in reversed(sides):
        followed = set()
        for measure, mean in memoised(_means, task, variant).items():
            name = phrases.measure_name(task.plan, measure)
            key: object = name
            if measure.evaluator is not None and (stored := task.plan.evaluators[measure.evaluator]).evaluator_id:
                key = (stored.evaluator_id, stored.criterion is not None and name)
            # One evaluator may serve twice in a task, on other columns.
            key = name if key in followed else key
            followed.add(key)
            found.setdefault(key, Series(name, _KINDS[measure.kind], {})).means[task.id] = mean
    return sorted(found.values(), key=lambda series: list(_KINDS.values()).index(series.kind))


def _means(task: Task, variant: int) -> dict[Measure, Mean]:
    found = {}
    for measure in measures_of(task, variant):
        if measure.kind in _KINDS and (groups := by_cluster(observed(task, variant, measure).values())):
            interval = (
                mean_interval(task, measure, groups) if measure.of_quality else statistics.amount_interval(groups)
            )
            found[measure] = Mean(statistics.mean(groups), interval and Interval(max(interval.low, 0), interval.high))
    return found


def _changed(before: TaskSide, after: TaskSide) -> list[str]:
    old, new = before.task.plan, after.task.plan
    versions = {each.set_id: each.number for each in old.sets}
    said = [
        _("The set “{name}”: v{old} → v{new}.", name=each.name, old=versions[each.set_id], new=each.number)
        for each in new.sets
        if each.number != versions[each.set_id]
    ]
    said += [_("Another sample of the set.")] * (old.sample != new.sample)
    was, now = old.variants[before.variant], new.variants[after.variant]
    assert isinstance(was, AgentVariant) and isinstance(now, AgentVariant)
    if was.number != now.number:
        said.append(_("The agent: v{old} → v{new}.", old=was.number, new=now.number))
    elif (was.connection, was.inputs) != (now.connection, now.inputs):
        said.append(_("The agent's settings."))
    if names := differing_evaluators(after.task, before.task):
        said.append(_("The evaluators: {names}.", names=", ".join(names)))
    return said + [_("The simulated user.")] * differing_user(after.task, before.task)
