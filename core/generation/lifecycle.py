"""Starting, following, resuming and cancelling a generation, and what its end does to the set."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import Session, col, select

from core import agents, events, jobs, knowledge, llm, notices, sets
from core.access import requires
from core.caller import Role
from core.errors import AssayError, NotFound
from core.generation import brief_job, steps
from core.generation.notes import Notes
from core.generation.pipeline import Generation
from core.generation.request import GenerationRequest
from core.generation.retold import Retold
from core.jobs import records
from core.jobs.tokens import Tokens
from core.note_headers import NOTE_HEADERS
from core.sets import draft
from core.store.database import reading, writing
from core.store.tables.jobs import JobRow
from core.store.tables.sets import SetRow
from core.translations import Message, msg

JOB = "generate"


@dataclass(frozen=True)
class GenerationProgress:
    id: int
    #: A new set is gone once its generation has failed or been cancelled.
    set_id: int
    set_name: str
    request: GenerationRequest
    #: queued, running, paused, completed, cancelled or failed.
    status: str
    stage: Message | None
    share_done: float
    generated: int
    warnings: list[Message]
    #: Why it failed or paused.
    error: AssayError | None
    tokens: Tokens = field(default_factory=Tokens)
    #: The task whose conversations it drafts briefs from. Its request then has no description.
    task_id: int | None = None

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")


def request_fields(into: str, bases: Sequence[str], agent: str | None) -> dict[str, Any]:
    """Return a request's fields for what a command or a route names: the set, knowledge bases, and an agent."""
    existing = sets.named(into)
    return {
        "set_id": existing.id if existing else None,
        "name": into,
        "knowledge_ids": tuple(dict.fromkeys(knowledge.by_name(name).id for name in bases)),
        "agent_version_id": agents.by_reference(agent).id if agent else None,
    }


@requires(Role.EDITOR)
def start(request: GenerationRequest, documents: Sequence[knowledge.Document] = ()) -> int:
    """Queue a generation and give its id. A new set is listed at once, and stays empty until the end."""
    request.check()
    knowledge.check_names(documents)
    llm.model(request.model_id)
    for base_id in request.knowledge_ids:
        knowledge.get(base_id)
    profile = _profile(request)
    with writing() as session:
        row = sets.to_fill(session, request.set_id, request.name, " ".join(request.scenario.split())[:60])
        _check_room(row, request.count)
        payload = {
            "request": request.model_dump(mode="json"),
            "set_name": row.name,
            "profile": profile.model_dump(mode="json"),
            "documents": [document.name for document in documents],
        }
        job_id = jobs.submit(session, JOB, row.id, payload)
        steps.put_documents(session, job_id, documents)
        return job_id


@requires(Role.EDITOR)
def start_briefs(task_id: int, told: Sequence[Retold], target: int | str, model_id: int, duplicates: int | None) -> int:
    """Queue the drafting of a brief for each conversation, and give the generation's id.

    `duplicates` counts the conversations that were left out. With None, briefs that come out alike are all kept.
    """
    llm.model(model_id)
    set_id, name = (None, target) if isinstance(target, str) else (target, "")
    request = GenerationRequest(
        scenario="", mode="scenarios", count=len(told), model_id=model_id, set_id=set_id, name=name
    )
    with writing() as session:
        row = sets.to_fill(session, set_id, name, "")
        check_takes_briefs(row)
        _check_room(row, len(told), {header for each in told for header in each.cells})
        payload = {"request": request.model_dump(mode="json"), "set_name": row.name}
        job_id = jobs.submit(session, JOB, row.id, payload | {"task_id": task_id, "duplicates": duplicates})
        steps.put(session, job_id, brief_job.GIVEN, {"all": [each.model_dump(mode="json") for each in told]})
        return job_id


def check_takes_briefs(row: SetRow) -> None:
    if row.cases and not draft.holds_scenarios(row):
        mixed = msg(
            "“{name}” holds questions, so it can't take briefs. Choose a set of scenarios, or a new set.", name=row.name
        )
        raise AssayError("mixed_set", mixed)


@requires(Role.EDITOR)
def start_here(request: GenerationRequest, documents: Sequence[knowledge.Document] = ()) -> int:
    """Start a generation in a command, or go on with the set's same one if a crash or pause left it unfinished."""

    def is_same(other: GenerationProgress, *apart_from: str) -> bool:
        apart = {"set_id", "name", "concurrency", *apart_from}
        alike = other.request.model_dump(exclude=apart) == request.model_dump(exclude=apart)
        return alike and other.set_id == request.set_id and documents_of(other.id) == list(documents)

    found = next((each for each in under_way() if is_same(each)), None)
    if not found and (found := next((each for each in paused() if is_same(each, "model_id")), None)):
        resume(found.id, request.model_id, request.concurrency)
    if not found:
        return start(request, documents)
    jobs.finish_here(JOB, found.set_id)
    return found.id


