"""The report as JSON. Its keys are public: add to them, and rename none."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from core import tasks
from core.reports import phrases
from core.reports.classification import Classification
from core.reports.comparison import Comparison, Preferences
from core.reports.differences import Difference
from core.reports.early_stop import calls_saved
from core.reports.gates import Gate
from core.reports.measures import MeasureDifference
from core.reports.performance import Timing
from core.reports.rates import Rate
from core.reports.report import Report, report
from core.reports.scenarios import Course
from core.reports.scores import Scores
from core.reports.trust.document import audit, corrected
from core.reports.verdict_counts import Basis

Json = dict[str, Any]


def document(task_id: int, gates: Sequence[Gate] = ()) -> Json:
    """Build the JSON report from the machine's figures. Any that people corrected stand under "people"."""
    machine = report(task_id, Basis.MACHINE)
    task, labels = machine.task, machine.labelling
    people = Report(task, Basis.PEOPLE, labels) if labels.labelled else None
    return {
        "id": task.id,
        "name": task.name,
        "status": task.status,
        "partial": machine.partial,
        "reason": {"code": task.reason.code, "message": str(task.reason)} if task.reason else None,
        "basis": machine.basis.value,
        "unit": machine.unit,
        "summary": phrases.headline(people or machine),
        "label": task.draft.label or None,
        "sets": [{"name": planned.name, "version": planned.number} for planned in task.plan.sets],
        "cases": task.cases,
        "conversations": task.conversations,
        "repeats": task.plan.repeats,
        "trials": {"column": task.plan.trials, "cases": task.clusters} if task.plan.trials else None,
        "warnings": [
            {"code": each.code, "message": str(each.message)}
            for each in (*tasks.task_warnings(task.id, task.plan), task.clock_warning)
            if each
        ],
        "stopped_early": task.stopped_early,
        "cases_left": task.cases_left,
        "calls_saved": calls_saved(machine),
        "started_at": _time(task.started_at),
        "finished_at": _time(task.finished_at),
        "rescored_at": _time(task.plan.rescored_at),
        "variants": [_variant(machine, people, index) for index in range(len(machine.names))],
        "comparisons": [_comparison(machine, people, each) for each in machine.comparisons],
        "other_pairs": [
            {"baseline": machine.names[each.baseline], "variant": machine.names[each.variant], "pairwise": _wins(each)}
            for each in machine.preferences
            if each.baseline
        ],
        "judges": asdict(machine.spending.judges),
        "user": asdict(machine.spending.user) if task.plan.user else None,
        "audit": audit(machine),
        **({"gates": [gate.to_json() for gate in gates]} if gates else {}),
    }


def _variant(machine: Report, people: Report | None, index: int) -> Json:
    speed, usage = machine.performance[index], machine.spending.variants.get(index)
    counted = usage or machine.spending.recorded.get(index)
    scored = ((machine.plan.evaluators[s.evaluator], s) for s in machine.scores if s.variant == index)
    evaluators = {each.name: _evaluator(machine, scores) for each, scores in scored}
    return {
        "name": machine.names[index],
        **rate_json(machine.rates[index]),
        "corrected": corrected(machine, index),
        "latency_ms": _timing(speed.latency),
        "first_token_ms": _timing(speed.first_token),
        "answers_per_minute": speed.answers_per_minute,
        "errors": speed.errors,
        "fault_kinds": speed.faults,
        **_course(machine.courses[index] if machine.courses else None),
        "calls": usage and usage.calls,
        "tokens": counted and counted.tokens,
        "cost": usage and usage.cost,
        "evaluators": evaluators,
        **_together(machine, index),
        "people": people and rate_json(people.rates[index]) | _together(people, index),
    }


def rate_json(rate: Rate) -> Json:
    counts = {name: getattr(rate, name) for name in ("results", "passed", "failed", "agent_errors", "unscored")}
    return counts | {"pass_rate": rate.value, "interval": rate.interval and list(rate.interval)}


def _together(found: Report, index: int) -> Json:
    whole, stability, rate = found.whole_conversations, found.stability, found.rates[index]
    checked = found.plan.user and found.plan.user.check
    return {
        "faults": rate.faults,
        "flagged": rate.flagged if checked else None,
        "check_errors": rate.check_errors if checked else None,
        "pass_k": found.pass_k[index],
        "whole_conversations": rate_json(whole[index]) if whole else None,
        "every_repeat": rate_json(stability[index].every_time) if stability else None,
        "unstable": stability[index].unstable if stability else None,
    }


