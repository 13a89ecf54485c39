"""Checks that all the processes of a workspace are of one release, and share one encryption key."""

from sqlalchemy.exc import SQLAlchemyError

from core.errors import AssayError
from core.jobs.process import WorkerKind
from core.jobs.workers import workers
from core.settings import RELEASE
from core.store import database, facts, secrets
from core.translations import msg


def admit(kind: WorkerKind) -> None:
    """Refuse a process that doesn't belong. The server sets the release, and workers must follow it."""
    if kind == "worker":
        _check_release(facts.peek("release"))
    alone = all(worker.silent for worker in workers())
    with database.writing() as session:
        database.take_turns(session, "facts")
        secrets.adopt(session, may_replace=alone and kind != "worker")
        if kind == "server" or (kind == "worker" and facts.get(session, "release") is None):
            facts.put(session, "release", RELEASE)


def check_still_admitted() -> None:
    """Check a worker's release and key again, since the server may be upgraded or given another key while it runs."""
    try:
        with database.reading() as session:
            _check_release(facts.get(session, "release"))
            secrets.check(session)
    except SQLAlchemyError as error:
        if not database.is_away(error):
            raise


def _check_release(wanted: str | None) -> None:
    if wanted not in (None, RELEASE):
        other = msg(
            "This worker is Assay {own}, but the workspace is run by {wanted}. "
            "Install the same release everywhere, and start the server first.",
            own=RELEASE,
            wanted=str(wanted),
        )
        raise AssayError("release_mismatch", other)
