"""What a report says of a task that may stop once the answer is clear."""

from core.reports.nouns import Nouns
from core.reports.report import Report
from core.translations import _


def calls_saved(report: Report) -> int:
    """Estimate the calls that the cases left would take, at the rate of those that were run."""
    spent = report.spending
    return round((spent.agents + spent.judges + spent.user).calls * report.task.cases_left / report.task.cases)


def stop_sentences(report: Report) -> list[str]:
    task = report.task
    if not task.stopped_early:
        return []
    total = (Nouns.SCENARIOS if report.plan.user else Nouns.CASES).n_cases(task.cases + task.cases_left)
    if saved := calls_saved(report):
        return [
            _(
                "It stopped early, after {done:,} of {total}, which saved about {saved:,} calls.",
                done=task.cases,
                total=total,
                saved=saved,
            )
        ]
    return [_("It stopped early, after {done:,} of {total}.", done=task.cases, total=total)]


def stop_notes(report: Report) -> list[str]:
    if not report.plan.early_stop:
        return []
    notes = [_("The cases ran in a random order, and the intervals are wider than usual to allow for stopping early.")]
    return notes + [_("Until it ends, its rates count only the finished beginning of that order.")] * report.partial
