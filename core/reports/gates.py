"""Release gates. They read the machine's verdicts, and none passes because a judge or a hook was down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlmodel import col

from core import tasks
from core.annotation import results
from core.annotation.must_pass import MustPass
from core.annotation.results import ResultFilter
from core.errors import AssayError, NotFound
from core.reports import phrases
from core.reports.between import TaskSide, differing_evaluators, differing_user, paired_verdicts, shared_units
from core.reports.differences import Difference, differences
from core.reports.memo import memoised
from core.reports.nouns import Nouns
from core.reports.rates import Rate, rates
from core.reports.report import Report, report
from core.reports.verdict_counts import FAIL, Basis, verdict
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.tasks import PlannedGates, Task, check_baseline
from core.translations import _, msg, n_

MUST_PASS = "must-pass"


@dataclass(frozen=True)
class Gate:
    #: must-pass, fail-under or baseline.
    name: str
    variant: str
    passed: bool
    #: In the caller's language.
    message: str
    #: The ids of the results that failed here and passed in the baseline task, in the set's order. Of a conversation,
    #: that of its first turn that failed. For must-pass, those that keep it from passing.
    broken: Sequence[int] = ()

    def to_json(self) -> dict[str, Any]:
        own = {"gate": self.name, "variant": self.variant, "passed": self.passed, "message": self.message}
        return own | {"broken": list(self.broken)}


class _Outcome(NamedTuple):
    passed: bool
    message: str
    broken: Sequence[int] = ()


def check_gates(
    task_id: int,
    *,
    fail_under: float | None = None,
    baseline_task_id: int | None = None,
    against_previous: bool = False,
) -> list[Gate]:
    """Check the task's own gates, with these in place of those of their kind. The must-pass gate comes first.

    They apply to the only variant, or else to every variant but the task's own baseline.
    """
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise AssayError("invalid_rate", msg("The least pass rate must be from 0 to 1, such as 0.8 for 80%."))
    task = tasks.get(task_id)
    if baseline_task_id is not None:
        check_baseline(tasks.get(baseline_task_id))
    asked = PlannedGates(fail_under=fail_under, baseline_id=baseline_task_id, against_previous=against_previous)
    return _checked(task, task.plan.gates.overlaid(asked.checked()))


def shown_gates(task: Task) -> list[Gate]:
    """Check the gates that a completed task's report shows: its own, and those of the command that ran it."""
    return _checked(task, task.plan.gates.overlaid(task.plan.flags)) if task.status == "completed" else []


def failed_gates(task: Task) -> tuple[str, ...]:
    """Name those of `shown_gates` that failed, quickly enough for a list of tasks."""
    if task.status != "completed":
        return ()
    gates = task.plan.gates.overlaid(task.plan.flags)
    other_id = _baseline_id(task, gates)
    return memoised(_failed, task, gates, (other_id and _found(other_id)) or 0)


def _failed(task: Task, gates: PlannedGates, _baseline: Task | int) -> tuple[str, ...]:
    """The baseline is given so that what is remembered is forgotten when that one is deleted or runs again."""
    return tuple(dict.fromkeys(gate.name for gate in _checked(task, gates) if not gate.passed))


def _checked(task: Task, gates: PlannedGates) -> list[Gate]:
    if not (gates or task.plan.has_gates):
        return []
    found = report(task.id, Basis.MACHINE)
    names, gated, machine = found.names, task.plan.gated, found.rates
    outcomes = [(MUST_PASS, each.variant, _must_pass(found, each)) for each in found.must_pass]
    if (least := gates.fail_under) is not None:
        strict, nouns = rates(task, Basis.GATE), Nouns.of(task.plan)
        outcomes += [("fail-under", i, _fail_under(names[i], machine[i], strict[i], least, nouns)) for i in gated]
    if gates.compares:
        outcomes += [("baseline", i, outcome) for i, outcome in zip(gated, _compared(task, gates), strict=True)]

    def gate(name: str, variant: int, outcome: _Outcome) -> Gate:
        if task.status != "completed":
            outcome = _Outcome(False, _("“{name}” has not finished, so it passes no gate.", name=task.name))
        elif task.stopped_early:
            outcome = _Outcome(
                False, _("“{name}” stopped early, so it passes no gate. Run the rest of it.", name=task.name)
            )
        elif machine[variant].value is None and name != MUST_PASS:
            outcome = _Outcome(False, _("No result of “{name}” was scored.", name=names[variant]))
        return Gate(name, names[variant], *outcome)

    return [gate(*each) for each in outcomes]


