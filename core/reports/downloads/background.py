"""Background jobs that write large downloads and keep each file for whoever asked for it."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from tempfile import TemporaryFile

from sqlmodel import Session, col, func, select

from core import attachments, caller, events, jobs, notices, tasks
from core.errors import NotFound
from core.reports.downloads.formats import check_extension, file_name, write_to
from core.store import files
from core.store.columns import now
from core.store.database import reading, writing
from core.store.tables.jobs import JobRow
from core.store.tables.results import VerdictRow
from core.store.tables.tasks import TaskRow
from core.tasks import Task
from core.translations import msg

KIND = "download"
#: Up to this many results, a file is made while the browser waits.
INLINE_RESULTS = 5_000
KEPT = timedelta(days=7)
SWEEP_SECONDS = 3_600

_last_sweep = [-float(SWEEP_SECONDS)]


@dataclass(frozen=True)
class Download:
    job: jobs.Job
    extension: str

    @property
    def ready(self) -> bool:
        return bool(self.job.result)


def in_background(task: Task) -> bool:
    if task.cases * task.plan.repeats * len(task.plan.variants) <= INLINE_RESULTS:
        return False
    with reading() as session:
        return task.status == "completed" or _results(session, task.id) > INLINE_RESULTS


def prepare(task_id: int, extension: str) -> int:
    """Queue the file and give the job's id. Asking again while it is being made gives the same job."""
    payload, me = {"extension": check_extension(extension)}, caller.current().name
    with writing() as session:
        tasks.TASKS.get(session, task_id)
        same = [
            job for job in jobs.active(session, (KIND,), task_id) if job.payload == payload and job.created_by == me
        ]
        return same[0].id if same else jobs.submit(session, KIND, task_id, payload)


def downloads(task_id: int) -> list[Download]:
    """List the caller's latest download of each format, newest first: being made, ready or failed."""
    mine = select(JobRow).where(
        JobRow.kind == KIND,
        JobRow.subject_id == task_id,
        # One that was asked for before the browser had a name is still theirs.
        col(JobRow.created_by).in_(["", caller.current().name]),
        JobRow.created_at > now() - KEPT,
    )
    latest: dict[str, Download] = {}
    with reading() as session:
        for row in session.exec(mine.order_by(col(JobRow.id).desc())):
            latest.setdefault(row.payload["extension"], Download(jobs.Job.of(row), row.payload["extension"]))
    return list(latest.values())


def prepared(job_id: int) -> bytes:
    job = jobs.get(job_id)
    if job.kind != KIND or not job.result:
        raise NotFound("file_not_found", msg("This file is no longer stored."))
    with files.opened(job.result["file"]) as (_name, content):
        return content.read()


def sweep(before: datetime) -> None:
    """Remove the files that were asked for before then."""
    with writing() as session:
        _remove(session, JobRow.created_at < before)


def _run(job: jobs.Running) -> None:
    task, extension = tasks.get(job.subject_id or 0), job.payload["extension"]
    with reading() as session:
        total = _results(session, task.id)
    stage = msg("Writing the results")
    job.progress(stage, 0, total)
    with TemporaryFile() as content:
        write_to(task.id, extension, content, lambda done: job.progress(stage, done, total))
        content.seek(0)
        with writing() as session:
            job.finish(session, {"file": files.put(session, file_name(task, extension), content)})


def _ended(session: Session, job: jobs.Job) -> None:
    task, extension = session.get(TaskRow, job.subject_id), job.payload["extension"]
    if task is None or task.deleted_at:
        return
    if job.result:
        same = (JobRow.subject_id == task.id, JobRow.created_by == job.created_by)
        _remove(session, *same, col(JobRow.payload)["extension"].as_string() == extension, JobRow.id < job.id)
        notices.post(session, events.DownloadReady(task.id, extension, task.name, extension), job.created_by)
    elif job.error:
        notices.post(session, events.DownloadFailed(task.id, extension, task.name, job.error.message), job.created_by)


def _remove(session: Session, *conditions: object) -> None:
    stored = select(JobRow).where(JobRow.kind == KIND, col(JobRow.result).is_not(None), *conditions)  # type: ignore[arg-type]
    for row in session.exec(stored).all():
        files.remove(session, (row.result or {})["file"])
        row.result = None


def _results(session: Session, task_id: int) -> int:
    return session.exec(select(func.count()).where(VerdictRow.task_id == task_id)).one()


def sweep_now_and_then() -> None:
    if time.monotonic() - _last_sweep[0] >= SWEEP_SECONDS:
        _last_sweep[0] = time.monotonic()
        sweep(now() - KEPT)
        attachments.sweep()


JOB_KIND = jobs.JobKind(KIND, _run, ended=_ended)
