"""The outcome of gates in words, with the first results that kept them from passing."""

from collections.abc import Sequence

from core import tasks
from core.annotation import results
from core.annotation.results import ResultFilter, ResultView
from core.reports import phrases
from core.reports.faults import idle_evaluators
from core.reports.gates import MUST_PASS, Gate, failed_gates
from core.reports.report import Report, report
from core.reports.verdict_counts import Basis
from core.tasks import Plan, Task
from core.text import in_a_line
from core.translations import _, msg
from core.verdicts import Verdict

LISTED_BROKEN = 10
_NAMES = {MUST_PASS: msg("must-pass"), "fail-under": msg("fail-under"), "baseline": msg("baseline")}


def gate_lines(task_id: int, gates: Sequence[Gate], *, failures: bool = False) -> list[str]:
    """Describe each gate's outcome with the first cases that broke, and then what no gate looked at.

    With `failures`, a pass rate that is too low is followed by the first results that didn't pass.
    """
    if not gates:
        return []
    found = report(task_id, Basis.MACHINE)
    lines = []
    for gate in gates:
        lines += lines_of(found, gate)
        if failures and gate.name == "fail-under" and not gate.passed:
            lines += _failures(task_id, found.names.index(gate.variant))
    if len(found.names) > 1:
        lines.append(_("“{name}” is the first variant, so no gate applies to it.", name=found.names[0]))
    return lines + idle_evaluators(found)


def lines_of(found: Report, gate: Gate) -> list[str]:
    """Say how a gate went in one line, and list the first results that it holds against the variant."""
    outcome = msg("Gate passed ({gate}): {message}") if gate.passed else msg("GATE FAILED ({gate}): {message}")
    lines = [_(outcome.template, gate=_NAMES[gate.name], message=gate.message)]
    if gate.name != MUST_PASS:
        return lines + broken_lines(found.task.id, gate.broken)
    listed = results.get(found.task.id, gate.broken[:LISTED_BROKEN])
    return lines + _not_passed(found.plan, listed, len(gate.broken) - LISTED_BROKEN)


def gate_failure(task: Task) -> str:
    """Say in a few words which gates a task failed. Blank if it failed none."""
    names = " / ".join(str(_NAMES[name]) for name in failed_gates(task))
    return names and _("Gate failed: {gates}", gates=names)


def broken_lines(task_id: int, result_ids: Sequence[int], most: int = LISTED_BROKEN) -> list[str]:
    lines, more = [], len(result_ids) - most
    for result in results.get(task_id, result_ids[:most]):
        query, answer = in_a_line(result.query), in_a_line(str(result.error or result.output or ""))
        lines.append("  " + _("Broken: {query} → {answer}", query=query, answer=answer))
    return lines + (["  " + _("More that broke: {n:,}.", n=more)] if more > 0 else [])


def headline_after(found: Report, gates: Sequence[Gate]) -> list[str]:
    """Return the headline without what these gates have just said."""
    marked = [gate for gate in gates if gate.name == MUST_PASS]
    return [each for each in phrases.headline(found) if not any(each in gate.message for gate in marked)]


def _failures(task_id: int, variant: int) -> list[str]:
    own = ResultFilter(variant=variant, basis="machine")
    unscored = own.but(verdict=Verdict.UNSCORED)
    kinds = (own.but(verdict=Verdict.FAIL), unscored.but(outcome="error"), unscored.but(fault="any"))
    listed = [result for kind in kinds for result in results.page(task_id, kind, limit=LISTED_BROKEN)][:LISTED_BROKEN]
    return _not_passed(
        tasks.get(task_id).plan, listed, sum(results.count(task_id, kind) for kind in kinds) - len(listed)
    )


def _not_passed(plan: Plan, listed: Sequence[ResultView], more: int) -> list[str]:
    lines, scoring = [], plan.deciding | {index: each for index, each in plan.scoring.items() if each.must_pass}
    for result in listed:
        query, answer = in_a_line(result.query), in_a_line(str(result.error or result.output or ""))
        lines.append("  " + _("Not passed: {query} → {answer}", query=query, answer=answer))
        for index, score in result.scores.items():
            if index in scoring and (score.passed is False or score.error):
                why = score.error or score.reason or f"{score.raw_score:g}"
                lines.append(f"    {scoring[index].name}: {in_a_line(str(why), 200)}")
    if more > 0:
        lines.append("  " + _("More that didn't pass: {n:,}.", n=more))
    return lines
