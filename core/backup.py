"""Backing up a workspace, restoring one, and moving stored keys to another encryption key."""

import os
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlmodel import col, select

from core import jobs
from core.access import requires
from core.caller import Role
from core.errors import AssayError
from core.store import archive, database, restorer, secrets
from core.store.tables.tasks import TaskRow
from core.tasks import scheduler
from core.translations import msg


@dataclass(frozen=True)
class Backup:
    release: str
    created_at: datetime
    rows: int


@dataclass(frozen=True)
class Restored(Backup):
    #: Those that were queued or running. The workspace that was backed up may still be running them.
    paused_tasks: list[str]
    #: How many agents, models and the like have keys that need the encryption key of that workspace.
    unreadable_keys: int


@dataclass(frozen=True)
class Rekeyed:
    changed: int
    unreadable_keys: int


@requires(Role.ADMIN)
def write(path: Path) -> Backup:
    """Write a backup file, whole or not at all, that only its owner can read. It replaces nothing but a backup."""
    if not path.parent.is_dir():
        raise AssayError("file_error", msg("The folder {path} doesn't exist.", path=str(path.parent)))
    if path.exists() and not _is_backup(path):
        raise AssayError("file_exists", msg("{path} exists, and is not a backup. Choose another name.", path=str(path)))
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".assay-backup-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            manifest = archive.write(file)
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    return Backup(manifest.release, manifest.created_at, manifest.rows)


@requires(Role.ADMIN)
def restore(path: Path) -> Restored:
    """Restore a backup into this workspace, which must be empty. All of it is restored, or none."""
    with path.open("rb") as file:
        manifest = restorer.manifest_of(file)
        _check_nothing_runs()
        with restorer.restored(file, manifest) as session:
            live = session.exec(select(TaskRow).where(col(TaskRow.status).in_(("queued", "running")))).all()
            for task in live:
                scheduler.stop(session, task, "paused")
            paused, unreadable = [task.name for task in live], secrets.unreadable(session)
    return Restored(manifest.release, manifest.created_at, manifest.rows, paused, unreadable)


@requires(Role.ADMIN)
def rekey(old_key: str | None) -> Rekeyed:
    """Make this process's encryption key the workspace's. With no old key, the keys that it can't open are erased."""
    _check_nothing_runs()
    with database.writing() as session:
        changed = secrets.reseal(session, old_key)
        unreadable = secrets.unreadable(session)
        if unreadable and not changed:
            raise AssayError("wrong_old_key", msg("That key opens none of the stored keys. Nothing was changed."))
        secrets.prove(session)
    return Rekeyed(changed, unreadable)


def _check_nothing_runs() -> None:
    if running := [f"{worker.host} ({worker.pid})" for worker in jobs.workers() if not worker.silent]:
        busy = msg("Assay is running on this workspace: {processes}. Stop it first.", processes=", ".join(running))
        raise AssayError("workspace_in_use", busy)


def _is_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            restorer.manifest_of(file)
    except AssayError:
        return False
    return True
