"""Searches a knowledge base, whether Assay or another service holds it."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from sqlmodel import col, select

from core import llm, loop
from core.access import requires
from core.caller import Role
from core.errors import AssayError
from core.knowledge.embeddings import BASES, held_by, vectors
from core.knowledge.index import Hit, Index
from core.knowledge.passages import DocumentPassage
from core.knowledge.services import SERVICES, retrieve
from core.llm import keyring
from core.store.database import reading
from core.store.tables.knowledge import DocumentRow, PassageRow
from core.translations import Message, msg


@dataclass(frozen=True)
class Found:
    #: The best first.
    hits: list[Hit]
    #: Why the embedding model took no part, if one is chosen.
    warning: Message | None = None


@requires(Role.EDITOR)
def search(base_id: int, query: str, limit: int = 5) -> Found:
    with reading() as session:
        row = BASES.get(session, base_id)
    if not (query := query.strip()):
        return Found([])
    if row.service != "local":
        access = llm.Access(keyring.keys_for(row.sealed_keys, row.url))
        return Found(loop.run(retrieve(SERVICES[row.service], row.url, row.dataset, access, query, limit)))
    ids, index = _indexed(base_id, row.updated_at)
    if row.embedding_model_id is None or not ids:
        return Found(index.search(query, limit))
    try:
        return Found(index.search(query, limit, _cosines(base_id, ids, llm.model(row.embedding_model_id), query)))
    except AssayError as error:
        warning = msg("“{name}” was searched by keywords alone. {problem}", name=row.name, problem=error.message)
        return Found(index.search(query, limit), warning)


@lru_cache(maxsize=4)
def _indexed(base_id: int, _as_of: datetime) -> tuple[list[int], Index]:
    passages = select(PassageRow.id, DocumentRow.name, PassageRow.heading, PassageRow.text).join(DocumentRow)
    with reading() as session:
        rows = session.exec(passages.where(DocumentRow.base_id == base_id).order_by(col(PassageRow.id))).all()
    return [row[0] for row in rows], Index([DocumentPassage(*row[1:]) for row in rows])


def _cosines(base_id: int, ids: list[int], model: llm.Model, query: str) -> list[float]:
    import numpy as np

    [packed] = loop.run(vectors(model, llm.model_access(model.id, model.endpoint), [query], impatient=True))
    asked = np.frombuffer(packed, "<f4")
    stored = select(PassageRow.id, PassageRow.vector).where(
        held_by(base_id), PassageRow.embedded_with == model.endpoint.model
    )
    with reading() as session:
        cosines = {
            passage_id: float(np.frombuffer(vector, "<f4") @ asked)
            for passage_id, vector in session.exec(stored.execution_options(yield_per=500))
            if vector and len(vector) == len(packed)
        }
    # A passage with no vector would lose to any that has one, however well its words match.
    if not all(passage_id in cosines for passage_id in ids):
        raise AssayError("not_embedded", msg("Not all of its passages are embedded yet."))
    return [cosines[passage_id] for passage_id in ids]
