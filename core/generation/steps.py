"""What a generation has staged. None of it is in the set."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from pydantic import TypeAdapter
from sqlmodel import Session, col, delete, select

from core import jobs
from core.knowledge import Document
from core.store.columns import now
from core.store.database import reading
from core.store.tables.generation import GenerationStepRow
from core.store.tables.jobs import JobRow

#: How long the documents of a generation that didn't finish are kept, for another try.
KEPT_DAYS = 30

_DOCUMENTS = TypeAdapter(list[Document])


def stored(job_id: int) -> dict[str, dict[str, Any]]:
    with reading() as session:
        rows = session.exec(select(GenerationStepRow).where(GenerationStepRow.job_id == job_id))
        return {row.name: row.outcome for row in rows}


def put(session: Session, job_id: int, name: str, outcome: dict[str, Any]) -> None:
    session.add(GenerationStepRow(job_id=job_id, name=name, outcome=outcome))


def put_documents(session: Session, job_id: int, given: Sequence[Document]) -> None:
    put(session, job_id, "documents", {"documents": _DOCUMENTS.dump_python(list(given), mode="json")})


def documents(steps: Mapping[str, dict[str, Any]]) -> list[Document]:
    return _DOCUMENTS.validate_python(steps.get("documents", {}).get("documents", []))


def forget_failures(session: Session, job_id: int, steps: Mapping[str, dict[str, Any]]) -> None:
    """Delete the failed calls that no later round has made up for, so that they are made again.

    A round that got no reply at all goes whole, so that an outage doesn't use up the top-ups.
    """
    failed: list[str] = []
    for number in reversed(range(sum(name.startswith("round ") for name in steps))):
        calls = {name: outcome for name, outcome in steps.items() if name.startswith(f"batch {number}.")}
        failed += [name for name, outcome in calls.items() if "error" in outcome]
        if any("reply" in outcome for outcome in calls.values()):
            break
        failed.append(f"round {number}")
    mine = delete(GenerationStepRow).where(col(GenerationStepRow.job_id) == job_id)
    session.exec(mine.where(col(GenerationStepRow.name).in_(failed)))


def clear(session: Session, job: jobs.Job) -> None:
    mine = delete(GenerationStepRow).where(col(GenerationStepRow.job_id) == job.id)
    session.exec(mine if job.status == "done" else mine.where(col(GenerationStepRow.name) != "documents"))
    old = select(JobRow.id).where(
        JobRow.kind == job.kind,
        col(JobRow.status).not_in(jobs.ACTIVE),
        JobRow.created_at < now() - timedelta(days=KEPT_DAYS),
    )
    session.exec(delete(GenerationStepRow).where(col(GenerationStepRow.job_id).in_(old)))
