"""Knowledge bases: Assay's own, and those that Dify or RAGFlow holds. Keys go in but never come out."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.errors import missing
from api.generations import Document
from api.shapes import Body, Id, Page, Window, text_of
from core import knowledge, llm
from core.errors import AssayError
from core.translations import msg

router = APIRouter(prefix="/knowledge-bases", tags=["knowledge"])

Service = Literal["dify", "ragflow"]

_CONNECTION = {"service", "url", "dataset", "key"}


class NewKnowledgeBase(Body):
    name: str
    description: str = ""
    embedding_model: str | None = Field(None, description="A stored model's name. Without one, keywords alone search.")
    documents: list[Document] = []


class NewKnowledgeConnection(Body):
    name: str
    description: str = ""
    service: Service
    url: str = Field(examples=["http://127.0.0.1:9380"])
    dataset: str = Field(description="The dataset's ID at the service.")
    key: str


class KnowledgeBaseChange(Body):
    """What is left out stays as it is."""

    name: str | None = None
    description: str | None = None
    embedding_model: str | None = Field(None, description="Of Assay's own. Null searches by keywords alone.")
    service: Service | None = None
    url: str | None = None
    dataset: str | None = None
    key: str | None = None


class EmbeddingProgress(BaseModel):
    model_id: int
    done: int
    total: int
    running: bool
    problem: str | None


class KnowledgeBase(BaseModel):
    id: int
    name: str
    description: str
    service: Literal["local", "dify", "ragflow"]
    url: str | None
    dataset: str | None
    documents: int | None = Field(description="Null where a service holds them.")
    passages: int | None
    embedding: EmbeddingProgress | None
    updated_at: datetime


class NewDocuments(Body):
    documents: list[Document] = Field(min_length=1)


class StoredDocument(BaseModel):
    id: int
    name: str
    characters: int
    passages: int
    created_at: datetime


class KnowledgeSearch(Body):
    query: str
    limit: int = Field(5, ge=1, le=100)


class FoundPassage(BaseModel):
    document: str
    heading: str
    text: str
    score: float = Field(description="From 0 to 1.")


class FoundPassages(BaseModel):
    passages: list[FoundPassage] = Field(description="The best first.")
    warning: str | None = Field(description="Why the embedding model took no part.")


@router.get("")
def list_knowledge_bases(window: Window) -> Page[KnowledgeBase]:
    return window.cut(knowledge.listed(), _shown)


@router.post("", status_code=201)
def create_knowledge_base(given: NewKnowledgeBase) -> KnowledgeBase:
    """Its passages are embedded in the background."""
    model_id = _model_id(given.embedding_model)
    base_id = knowledge.create(
        given.name, _read(given.documents), description=given.description, embedding_model_id=model_id
    )
    return get_knowledge_base(base_id)


@router.post("/connect", status_code=201)
def connect_knowledge_base(given: NewKnowledgeConnection) -> KnowledgeBase:
    """It is saved only once a search has worked."""
    return get_knowledge_base(knowledge.connect(**given.model_dump()))


@router.get("/{base_id}")
def get_knowledge_base(base_id: Id) -> KnowledgeBase:
    return _shown(knowledge.get(base_id))


@router.patch("/{base_id}")
def change_knowledge_base(base_id: Id, given: KnowledgeBaseChange) -> KnowledgeBase:
    """Any change also embeds what isn't embedded yet. A connection is tested again, and a new host needs its key."""
    before = knowledge.get(base_id)
    changes = given.model_dump(exclude={"embedding_model"}, exclude_none=True)
    fields = {name: getattr(before, name) for name in ("name", "description", "service", "url", "dataset")} | changes
    has_model = "embedding_model" in given.model_fields_set
    if before.service == "local" and _CONNECTION.isdisjoint(changes):
        model_id = _model_id(given.embedding_model) if has_model else before.embedding_model_id
        knowledge.change(base_id, fields["name"], fields["description"], model_id)
    elif has_model and before.service != "local":
        raise AssayError("not_local", msg("The service searches it, so it takes no embedding model."))
    else:
        knowledge.connect(**{"key": ""} | fields, base_id=base_id)
    return get_knowledge_base(base_id)


@router.delete("/{base_id}", status_code=204)
def delete_knowledge_base(base_id: Id) -> None:
    """Cases that were generated from it stay."""
    knowledge.delete_base(base_id)


@router.get("/{base_id}/documents")
def list_documents(base_id: Id, window: Window) -> Page[StoredDocument]:
    return window.cut(knowledge.documents(base_id), lambda each: StoredDocument(**vars(each)))


@router.post("/{base_id}/documents", status_code=201)
def add_documents(base_id: Id, given: NewDocuments) -> KnowledgeBase:
    """All of them or none. Each replaces a stored document of the same name."""
    knowledge.add_documents(base_id, _read(given.documents))
    return get_knowledge_base(base_id)


@router.delete("/{base_id}/documents/{document_id}", status_code=204)
def remove_document(base_id: Id, document_id: Id) -> None:
    if document_id not in {each.id for each in knowledge.documents(base_id)}:
        raise missing(msg("document"))
    knowledge.remove_documents(base_id, [document_id])


@router.post("/{base_id}/search")
def search_knowledge_base(base_id: Id, given: KnowledgeSearch) -> FoundPassages:
    """It may call the embedding model, or the service."""
    found = knowledge.search(base_id, given.query, given.limit)
    passages = [
        FoundPassage(document=hit.passage.document, heading=hit.passage.heading, text=hit.passage.text, score=hit.score)
        for hit in found.hits
    ]
    return FoundPassages(passages=passages, warning=text_of(found.warning))


def _model_id(name: str | None) -> int | None:
    return None if name is None else llm.model_named(name).id


def _read(documents: list[Document]) -> list[knowledge.Document]:
    return [knowledge.read(each.name, each.content) for each in documents]


def _shown(found: knowledge.KnowledgeBase) -> KnowledgeBase:
    is_local, state = found.service == "local", knowledge.embedding_state(found.id)
    embedding = state and vars(state) | {"model_id": found.embedding_model_id, "problem": text_of(state.problem)}
    unknown = dict.fromkeys(("url", "dataset") if is_local else ("documents", "passages"))
    return KnowledgeBase.model_validate(vars(found) | unknown | {"embedding": embedding})
