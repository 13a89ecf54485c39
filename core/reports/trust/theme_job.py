"""The job that groups a task's failures: a model names themes from a sample, then sorts every failure into one."""

import math
import random
from collections.abc import Mapping, Sequence
from functools import partial

from sqlmodel import Session, col, delete, insert, select, update

from core import events, jobs, llm, loop, notices, tasks
from core.access import requires
from core.annotation import audit, results
from core.annotation.results import ResultFilter
from core.batches import batches
from core.caller import Role
from core.errors import AssayError
from core.llm import CallError
from core.model_calls import ModelCalls
from core.reports.trust import theme_prompts
from core.reports.trust.failure_text import Failure, described
from core.reports.trust.theme_prompts import OTHER, NamedTheme
from core.store.database import reading, writing
from core.store.tables.tasks import TaskRow
from core.store.tables.trust import ThemeResultRow, ThemeRow
from core.tasks import Task, task_of
from core.translations import msg
from core.verdicts import Verdict

KIND = "themes"
#: With people's corrections: what they passed is no failure, and what they failed is one.
FAILURES = ResultFilter(verdict=Verdict.FAIL)
#: The failures that the model reads to name the themes, and that it sorts in one call.
NAMED_FROM = 30
SORTED_AT_ONCE = 10


def failures_of(task: Task) -> ResultFilter:
    """Return the filter for a task's failures, in the unit of its rates."""
    return FAILURES.but(unit="conversation") if task.plan.by_conversation else FAILURES


def calls_needed(task_id: int) -> int:
    """Count the model calls to group the failures: 0 if no output failed. Agent errors form a group at no call."""
    task = tasks.get(task_id)
    wanted = failures_of(task)
    failures = results.count(task_id, wanted) - results.count(task_id, wanted.but(agent_error=True))
    return failures and 1 + math.ceil(failures / _at_once(task, SORTED_AT_ONCE))


@requires(Role.EDITOR)
def group_failures(task_id: int, model_id: int | None) -> int:
    """Queue the grouping; return the job's id. Themes, in the caller's language, replace the old when all is done."""
    if model_id is None:
        raise AssayError("model_required", msg("Choose a model to group the failures."))
    llm.model(model_id)
    if not calls_needed(task_id):
        raise _no_failures()
    with writing() as session:
        task = task_of(tasks.TASKS.get(session, task_id, lock=True))
        running, payload = jobs.active(session, (KIND,), task_id), {"model_id": model_id, "runs": audit.in_runs(task)}
        return running[0].id if running else jobs.submit(session, KIND, task_id, payload)


@requires(Role.EDITOR)
def cancel_grouping(task_id: int) -> None:
    with writing() as session:
        for job in jobs.active(session, (KIND,), task_id):
            jobs.cancel(session, job.id)


def _no_failures() -> AssayError:
    return AssayError("no_failures", msg("No output failed, so there is nothing to group."))


def _at_once(task: Task, results: int) -> int:
    """Return how many failures go in a prompt that has room for so many results. A conversation takes two's."""
    return results // 2 if task.plan.by_conversation else results


def _agent_errors(task: Task) -> list[int]:
    return results.ids(task.id, failures_of(task).but(agent_error=True))


def _run(job: jobs.Running) -> None:
    task, model = tasks.get(job.subject_id or 0), llm.model(job.payload["model_id"])
    errors = set(_agent_errors(task))
    failures = [each for each in results.ids(task.id, failures_of(task)) if each not in errors]
    with ModelCalls(job, model.endpoint, llm.model_access(model.id, model.endpoint), task.plan.concurrency) as chat:
        if not _themes(job):
            _name(job, task, chat, failures)
        _sort(job, task, chat, failures)