def _course(found: Course | None) -> Json:
    return {
        "endings": found and {ending.value: number for ending, number in found.endings.items()},
        "turns": found and found.turns and asdict(found.turns),
    }


def _evaluator(machine: Report, scores: Scores) -> Json:
    plan, keys = machine.plan, (scores.evaluator, scores.variant)
    evaluator, judge = (plan.evaluators[index] for index in (scores.evaluator, plan.judge_of(scores.evaluator)))
    interval = machine.score_intervals.get(keys)
    found = _scores(scores) | {"deleted": judge.deleted, "interval": interval and list(interval)}
    found |= {"must_pass": evaluator.must_pass, "criterion_of": None if judge is evaluator else judge.name}
    if evaluator.spec.records("label"):
        its = (each for each in machine.classifications if (each.evaluator, each.variant) == keys)
        found["classification"] = next(map(_classification, its), None)
    return found


def _classification(found: Classification) -> Json:
    confusion: dict[str, dict[str, int]] = {
        found.name(label): {} for label, each in found.labels.items() if each.support
    }
    for (expected, given), count in sorted(found.confusion.items()):
        confusion[found.name(expected)][found.name(given)] = count
    return {
        "accuracy": found.accuracy,
        "accuracy_interval": list(found.accuracy_interval),
        "macro_f1": found.macro_f1,
        "macro_f1_interval": list(found.macro_f1_interval),
        "labels": {found.name(label): each._asdict() for label, each in found.labels.items()},
        "confusion": confusion,
    }


def _measures(machine: Report, variant: int) -> Json:
    def listed(kind: str) -> list[Json]:
        return [
            measure_json(machine, each)
            for each in machine.measures
            if (each.variant, each.measure.kind) == (variant, kind)
        ]

    amounts = {kind: next(iter(listed(kind)), None) for kind in ("latency_ms", "cost")}
    return {"evaluators": listed("mean"), "macro_f1": listed("macro_f1"), **amounts}


def measure_json(machine: Report, found: MeasureDifference) -> Json:
    evaluator = found.measure.evaluator
    return {
        "name": found.measure.kind if evaluator is None else machine.plan.evaluators[evaluator].name,
        "pairs": found.pairs,
        "baseline_value": found.before,
        "variant_value": found.after,
        "difference": found.value,
        "interval": found.interval and list(found.interval),
        "p_value": found.p_value,
        "adjusted_p_value": found.adjusted_p_value,
        "conclusion": found.conclusion,
    }


def _scores(scores: Scores) -> Json:
    names = ("scored", "passed", "failed", "not_applicable", "errors", "mean", "pass_rate")
    return {name: getattr(scores, name) for name in names} | {"distribution": list(scores.distribution)}


def _timing(timing: Timing | None) -> Json:
    return {name: timing and round(getattr(timing, name)) for name in ("mean", "p50", "p90", "p95", "p99")}


def _comparison(machine: Report, people: Report | None, found: Comparison) -> Json:
    judged = [each for each in machine.preferences if (each.baseline, each.variant) == (0, found.variant)]
    return {
        "baseline": machine.names[0],
        "variant": machine.names[found.variant],
        **difference_json(found.difference),
        **_measures(machine, found.variant),
        "pairwise": _wins(judged[0]) if judged else None,
        "people": people and difference_json(people.comparisons[found.variant - 1].difference),
    }


def difference_json(found: Difference) -> Json:
    return {
        "pairs": found.pairs,
        "only_baseline": found.only_baseline,
        "only_variant": found.only_variant,
        "difference": found.value,
        "interval": found.interval and list(found.interval),
        "p_value": found.p_value,
        "adjusted_p_value": found.adjusted_p_value,
        "conclusion": found.conclusion,
        "detectable_difference": found.detectable,
        "cases_needed": found.cases_needed,
    }


def _wins(found: Preferences) -> Json:
    return {name: getattr(found, name) for name in ("wins", "losses", "ties", "flipped", "errors")}


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
