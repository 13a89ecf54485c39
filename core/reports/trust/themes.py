"""A task's failures in groups: the themes that a model found, and the groups that need no model."""

from dataclasses import dataclass, field

from sqlalchemy import case
from sqlmodel import col, func, select

from core import jobs, tasks
from core.annotation import loader, results
from core.annotation.conditions import cell, matching
from core.annotation.results import ResultFilter
from core.jobs.tokens import Tokens
from core.reports.breakdown import categories
from core.reports.trust.theme_job import FAILURES, KIND
from core.store.database import reading
from core.store.tables.jobs import JobRow
from core.store.tables.results import ResultRow, VerdictRow
from core.store.tables.trust import ThemeResultRow, ThemeRow
from core.tasks import Task
from core.translations import _

#: For each column, the values with the most failures.
MOST_VALUES = 5
_KINDS = ("named", "agent_errors", "other")


@dataclass(frozen=True)
class Theme:
    id: int
    kind: str
    name: str
    description: str
    mend: str
    count: int
    results: ResultFilter


@dataclass(frozen=True)
class Themes:
    #: The largest first, then the agent errors and "other". An empty one is left out.
    themes: list[Theme]
    #: In "other" for want of a usable answer.
    unanswered: int
    #: Failures that came after the grouping, by a retry, re-scoring or annotation.
    since: int
    #: The latest, which may be running or may have failed.
    job: jobs.Job | None
    #: What it took to find these themes.
    tokens: Tokens = field(default_factory=Tokens)

    @property
    def model_id(self) -> int | None:
        """The model that was last asked."""
        return self.job.payload["model_id"] if self.job else None


@dataclass(frozen=True)
class FailureGroup:
    by: str
    name: str
    count: int
    results: ResultFilter


def themes(task_id: int) -> Themes:
    """Return a task's failure themes. Counts are of the stored assignments, as far as those results still fail."""
    with reading() as session:
        job = jobs.latest(session, (KIND,), task_id)
        rows = session.exec(select(ThemeRow).where(ThemeRow.task_id == task_id, ThemeRow.ready)).all()
        if not rows:
            return Themes([], 0, 0, job)
        made_by = session.get(JobRow, rows[0].job_id)
        tokens = Tokens.of_job(made_by) if made_by else Tokens()
        assigned = select(
            ThemeResultRow.theme_id, func.count(), func.count(case((col(ThemeResultRow.unanswered), 1)))
        ).where(
            col(ThemeResultRow.theme_id).in_([row.id for row in rows]),
            ThemeResultRow.result_id == VerdictRow.result_id,
            matching(results.scope_of(session, task_id), FAILURES),
        )
        counted = session.exec(assigned.group_by(col(ThemeResultRow.theme_id))).all()
    counts = {theme_id: count for theme_id, count, _unanswered in counted}
    found = [
        Theme(row.id, row.kind, *_words(row), counts[row.id], FAILURES.but(theme=row.id))
        for row in rows
        if row.id in counts
    ]
    found.sort(key=lambda theme: (_KINDS.index(theme.kind), -theme.count, theme.id))
    since = results.count(task_id, FAILURES) - sum(counts.values())
    return Themes(found, sum(row[2] for row in counted), since, job, tokens)


def _words(row: ThemeRow) -> tuple[str, str, str]:
    if row.kind == "agent_errors":
        mend = _("Mend the connection or the agent, then retry the errors on the task's page.")
        return _("Agent errors"), _("The agent gave no output."), mend
    if row.kind == "other":
        return _("Other failures"), _("These fit none of the themes."), ""
    return row.name, row.description, row.mend


def failure_groups(task: Task) -> list[FailureGroup]:
    """Group the failures by evaluator, by kind of error and by column. One failure may stand in several groups."""
    asked = [(each.name, FAILURES.but(evaluator=index, outcome="failed")) for index, each in task.plan.deciding.items()]
    asked.append((_("People, against the machine"), FAILURES.but(annotation="overruled")))
    found = [FailureGroup(_("Evaluator"), name, results.count(task.id, wanted), wanted) for name, wanted in asked]
    found.sort(key=lambda group: -group.count)
    headers = [each.header for each in categories(task) if each.kind == "column"]
    with reading() as session:
        failing = matching(results.scope_of(session, task.id), FAILURES)
        kinds = select(ResultRow.error_kind, func.count()).where(
            failing, col(VerdictRow.agent_error), ResultRow.id == VerdictRow.result_id
        )
        for kind, count in session.exec(kinds.group_by(col(ResultRow.error_kind)).order_by(func.count().desc())):
            name = str(tasks.ERROR_NAMES.get(kind or "", kind))
            found.append(FailureGroup(_("Agent error"), name, count, FAILURES.but(error_kind=kind)))
        for header in headers:
            value = loader.with_cases(cell(task.plan, header).label("value")).where(failing).subquery().c.value
            commonest = select(value, func.count()).group_by(value).order_by(func.count().desc(), value.nulls_last())
            for text, count in session.exec(commonest.limit(MOST_VALUES)):
                found.append(FailureGroup(header, text or _("(blank)"), count, FAILURES.but(column=header, value=text)))
    return [group for group in found if group.count]
