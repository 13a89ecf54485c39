"""Knowledge bases and their documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, delete, func, insert, select

from core import jobs, limits, llm, loop
from core.access import requires
from core.caller import Role
from core.errors import AssayError
from core.knowledge import embeddings
from core.knowledge.embeddings import BASES
from core.knowledge.parser import Document
from core.knowledge.services import SERVICES, retrieve
from core.llm import keyring
from core.llm.addresses import parse_url
from core.store.catalogue import LARGEST_ID
from core.store.columns import now
from core.store.database import reading, writing
from core.store.tables.knowledge import DocumentRow, KnowledgeBaseRow, PassageRow
from core.translations import msg


@dataclass(frozen=True)
class KnowledgeBase:
    id: int
    name: str
    description: str
    #: "local", or a key of SERVICES.
    service: str
    url: str
    dataset: str
    embedding_model_id: int | None
    documents: int
    passages: int
    updated_at: datetime


@dataclass(frozen=True)
class StoredDocument:
    id: int
    name: str
    characters: int
    passages: int
    created_at: datetime


def listed() -> list[KnowledgeBase]:
    with reading() as session:
        return [_public(session, row) for row in session.exec(BASES.live().order_by(col(KnowledgeBaseRow.name))).all()]


def get(base_id: int) -> KnowledgeBase:
    with reading() as session:
        return _public(session, BASES.get(session, base_id))


def by_name(name: str) -> KnowledgeBase:
    with reading() as session:
        return _public(session, BASES.by_name(session, name))


def documents(base_id: int) -> list[StoredDocument]:
    with reading() as session:
        held = select(DocumentRow).where(DocumentRow.base_id == BASES.get(session, base_id).id)
        return [
            StoredDocument(row.id, row.name, row.characters, row.passages, row.created_at)
            for row in session.exec(held.order_by(col(DocumentRow.name)))
        ]


@requires(Role.EDITOR)
def create(
    name: str, given: Sequence[Document] = (), *, description: str = "", embedding_model_id: int | None = None
) -> int:
    if embedding_model_id is not None:
        llm.model(embedding_model_id)
    with writing() as session:
        row = KnowledgeBaseRow(name=name, embedding_model_id=embedding_model_id)
        BASES.label(session, row, name, description)
        _add(session, row, given)
        return row.id


@requires(Role.ADMIN)
def connect(
    name: str, service: str, url: str, dataset: str, key: str, *, description: str = "", base_id: int | None = None
) -> int:
    """Add a connection, or change the one with this id, where a blank key keeps the stored one.

    It is saved only once a search has worked.
    """
    if base_id is not None and get(base_id).service == "local":
        raise AssayError("not_connected", msg("Assay holds this knowledge base itself, so it has no connection."))
    if service not in SERVICES:
        raise AssayError("unknown_service", msg("The service must be one of: {names}.", names=", ".join(SERVICES)))
    url, dataset = str(parse_url(url).with_query(None)), dataset.strip()
    if not dataset:
        raise AssayError("dataset_required", msg("Give the dataset's ID. It is in the address of the dataset's page."))
    if not (key := key.strip()) and base_id is not None:
        with reading() as session:
            key = keyring.keys_for(BASES.get(session, base_id).sealed_keys, url).get(llm.MAIN_KEY, "")
        if not key:
            raise keyring.host_changed()
    if not key:
        raise AssayError("key_required", msg("Give the service's API key."))
    loop.run(retrieve(SERVICES[service], url, dataset, llm.Access({llm.MAIN_KEY: key}), "test", 1))
    with writing() as session:
        row = KnowledgeBaseRow(name=name) if base_id is None else BASES.get(session, base_id, lock=True)
        row.service, row.url, row.dataset = service, url, dataset
        row.sealed_keys = keyring.with_keys(None, url, {llm.MAIN_KEY: key})
        BASES.label(session, row, name, description)
        return row.id


@requires(Role.EDITOR)
def change(base_id: int, name: str, description: str, embedding_model_id: int | None) -> None:
    """Change a knowledge base. Passages that the model hasn't embedded are embedded in the background."""
    if embedding_model_id is not None:
        llm.model(embedding_model_id)
    with writing() as session:
        row = _local(session, base_id)
        row.embedding_model_id = embedding_model_id
        BASES.label(session, row, name, description)
        embeddings.queue(session, row)


@requires(Role.EDITOR)
def add_documents(base_id: int, given: Sequence[Document]) -> None:
    """Add the documents, all or none. Each replaces any stored document of the same name."""
    with writing() as session:
        _add(session, _local(session, base_id), given)


@requires(Role.EDITOR)
def remove_documents(base_id: int, document_ids: Sequence[int]) -> None:
    with writing() as session:
        _local(session, base_id).updated_at = now()
        chosen = col(DocumentRow.id).in_([number for number in document_ids if 0 < number <= LARGEST_ID])
        session.exec(delete(DocumentRow).where(col(DocumentRow.base_id) == base_id, chosen))


@requires(Role.EDITOR)
def delete_base(base_id: int) -> None:
    with writing() as session:
        BASES.hide(session, BASES.get(session, base_id, lock=True))
        for job in jobs.active(session, (embeddings.JOB,), base_id):
            jobs.cancel(session, job.id)


def check_names(given: Sequence[Document]) -> None:
    """Refuse two documents with the same name, since a case names its source."""
    seen: set[str] = set()
    for document in given:
        if document.name in seen:
            twice = msg("Two documents are named “{name}”. Remove or rename one.", name=document.name)
            raise AssayError("name_taken", twice)
        seen.add(document.name)


def _local(session: Session, base_id: int) -> KnowledgeBaseRow:
    row = BASES.get(session, base_id, lock=True)
    if row.service != "local":
        elsewhere = msg("Its documents are kept in {service}. Change them there.", service=SERVICES[row.service].name)
        raise AssayError("not_local", elsewhere)
    return row


def _add(session: Session, row: KnowledgeBaseRow, given: Sequence[Document]) -> None:
    check_names(given)
    mine, names = col(DocumentRow.base_id) == row.id, [document.name for document in given]
    session.exec(delete(DocumentRow).where(mine, col(DocumentRow.name).in_(names)))
    passages = _public(session, row).passages + sum(len(document.passages) for document in given)
    limits.check("max_passages", passages, msg("Passages in a knowledge base"))
    for document in given:
        size = len(document.passages)
        stored = DocumentRow(base_id=row.id, name=document.name, characters=document.characters, passages=size)
        session.add(stored)
        session.flush()
        values = [{"heading": passage.heading, "text": passage.text} for passage in document.passages]
        session.connection().execute(insert(PassageRow).values(document_id=stored.id, embedded_with=""), values)
    row.updated_at = now()
    embeddings.queue(session, row)


def _public(session: Session, row: KnowledgeBaseRow) -> KnowledgeBase:
    sizes = select(func.count(), func.sum(DocumentRow.passages)).where(DocumentRow.base_id == row.id)
    held, passages = session.exec(sizes).one()
    return KnowledgeBase(
        row.id, row.name, row.description, row.service, row.url, row.dataset, row.embedding_model_id,
        held, passages or 0, row.updated_at,
    )  # fmt: skip