@requires(Role.EDITOR)
def resume(generation_id: int, model_id: int | None = None, concurrency: int | None = None) -> None:
    """Go on with a paused generation, with its own model or another. No stored reply is asked for again."""
    found = get(generation_id)
    changes = {"model_id": model_id, "concurrency": concurrency}
    request = found.request.model_copy(update={name: value for name, value in changes.items() if value is not None})
    not_paused = AssayError("wrong_status", msg("Only a paused generation can be resumed."))
    if found.status != "paused":
        raise not_paused
    llm.model(request.model_id)
    with writing() as session:
        _check_room(sets.to_fill(session, found.set_id, "", ""), request.count)
        if (row := _paused_row(session, generation_id)) is None:
            raise not_paused
        row.payload, row.result, row.error = row.payload | {"request": request.model_dump(mode="json")}, None, None
        records.hand_on(session, row)


def get(generation_id: int) -> GenerationProgress:
    if (job := jobs.get(generation_id)).kind != JOB:
        raise NotFound("job_not_found", msg("This job doesn't exist."))
    return _progress(job)


def latest(set_id: int) -> GenerationProgress | None:
    with reading() as session:
        job = jobs.latest(session, (JOB,), set_id)
    return _progress(job) if job else None


def under_way() -> list[GenerationProgress]:
    with reading() as session:
        return [_progress(job) for job in jobs.active(session, (JOB,))]


def paused() -> list[GenerationProgress]:
    """List the generations that can be resumed, the latest first."""
    live = select(SetRow.id).where(col(SetRow.deleted_at).is_(None))
    failed = select(JobRow).where(JobRow.kind == JOB, JobRow.status == "failed", col(JobRow.subject_id).in_(live))
    with reading() as session:
        found = [_progress(jobs.Job.of(row)) for row in session.exec(failed.order_by(col(JobRow.id).desc()))]
    return [each for each in found if each.status == "paused"]


def wait(
    generation_id: int, on_progress: Callable[[GenerationProgress], object] = lambda progress: None
) -> GenerationProgress:
    return _progress(jobs.wait(generation_id, lambda job: on_progress(_progress(job))))


def documents_of(generation_id: int) -> list[knowledge.Document]:
    """Return the reference documents of a generation that didn't finish, for another try."""
    return steps.documents(steps.stored(generation_id))


@requires(Role.EDITOR)
def cancel(generation_id: int) -> None:
    """Stop a generation that is running, or give up one that is paused."""
    get(generation_id)
    with writing() as session:
        if row := _paused_row(session, generation_id):
            records.end(session, row, "cancelled")
        else:
            jobs.cancel(session, generation_id)


def _check_room(row: SetRow, count: int, headers: Collection[str] = ()) -> None:
    """Refuse a set that is too full now, and not once the calls have been paid for."""
    new_columns = len(NOTE_HEADERS) - len(Notes.among(draft.columns_of(row)).columns)
    new_columns += len(set(headers) - {column.header for column in draft.columns_of(row)})
    sets.check_size(row.cases + count, len(draft.columns_of(row)) + new_columns)


def _paused_row(session: Session, generation_id: int) -> JobRow | None:
    row = session.get(JobRow, generation_id, with_for_update=True, populate_existing=True)
    return row if row and _cause_of_pause(jobs.Job.of(row)) else None


def _cause_of_pause(job: jobs.Job) -> AssayError | None:
    return AssayError.from_json(job.result["paused"]) if job.result and "paused" in job.result else None


def _profile(request: GenerationRequest) -> agents.Profile:
    if request.agent_version_id is None:
        return agents.Profile()
    connection = agents.version(request.agent_version_id).connection
    return connection.profile.model_copy(update={"prompt": connection.profile.prompt or connection.prompt or ""})


def _progress(job: jobs.Job) -> GenerationProgress:
    result, cause = job.result or {}, _cause_of_pause(job)
    return GenerationProgress(
        id=job.id,
        set_id=job.subject_id or 0,
        set_name=job.payload["set_name"],
        request=GenerationRequest.model_validate(job.payload["request"]),
        status="paused" if cause else {"done": "completed", "stopping": "running"}.get(job.status, job.status),
        stage=job.stage,
        share_done=job.share_done,
        generated=result.get("generated", 0),
        warnings=[Message(**warning) for warning in result.get("warnings", [])],
        error=cause or job.error,
        tokens=Tokens.of_job(job),
        task_id=job.payload.get("task_id"),
    )


def _run(job: jobs.Running) -> None:
    if "task_id" in job.payload:
        brief_job.run(job)
    else:
        Generation(job).run()


def _ended(session: Session, job: jobs.Job) -> None:
    ended = _progress(job)
    if ended.status != "paused":
        steps.clear(session, job)
    row = session.get(SetRow, job.subject_id, with_for_update={"key_share": True})
    if row is None or row.deleted_at:
        return
    if ended.status == "paused" and ended.error:
        notices.post(session, events.GenerationPaused(job.id, row.name, ended.error.message), job.created_by)
        return
    if ended.status == "completed":
        notices.post(
            session, events.GenerationDone(row.id, row.name, ended.generated, ended.request.count), job.created_by
        )
        return
    if job.error:
        notices.post(session, events.GenerationFailed(job.id, row.name, job.error.message), job.created_by)
    # A new set goes, unless someone has put work of their own into it meanwhile.
    if ended.request.set_id is None and not (row.cases or row.columns or row.latest_version):
        sets.SETS.hide(session, row)


JOB_KIND = jobs.JobKind(JOB, _run, ended=_ended, keep=True)
