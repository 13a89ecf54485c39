"""The themes that a model found in a task's failures."""

from dataclasses import dataclass, field

from sqlalchemy import case
from sqlmodel import col, func, select

from core import jobs, tasks
from core.annotation import audit, results
from core.annotation.conditions import matching
from core.annotation.results import ResultFilter
from core.jobs.tokens import Tokens
from core.reports.trust.theme_job import KIND, failures_of
from core.store.database import reading
from core.store.tables.jobs import JobRow
from core.store.tables.results import VerdictRow
from core.store.tables.trust import ThemeResultRow, ThemeRow
from core.translations import _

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
    #: There are none because re-scoring changed the unit, from turns to conversations or back, since they were found.
    outdated: bool = False

    @property
    def model_id(self) -> int | None:
        """The model that was last asked."""
        return self.job.payload["model_id"] if self.job else None


def themes(task_id: int) -> Themes:
    """Return a task's failure themes. Counts are of the stored assignments, as far as those results still fail."""
    task = tasks.get(task_id)
    failures = failures_of(task)
    with reading() as session:
        job = jobs.latest(session, (KIND,), task_id)
        rows = session.exec(select(ThemeRow).where(ThemeRow.task_id == task_id, ThemeRow.ready)).all()
        if not rows:
            return Themes([], 0, 0, job)
        made_by = session.get(JobRow, rows[0].job_id)
        if made_by and made_by.payload.get("runs", False) != audit.in_runs(task):
            return Themes([], 0, 0, job, outdated=True)
        tokens = Tokens.of_job(made_by) if made_by else Tokens()
        assigned = select(
            ThemeResultRow.theme_id, func.count(), func.count(case((col(ThemeResultRow.unanswered), 1)))
        ).where(
            col(ThemeResultRow.theme_id).in_([row.id for row in rows]),
            ThemeResultRow.result_id == VerdictRow.result_id,
            matching(results.scope_of(session, task_id), failures),
        )
        counted = session.exec(assigned.group_by(col(ThemeResultRow.theme_id))).all()
    counts = {theme_id: count for theme_id, count, _unanswered in counted}
    found = [
        Theme(row.id, row.kind, *_words(row), counts[row.id], failures.but(theme=row.id))
        for row in rows
        if row.id in counts
    ]
    found.sort(key=lambda theme: (_KINDS.index(theme.kind), -theme.count, theme.id))
    since = results.count(task_id, failures) - sum(counts.values())
    return Themes(found, sum(row[2] for row in counted), since, job, tokens)


def _words(row: ThemeRow) -> tuple[str, str, str]:
    if row.kind == "agent_errors":
        mend = _("Mend the connection or the agent, then retry the errors on the task's page.")
        return _("Agent errors"), _("The agent gave no output."), mend
    if row.kind == "other":
        return _("Other failures"), _("These fit none of the themes."), ""
    return row.name, row.description, row.mend
