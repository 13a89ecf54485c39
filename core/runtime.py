"""Lists every kind of job, and starts the engine."""

from contextlib import AbstractContextManager

from core import jobs, sample, task_runner
from core.alerts import deliveries
from core.generation import lifecycle as generation
from core.knowledge import embeddings
from core.reports.downloads import background as downloads
from core.reports.trust import theme_job, trial_job
from core.schedules import starter
from core.sets import background as imports
from core.store import database
from core.task_runner import refusal_for as refusal_for
from core.tasks import scheduler

jobs.register(*(module.JOB_KIND for module in (generation, imports, embeddings, downloads, theme_job, trial_job)))
jobs.chore(scheduler.advance, sample.keep_serving, downloads.sweep_now_and_then)
jobs.chore(starter.start_due, deliveries.deliver, slow=True)


def check() -> None:
    """Refuse now, with a plain message, what would stop a server from starting."""
    jobs.admit("server")


def started(kind: jobs.WorkerKind, *, runs_apart: bool = False) -> AbstractContextManager[None]:
    """Run the engine. With `runs_apart`, tasks run in a child process, so that pages aren't timed as the agent."""
    return task_runner.started(kind, task_runner.__name__ if runs_apart else None)


def is_shared() -> bool:
    """Return whether the workspace is on a database that other machines can reach."""
    return not database.is_sqlite()
