"""Embedding a knowledge base's passages, as a job. Searching by keywords works in the meantime."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select, update

from core import events, jobs, llm, loop, notices
from core.errors import AssayError
from core.knowledge.passages import DocumentPassage
from core.store.catalogue import Catalogue
from core.store.database import reading, writing
from core.store.tables.knowledge import DocumentRow, KnowledgeBaseRow, PassageRow
from core.translations import Message, msg

BASES = Catalogue(KnowledgeBaseRow, msg("knowledge base"))
JOB = "embed"
AT_ONCE = 50


@dataclass(frozen=True)
class Embedding:
    """How far a knowledge base's passages are embedded."""

    done: int
    total: int
    running: bool
    problem: Message | None


def embedding_state(base_id: int) -> Embedding | None:
    """Return how far a knowledge base is embedded, or None if it has no embedding model."""
    with reading() as session:
        model_id, job = BASES.get(session, base_id).embedding_model_id, jobs.latest(session, (JOB,), base_id)
        if model_id is None:
            return None
        total = _count(session, held_by(base_id))
        try:
            done = total - _count(session, held_by(base_id), _lacking(llm.model(model_id)))
        except AssayError as error:
            return Embedding(0, total, False, error.message)
    problem = job.error.message if job and job.error and done < total else None
    return Embedding(done, total, bool(job and job.active), problem)


def queue(session: Session, row: KnowledgeBaseRow) -> None:
    """Queue embedding if needed. Hold the row's lock, so that a job just ending can't miss the new passages."""
    if row.embedding_model_id is not None and not jobs.active(session, (JOB,), row.id):
        jobs.submit(session, JOB, row.id)


def held_by(base_id: int) -> ColumnElement[bool]:
    return col(PassageRow.document_id).in_(select(DocumentRow.id).where(DocumentRow.base_id == base_id))


async def vectors(model: llm.Model, access: llm.Access, texts: Sequence[str], impatient: bool = False) -> list[bytes]:
    async with llm.ChatClient(model.endpoint, access, impatient=impatient) as client:
        found = await client.embed(texts)
    lengths = [math.hypot(*vector) for vector in found]
    if not all(0 < length < math.inf for length in lengths):
        raise llm.CallError(llm.Fault.reply, msg("The model gave an empty vector. Is it an embedding model?"))
    return [
        struct.pack(f"<{len(vector)}f", *(number / length for number in vector))
        for vector, length in zip(found, lengths, strict=True)
    ]


def _lacking(model: llm.Model) -> ColumnElement[bool]:
    return col(PassageRow.embedded_with) != model.endpoint.model


def _count(session: Session, *where: ColumnElement[bool]) -> int:
    return session.exec(select(func.count()).select_from(PassageRow).where(*where)).one()


def _run(job: jobs.Running) -> None:
    while True:
        with writing() as session:
            base = BASES.get(session, job.subject_id or 0, lock=True)
            model = None if base.embedding_model_id is None else llm.model(base.embedding_model_id)
            waiting = select(PassageRow).where(held_by(base.id), _lacking(model)).limit(AT_ONCE) if model else None
            if model is None or waiting is None or not (rows := session.exec(waiting).all()):
                job.finish(session)
                return
        texts = [DocumentPassage("", row.heading, row.text).headed for row in rows]
        found = loop.run(vectors(model, llm.model_access(model.id, model.endpoint), texts), job.check)
        with writing() as session:
            job.hold(session)
            for row, vector in zip(rows, found, strict=True):
                this = update(PassageRow).where(col(PassageRow.id) == row.id)
                session.exec(this.values(vector=vector, embedded_with=model.endpoint.model))
        job.check()


def _ended(session: Session, job: jobs.Job) -> None:
    if job.error and (row := session.get(KnowledgeBaseRow, job.subject_id)):
        notices.post(session, events.EmbeddingFailed(row.id, row.name, job.error.message), job.created_by)


JOB_KIND = jobs.JobKind(JOB, _run, ended=_ended)