def _name(job: jobs.Running, task: Task, chat: ModelCalls, failures: Sequence[int]) -> None:
    async def ask(prompt: str) -> list[NamedTheme]:
        return theme_prompts.read_themes((await chat.ask(prompt)).text)

    job.progress(msg("Naming the themes"))
    drawn = random.Random(task.id).sample(failures, min(_at_once(task, NAMED_FROM), len(failures)))
    if not (some := described(task, drawn)):
        raise _no_failures()
    prompt = theme_prompts.naming(task.plan, some)
    if not (named := loop.run(ask(prompt), job.check) or loop.run(ask(prompt), job.check)):
        raise AssayError("unusable_reply", msg("The model named no theme. Try again, or choose another model."))
    errors = _agent_errors(task)
    theme = partial(ThemeRow, task_id=task.id, job_id=job.id)
    rows = [theme(kind="other")]
    rows += [theme(kind="named", name=each.name, description=each.description, mend=each.mend) for each in named]
    rows += [theme(kind="agent_errors")]
    with writing() as session:
        tasks.TASKS.get(session, task.id, lock=True)
        job.hold(session)
        chat.store_tokens(session)
        for row in rows:
            session.add(row)
            session.flush()
        if errors:
            session.connection().execute(
                insert(ThemeResultRow), [{"theme_id": rows[-1].id, "result_id": each} for each in errors]
            )


def _sort(job: jobs.Running, task: Task, chat: ModelCalls, failures: Sequence[int]) -> None:
    # "Other" is first, so that a theme's place here is its number in the prompt.
    themes = _themes(job)
    named = [NamedTheme(each.name, each.description, each.mend) for each in themes if each.kind == "named"]

    async def ask(batch: list[Failure]) -> Mapping[int, int]:
        """Ask for each failure's theme, by result id. What the model leaves out, it is asked once more."""
        found: dict[int, int] = {}
        for _ in range(2):
            if left := [each for each in batch if each.id not in found]:
                reply = (await chat.ask(theme_prompts.sorting(task.plan, named, left))).text
                found |= {
                    left[n - 1].id: theme for n, theme in theme_prompts.read_sorting(reply, named, len(left)).items()
                }
        return found

    with reading() as session:
        stored = select(ThemeResultRow.result_id).where(col(ThemeResultRow.theme_id).in_([each.id for each in themes]))
        placed = set(session.exec(stored))
    missing = [each for each in failures if each not in placed]
    stage, done = msg("Sorting the failures"), len(failures) - len(missing)
    job.progress(stage, done, len(failures))

    def store(batch: list[Failure], outcome: Mapping[int, int] | CallError) -> None:
        nonlocal done
        found = {} if isinstance(outcome, CallError) else outcome
        with writing() as session:
            tasks.TASKS.get(session, task.id, lock=True)
            job.hold(session)
            chat.store_tokens(session)
            for each in batch:
                theme = themes[found.get(each.id, OTHER)]
                session.add(ThemeResultRow(theme_id=theme.id, result_id=each.id, unanswered=each.id not in found))
        done += len(batch)
        job.progress(stage, done, len(failures))

    chat.each((described(task, ids) for ids in batches(missing, _at_once(task, SORTED_AT_ONCE))), ask, store)


def _themes(job: jobs.Running) -> Sequence[ThemeRow]:
    with reading() as session:
        return session.exec(select(ThemeRow).where(ThemeRow.job_id == job.id).order_by(col(ThemeRow.id))).all()


def _ended(session: Session, job: jobs.Job) -> None:
    own = col(ThemeRow.job_id) == job.id
    session.exec(delete(ThemeRow).where(col(ThemeRow.task_id) == job.subject_id, ~own if job.status == "done" else own))
    session.exec(update(ThemeRow).where(own).values(ready=True))
    if job.status != "cancelled" and (task := session.get(TaskRow, job.subject_id)):
        about = task.id, task.name
        notices.post(
            session,
            events.ThemesFailed(*about, job.error.message) if job.error else events.ThemesReady(*about),
            job.created_by,
        )


JOB_KIND = jobs.JobKind(KIND, _run, ended=_ended, keep=True)
