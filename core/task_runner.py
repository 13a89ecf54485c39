"""The engine of a process that only runs tasks: a command, or the server's child. It loads no other kind of job."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from core import jobs, logs, sample
from core.errors import AssayError
from core.store import database, reserve
from core.tasks.run import shard
from core.translations import msg

#: How long the loop that times agents may wait for another thread to let it run. Python's own is 5 ms.
SWITCH_SECONDS = 0.0005

jobs.register(shard.JOB_KIND)


@contextmanager
def started(kind: jobs.WorkerKind = "command", runner: str | None = None) -> Iterator[None]:
    """Run the engine. `runner` names the module whose `serve` runs tasks, in a child process."""
    logs.setup(quiet=kind == "command")
    if kind == "worker":
        # Before anything opens the database, which would migrate it.
        jobs.admit(kind)
    if kind != "server":
        _keep_time()
    sample.keep_serving()
    jobs.start(kind, runner)
    try:
        yield
    finally:
        jobs.stop()


def serve() -> None:
    logs.setup()
    _keep_time()
    jobs.serve_parent()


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


def _keep_time() -> None:
    """Keep other threads and the garbage collector from stopping the clock for long."""
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(5_000)
    gc.enable()
