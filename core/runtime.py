"""Lists every kind of job, and starts the engine."""

from collections.abc import Iterator
from contextlib import contextmanager

from core import jobs, logs, sample
from core.errors import AssayError
from core.generation import lifecycle as generation
from core.knowledge import embeddings
from core.reports.downloads import background as downloads
from core.reports.trust import theme_job, trial_job
from core.sets import background as imports
from core.store import database, reserve
from core.tasks import scheduler
from core.tasks.run import shard
from core.translations import msg

jobs.register(
    *(module.JOB_KIND for module in (shard, generation, imports, embeddings, downloads, theme_job, trial_job))
)
jobs.chore(scheduler.advance, sample.keep_serving, downloads.sweep_now_and_then)


def check() -> None:
    """Refuse now, with a plain message, what would stop a server from starting."""
    jobs.admit("server")


@contextmanager
def started(kind: jobs.WorkerKind) -> Iterator[None]:
    logs.setup(quiet=kind == "command")
    if kind == "worker":
        # Before anything opens the database, which would migrate it.
        jobs.admit(kind)
    sample.keep_serving()
    jobs.start(kind)
    try:
        yield
    finally:
        jobs.stop()


def is_shared() -> bool:
    """Return whether the workspace is on a database that other machines can reach."""
    return not database.is_sqlite()


def refusal_for(error: BaseException) -> AssayError | None:
    """Return the refusal to show a user for an error, or None if it is a fault of Assay's own."""
    if isinstance(error, AssayError):
        return error
    if database.is_away(error):
        away = msg(
            "The database isn't answering. What was saved is safe, and tasks go on when it is back. Try again soon."
        )
        return AssayError("database_away", away)
    return reserve.disk_full() if database.is_full(error) else None
