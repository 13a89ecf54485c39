"""What stands beside a pass rate: its unit, and what it leaves out or holds against the agent."""

from collections.abc import Sequence

from core.reports.faults import first_fault
from core.reports.nouns import Nouns
from core.reports.rates import Rate
from core.reports.report import Report
from core.translations import _, n_


def unit_note(report: Report) -> str:
    """Name the unit. Blank for lone cases, whose results are the only thing there is to count."""
    if report.nouns is Nouns.SCENARIOS:
        return _("Unit: the conversation, one for each run of a scenario.")
    if report.nouns is Nouns.CONVERSATIONS:
        return _("Unit: the conversation, which fails if any of its turns or scores fails.")
    return _("Unit: the result of one turn.") if report.task.conversations < report.task.cases else ""


def trials_note(report: Report) -> str:
    if report.plan.trials is None:
        return ""
    return _(
        "By “{header}”, the conversations are trials of {counted}. Intervals and tests count a case's trials together.",
        header=report.plan.trials,
        counted=Nouns.CASES.n_cases(report.task.clusters),
    )


def count_notes(report: Report, counts: Sequence[Rate]) -> list[str]:
    """Describe the counts beside the rates. `counts` are those that each variant's headline figure rests on."""
    nouns, found = report.nouns, []
    faults = sum(rate.faults for rate in counts)
    unscored = sum(rate.unscored for rate in counts) - faults
    if unscored and any(rate.value is not None for rate in counts):
        found.append(_unscored(nouns, unscored))
    if faults:
        broke = _("Left out because a hook or the simulated user broke: {counted}.", counted=nouns.n_results(faults))
        if not report.plan.user:
            broke = _("Left out because a hook broke: {counted}.", counted=nouns.n_results(faults))
        if report.plan.reused:
            broke = _("Left out through no fault of the agent's: {counted}.", counted=nouns.n_results(faults))
        found += [broke, first_fault(report)]
    if errors := sum(rate.agent_errors + rate.labelled_errors for rate in report.rates):
        found.append(_agent_errors(nouns, errors))
    if flagged := sum(rate.flagged for rate in counts):
        found.append(
            n_(
                "{n} failed conversation is flagged for a mistake of the simulated user's, and still counts as failed.",
                "{n} failed conversations are flagged for mistakes of the simulated user's, and still count as failed.",
                flagged,
            )
        )
    if unchecked := sum(rate.check_errors for rate in counts):
        found.append(_("The simulated user could not be checked in {counted}.", counted=nouns.n_results(unchecked)))
    if disputed := report.labelling.disputed:
        found.append(_("People disagree on {counted}.", counted=nouns.n_results(disputed)))
    return found


def _unscored(nouns: Nouns, n: int) -> str:
    if nouns is Nouns.CASES:
        return n_("{n} unscored result is left out.", "{n} unscored results are left out.", n)
    return n_("{n} unscored conversation is left out.", "{n} unscored conversations are left out.", n)


def _agent_errors(nouns: Nouns, n: int) -> str:
    if nouns is Nouns.CASES:
        return n_("{n} agent error counts as failed.", "{n} agent errors count as failed.", n)
    return n_(
        "{n} conversation with an agent error counts as failed.",
        "{n} conversations with agent errors count as failed.",
        n,
    )