def _must_pass(found: Report, standing: MustPass) -> _Outcome:
    plan, name = found.plan, found.names[standing.variant]
    said = [phrases.must_pass_sentence(found, standing)] if standing.failed else []
    said += [_("“{name}” must pass, but applied to no result.", name=plan.evaluators[i].name) for i in standing.idle]
    if standing.no_case and plan.must_pass:
        said.append(_("No case of the task has a must-pass value in “{header}”.", header=plan.must_pass.column))
    if standing.holds:
        said.append(_("“{name}” passed all that it had to. Results checked: {n:,}.", name=name, n=standing.checked))
    if plan.must_pass and (plan.sample or plan.filter):
        said.append(_("Marked cases that the task's filter or sample left out were not checked."))
    failed = (
        results.ids(found.task.id, ResultFilter(variant=standing.variant, must_pass=True)) if standing.failed else []
    )
    return _Outcome(standing.holds, phrases.joined(said), failed)


def _compared(task: Task, gates: PlannedGates) -> list[_Outcome]:
    gated = task.plan.gated
    if not (other_id := _baseline_id(task, gates)):
        first = _(
            "No earlier run of this name has completed and passed its gates, so there is nothing to compare with."
        )
        return [_Outcome(True, first)] * len(gated)
    other = _found(other_id)
    if other is None or other.status != "completed":
        gone = _("The baseline has been deleted, or is running again, so this can't be checked.")
        return [_Outcome(False, gone)] * len(gated)
    theirs = {each.name: index for index, each in enumerate(other.plan.variants)} if gates.against_previous else {}
    return _baseline(task, {i: theirs.get(task.plan.variants[i].name, 0) for i in gated}, other)


def _baseline_id(task: Task, gates: PlannedGates) -> int | None:
    if not gates.against_previous:
        return gates.baseline_id
    if task.plan.previous_id is not None:
        return task.plan.previous_id
    earlier = tasks.earlier_runs(task)
    # Each may rest on the one before it. Those that were never asked are settled from the oldest on.
    for run in reversed(list(takewhile(_is_unsettled, filter(None, map(_found, earlier))))):
        _settle(run, earlier[earlier.index(run.id) + 1 :])
    return _settle(task, earlier)


def _is_unsettled(task: Task) -> bool:
    return task.plan.previous_id is None and task.plan.gates.overlaid(task.plan.flags).against_previous


def _settle(task: Task, earlier: Sequence[int]) -> int:
    """Find the latest earlier run that failed no gate, or 0. A task that is held against it keeps it for good."""
    found = next((run.id for run in filter(None, map(_found, earlier)) if _passed_its_gates(run)), 0)
    if task.status == "completed" and _is_unsettled(task):
        tasks.keep_previous(task.id, found)
    return found


def _passed_its_gates(task: Task) -> bool:
    gates = task.plan.gates.overlaid(task.plan.flags)
    if (other_id := _baseline_id(task, gates)) and _found(other_id) is None:
        # Otherwise, clearing out old runs would leave none that counts.
        gates = PlannedGates(fail_under=gates.fail_under)
    return all(gate.passed for gate in _checked(tasks.get(task.id), gates))


def _found(task_id: int) -> Task | None:
    try:
        return tasks.get(task_id)
    except NotFound:
        return None


def _fail_under(name: str, machine: Rate, strict: Rate, least: float, nouns: Nouns) -> _Outcome:
    rate = strict.value or 0.0
    passed = rate >= least
    sentence = (
        msg("“{name}” passed {rate} ({passed:,} of {decided}), which meets the required {least}.")
        if passed
        else msg("“{name}” passed {rate} ({passed:,} of {decided}), which is below the required {least}.")
    )
    # Enough digits to tell a near miss from the mark.
    shown = f"{rate:.4%}" if 0 < abs(rate - least) < 0.001 else phrases.percent(rate)
    decided = f"{strict.decided:,}" if nouns is Nouns.CASES else nouns.n_results(strict.decided)
    counts = {"passed": strict.passed, "decided": decided}
    text = _(sentence.template, name=name, rate=shown, least=f"{least * 100:.6g}%", **counts)
    return _Outcome(passed, phrases.joined([text, *_erred_notes(machine, strict, nouns)]))


