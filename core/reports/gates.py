"""Release gates. They read the machine's verdicts, and none passes because a judge was down."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from core import tasks
from core.annotation import results, shared_cases
from core.errors import AssayError
from core.reports import phrases
from core.reports.between import TaskSide, differing_evaluators, paired_verdicts
from core.reports.differences import Difference, differences
from core.reports.faults import idle_evaluators
from core.reports.rates import Rate, rates
from core.reports.report import report
from core.reports.verdict_counts import Basis
from core.tasks import Task
from core.text import in_a_line
from core.translations import _, msg, n_

LISTED_BROKEN = 10


@dataclass(frozen=True)
class Gate:
    #: fail-under or baseline.
    name: str
    variant: str
    passed: bool
    #: In the caller's language.
    message: str
    #: The ids of the results that failed here and passed in the baseline task, in the set's order.
    broken: Sequence[int] = ()

    def to_json(self) -> dict[str, Any]:
        own = {"gate": self.name, "variant": self.variant, "passed": self.passed, "message": self.message}
        return own | {"broken": list(self.broken)}


class _Outcome(NamedTuple):
    passed: bool
    message: str
    broken: Sequence[int] = ()


def check_baseline(other: Task) -> None:
    """Refuse an unfinished baseline: the cases that it never reached would be left out, and could regress unseen."""
    if other.plan and other.status != "completed":
        unfinished = msg("“{name}” has not finished, so it can't be the baseline.", name=other.name)
        raise AssayError("baseline_unfinished", unfinished)


def check_gates(task_id: int, *, fail_under: float | None = None, baseline_task_id: int | None = None) -> list[Gate]:
    """Check the gates for the only variant, or else for every variant but the task's own baseline."""
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise AssayError("invalid_rate", msg("The least pass rate must be from 0 to 1, such as 0.8 for 80%."))
    task = tasks.get(task_id)
    names = [variant.name for variant in task.plan.variants]
    gated, machine = range(min(1, len(names) - 1), len(names)), rates(task, Basis.MACHINE)
    outcomes: list[tuple[str, int, _Outcome]] = []
    if fail_under is not None:
        strict = rates(task, Basis.GATE)
        outcomes += [("fail-under", i, _fail_under(names[i], machine[i], strict[i], fail_under)) for i in gated]
    if baseline_task_id is not None:
        found = _baseline(task, gated, tasks.get(baseline_task_id))
        outcomes += [("baseline", i, outcome) for i, outcome in zip(gated, found, strict=True)]

    def gate(name: str, variant: int, outcome: _Outcome) -> Gate:
        if task.status != "completed":
            outcome = _Outcome(False, _("“{name}” has not finished, so it passes no gate.", name=task.name))
        elif machine[variant].value is None:
            outcome = _Outcome(False, _("No result of “{name}” was scored.", name=names[variant]))
        return Gate(name, names[variant], *outcome)

    return [gate(*each) for each in outcomes]


def gate_lines(task_id: int, gates: Sequence[Gate]) -> list[str]:
    """Describe each gate's outcome with the first cases that broke, and then what no gate looked at."""
    if not gates:
        return []
    lines, found = [], report(task_id, Basis.MACHINE)
    for gate in gates:
        outcome = msg("Gate passed ({gate}): {message}") if gate.passed else msg("GATE FAILED ({gate}): {message}")
        lines.append(_(outcome.template, gate=gate.name, message=gate.message))
        for result in results.get(task_id, gate.broken[:LISTED_BROKEN]):
            query, answer = in_a_line(result.query), in_a_line(str(result.error or result.output or ""))
            lines.append("  " + _("Broken: {query} → {answer}", query=query, answer=answer))
        if len(gate.broken) > LISTED_BROKEN:
            lines.append("  " + _("More that broke: {n:,}.", n=len(gate.broken) - LISTED_BROKEN))
    if len(found.names) > 1:
        lines.append(_("“{name}” is the first variant, so no gate applies to it.", name=found.names[0]))
    return lines + idle_evaluators(found)


def _fail_under(name: str, machine: Rate, strict: Rate, least: float) -> _Outcome:
    rate = strict.value or 0.0
    passed = rate >= least
    sentence = (
        msg("“{name}” passed {rate} ({passed:,} of {decided:,}), which meets the required {least}.")
        if passed
        else msg("“{name}” passed {rate} ({passed:,} of {decided:,}), which is below the required {least}.")
    )
    # Enough digits to tell a near miss from the mark.
    shown = f"{rate:.4%}" if 0 < abs(rate - least) < 0.001 else phrases.percent(rate)
    counts = {"passed": strict.passed, "decided": strict.decided}
    text = _(sentence.template, name=name, rate=shown, least=f"{least * 100:.6g}%", **counts)
    return _Outcome(passed, phrases.joined([text, _erred_note(machine, strict)]))


def _baseline(task: Task, gated: Sequence[int], other: Task) -> list[_Outcome]:
    check_baseline(other)
    paired = shared_cases.pair(task.id, other.id)
    if not paired.places:
        apart = _("“{name}” and “{baseline}” share no case.", name=task.name, baseline=other.name)
        return [_Outcome(False, apart)] * len(gated)
    if rates(other, Basis.MACHINE)[0].value is None:
        return [_Outcome(False, _("No result of “{name}” was scored.", name=other.name))] * len(gated)

    def against(basis: Basis) -> list[tuple[Difference, list[int]]]:
        counted = [paired_verdicts(TaskSide(task, i, Basis.GATE), TaskSide(other, 0, basis)) for i in gated]
        tested = differences([each.clusters for each in counted], min(task.plan.repeats, other.plan.repeats))
        return [(found, each.broken) for found, each in zip(tested, counted, strict=True)]

    machine, strict = rates(task, Basis.MACHINE), rates(task, Basis.GATE)
    caveats = phrases.caveats(paired.only_here, paired.only_there, differing_evaluators(task, other))
    outcomes = []
    if task.id == other.id:
        caveats.append(_("The baseline is this very task."))
    for variant, (alike, broken), (scored, _same) in zip(
        gated, against(Basis.GATE), against(Basis.MACHINE), strict=True
    ):
        # The baseline's own evaluator errors count as failures too, but they may not hide a regression.
        hidden = alike.conclusion != "worse" and (scored.conclusion == "worse" or not scored.pairs)
        found = scored if hidden else alike
        sentences = [
            phrases.difference_sentence(task.plan.variants[variant].name, other.name, found),
            phrases.changes(found),
            phrases.size_advice(found),
            _("The baseline's own evaluator errors are left out.") if hidden and found != alike else "",
            _erred_note(machine[variant], strict[variant]),
        ]
        passed = bool(found.pairs) and found.conclusion != "worse"
        outcomes.append(_Outcome(passed, phrases.joined(sentences + caveats), broken))
    return outcomes


def _erred_note(machine: Rate, strict: Rate) -> str:
    if not (erred := strict.failed - machine.failed):
        return ""
    return n_(
        "{n} result with an evaluator error counts as failed.",
        "{n} results with evaluator errors count as failed.",
        erred,
    )
