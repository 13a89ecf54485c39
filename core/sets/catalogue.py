"""Lists, creates, renames, copies and deletes sets."""

from collections.abc import Sequence

from sqlmodel import Session, col, func, insert, literal, select

from core import attachments, jobs, limits
from core.access import requires
from core.caller import Role
from core.errors import AssayError
from core.sets import draft
from core.sets.draft import SETS
from core.sets.shapes import SetCase, SetSummary, Status
from core.store import case_index
from core.store.database import reading, shrink, writing
from core.store.tables.jobs import JobRow
from core.store.tables.sets import CaseRow, SetRow
from core.translations import msg

JOB_KINDS = ("import", "generate")

free_name = SETS.first_free


def listed(search: str = "") -> list[SetSummary]:
    """List the sets, latest changed first. The search looks in names, descriptions and source files' names."""
    wanted = search.strip().casefold()
    with reading() as session:
        rows = session.exec(SETS.live().order_by(col(SetRow.updated_at).desc())).all()
        # A workspace has few sets, and not every database folds case beyond ASCII.
        rows = [row for row in rows if wanted in "\n".join([row.name, row.description, *row.sources]).casefold()]
        return _summaries(session, rows)


def get(set_id: int) -> SetSummary:
    with reading() as session:
        return _summaries(session, [SETS.get(session, set_id)])[0]


def named(name: str) -> SetSummary | None:
    with reading() as session:
        row = SETS.named(session, name)
        return _summaries(session, [row])[0] if row else None


@requires(Role.EDITOR)
def create(name: str, description: str = "") -> int:
    with writing() as session:
        return create_in(session, name, description).id


def create_in(session: Session, name: str, description: str = "") -> SetRow:
    live = session.exec(select(func.count()).where(col(SetRow.deleted_at).is_(None))).one()
    limits.check("max_sets", live + 1, msg("Sets in a workspace"))
    row = SetRow(name=name)
    SETS.label(session, row, name, description)
    return row


def to_fill(session: Session, set_id: int | None, name: str, description: str) -> SetRow:
    """Lock and return the set that a job is to fill, or with no id create one. One job fills a set at a time."""
    row = create_in(session, name, description) if set_id is None else SETS.get(session, set_id, lock=True)
    if jobs.active(session, JOB_KINDS, row.id):
        raise AssayError("set_busy", msg("“{name}” is still being filled. Wait until that ends.", name=row.name))
    return row


@requires(Role.EDITOR)
def rename(set_id: int, name: str, description: str) -> None:
    with writing() as session:
        SETS.label(session, SETS.get(session, set_id, lock=True), name, description)


@requires(Role.EDITOR)
def copy(set_id: int, name: str) -> int:
    """Create a set with a copy of this one's draft and no versions, and return its id."""
    with writing() as session:
        source = SETS.get(session, set_id, lock=True)
        row = create_in(session, name, source.description)
        row.columns, row.sources = source.columns, source.sources
        row.last_case_id, row.last_column_id = source.last_case_id, source.last_column_id
        fields = SetCase.__match_args__
        values = [literal(row.id), literal(1), *(getattr(CaseRow, field) for field in fields)]
        cases = select(*values).where(draft.in_draft(set_id))
        session.exec(insert(CaseRow).from_select(["set_id", "since", *fields], cases))
        case_index.catch_up(session.connection())
        attachments.record_uses(session, draft.in_draft(row.id))
        draft.touch(session, row)
        return row.id


@requires(Role.EDITOR)
def delete(set_id: int, *more: int) -> None:
    """Delete the sets, all or none. Refused while an unfinished task uses one; finished tasks keep their reports."""
    with writing() as session:
        for each in sorted({set_id, *more}):
            SETS.hide(session, SETS.get(session, each, lock=True))
            for job in jobs.active(session, JOB_KINDS, each):
                jobs.cancel(session, job.id)
        attachments.purge(session)
    shrink()


@requires(Role.EDITOR)
def dismiss_failure(set_id: int) -> None:
    with writing() as session:
        dismiss_in(session, SETS.get(session, set_id, lock=True))


def dismiss_in(session: Session, row: SetRow) -> None:
    if (job := _latest_jobs(session, [row.id]).get(row.id)) and job.status == "failed":
        row.dismissed_job = job.id


def _summaries(session: Session, rows: Sequence[SetRow]) -> list[SetSummary]:
    latest = _latest_jobs(session, [row.id for row in rows])
    return [
        SetSummary(
            id=row.id,
            name=row.name,
            description=row.description,
            sources=tuple(row.sources),
            columns=draft.columns_of(row),
            cases=row.cases,
            latest_version=row.latest_version,
            pending=row.pending,
            status=_status(row, latest.get(row.id)),
            updated_at=row.updated_at,
            created_by=row.created_by,
            revision=row.revision,
            scenarios=draft.holds_scenarios(row),
        )
        for row in rows
    ]


def _latest_jobs(session: Session, set_ids: Sequence[int]) -> dict[int | None, jobs.Job]:
    theirs = select(func.max(JobRow.id)).where(col(JobRow.kind).in_(JOB_KINDS), col(JobRow.subject_id).in_(set_ids))
    latest = select(JobRow).where(col(JobRow.id).in_(theirs.group_by(col(JobRow.subject_id))))
    return {job.subject_id: jobs.Job.of(job) for job in session.exec(latest)}


def _status(row: SetRow, job: jobs.Job | None) -> Status:
    if job and job.active:
        return Status("importing" if job.kind == "import" else "generating", job.stage, job.share_done)
    if not (job and job.status == "failed" and job.id > row.dismissed_job):
        return Status()
    if job.kind == "import":
        return Status("failed", job.error.message if job.error else None)
    # A generation that fails leaves the set as it was.
    cause = (job.result or {}).get("paused")
    return Status("paused", AssayError.from_json(cause).message) if cause else Status()