def _baseline(task: Task, gated: Mapping[int, int], other: Task) -> list[_Outcome]:
    """Check each of these variants against its variant of the other task."""
    paired, nouns = shared_units(task, other), Nouns.of(task.plan, other.plan)
    unit = tasks.unit_of(task.plan, other.plan)
    if not paired.places:
        return [_Outcome(False, phrases.nothing_shared(task.name, other.name, nouns))] * len(gated)
    every = rates(other, Basis.MACHINE, unit=unit)
    if any(every[versus].value is None for versus in gated.values()):
        return [_Outcome(False, _("No result of “{name}” was scored.", name=other.name))] * len(gated)

    def against(basis: Basis) -> list[tuple[Difference, list[int]]]:
        sides = ((TaskSide(task, i, Basis.GATE), TaskSide(other, versus, basis)) for i, versus in gated.items())
        counted = [paired_verdicts(*pair, paired.places) for pair in sides]
        tested = differences([each.clusters for each in counted], min(task.plan.repeats, other.plan.repeats))
        return [(found, each.broken) for found, each in zip(tested, counted, strict=True)]

    machine, strict = rates(task, Basis.MACHINE, unit=unit), rates(task, Basis.GATE, unit=unit)
    caveats = phrases.unlike(task.plan.by_conversation != other.plan.by_conversation, differing_user(task, other))
    caveats += phrases.caveats(paired.only_here, paired.only_there, differing_evaluators(task, other), nouns)
    left_out = _("The baseline's own evaluator errors are left out.")
    if any(every[versus].faults for versus in gated.values()):
        left_out = _("What the baseline left unscored, through no fault of its agent, is left out.")
    outcomes = []
    if task.id == other.id:
        caveats.append(_("The baseline is this very task."))
    for variant, (alike, broken), (scored, _same) in zip(
        gated, against(Basis.GATE), against(Basis.MACHINE), strict=True
    ):
        # The baseline's own evaluator errors and faults count as failures too, but they may not hide a regression.
        hidden = alike.conclusion != "worse" and (scored.conclusion == "worse" or not scored.pairs)
        found = scored if hidden else alike
        baseline = phrases.side_name(other, gated[variant]) if gated[variant] else other.name
        sentences = [
            phrases.difference_sentence(task.plan.variants[variant].name, baseline, found),
            phrases.changes(found, nouns),
            phrases.size_advice(found, nouns),
            left_out if hidden and found != alike else "",
            *_erred_notes(machine[variant], strict[variant], nouns),
        ]
        passed = bool(found.pairs) and found.conclusion != "worse"
        failed = first_failures(task, variant, broken) if nouns is Nouns.CONVERSATIONS else broken
        outcomes.append(_Outcome(passed, phrases.joined(sentences + caveats), failed))
    return outcomes


def first_failures(task: Task, variant: int, last_turns: Sequence[int]) -> list[int]:
    """Find the first turn that failed in each of some runs, given the ids of their last turns."""
    failed = verdict(Basis.GATE) == FAIL
    rows = select(col(VerdictRow.result_id), col(VerdictRow.conversation), col(VerdictRow.repeat), failed)
    rows = rows.where(col(VerdictRow.task_id) == task.id, col(VerdictRow.variant) == variant)
    first: dict[tuple[int, int], int] = {}
    found = dict.fromkeys(last_turns, 0)
    with reading() as session:
        for result_id, conversation, repeat, has_failed in session.execute(rows.order_by(col(VerdictRow.result_id))):
            if has_failed:
                first.setdefault((conversation, repeat), result_id)
            if result_id in found:
                found[result_id] = first.get((conversation, repeat), result_id)
    return list(found.values())


def _erred_notes(machine: Rate, strict: Rate, nouns: Nouns) -> list[str]:
    found = []
    if erred := strict.failed - machine.failed - machine.faults:
        found.append(
            n_(
                "{n} result with an evaluator error counts as failed.",
                "{n} results with evaluator errors count as failed.",
                erred,
            )
            if nouns is Nouns.CASES
            else _("Counted as failed because an evaluator erred: {counted}.", counted=nouns.n_results(erred))
        )
    if machine.faults:
        faults = nouns.n_results(machine.faults)
        found.append(_("Counted as failed because a hook or the simulated user broke: {counted}.", counted=faults))
    if machine.flagged:
        flagged = nouns.n_results(machine.flagged)
        found.append(_("Failed, and flagged for a mistake of the simulated user's: {counted}.", counted=flagged))
    return found
