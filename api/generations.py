"""Generating cases, in the words of `assay generate`."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Base64Bytes, BaseModel, Field

from api.errors import Error, as_core
from api.shapes import Body, Id
from core import generation, knowledge, llm
from core.written import Number, Part

router = APIRouter(prefix="/generations", tags=["generations"])


class Document(Part):
    name: str = Field(description="It ends in .docx, .pdf, .md or .txt.")
    content: Base64Bytes = Field(description="In base64.")


class NewGeneration(Body):
    scenario: str = Field(description="The description: who uses the agent, and for what.")
    mode: Literal["questions", "scenarios"] = Field(
        "questions", description="Scenarios are briefs for a simulated user, with their right outcomes."
    )
    count: Number
    into: str = Field(description="The set to append to. It is created if it doesn't exist.")
    model: str | None = Field(None, description="A stored model's name. By default, the server's default model.")
    documents: list[Document] = []
    knowledge: list[str] = Field([], description="Names of knowledge bases.")
    agent: str | None = Field(None, description="NAME or NAME@VERSION of an agent whose profile the cases cover.")
    language: Literal["en", "zh"] | None = Field(None, description="By default, the description's.")
    conversations: int = Field(20, description="The percentage of cases that are turns of conversations.")
    concurrency: Number | None = None


class Generation(BaseModel):
    id: int
    set_id: int
    name: str = Field(description="The set's.")
    status: Literal["queued", "running", "paused", "completed", "cancelled", "failed"]
    progress: float = Field(description="From 0 to 1.")
    requested: int
    generated: int
    warnings: list[str]
    tokens: int | None = Field(description="What the model has reported so far. Null is unknown.")
    error: Error | None = Field(description="Why it failed or paused.")


@router.post("", status_code=202)
def start_generation(given: NewGeneration) -> Generation:
    """It runs in the background, and commits a version at its end."""
    fields = given.model_dump(include={"scenario", "mode", "count", "language", "conversations", "concurrency"})
    fields["model_id"] = llm.named_or_default(given.model)
    fields |= generation.request_fields(given.into, given.knowledge, given.agent)
    documents = [knowledge.read(document.name, document.content) for document in given.documents]
    return get_generation(generation.start(as_core(generation.GenerationRequest, fields), documents))


@router.get("/{generation_id}")
def get_generation(generation_id: Id) -> Generation:
    found = generation.get(generation_id)
    return Generation.model_validate(
        {
            "id": found.id,
            "set_id": found.set_id,
            "name": found.set_name,
            "status": found.status,
            "progress": 1 if found.status == "completed" else found.share_done,
            "requested": found.request.count,
            "generated": found.generated,
            "warnings": [str(warning) for warning in found.warnings],
            "tokens": found.tokens.total,
            "error": Error.of(found.error),
        }
    )


@router.post("/{generation_id}/resume")
def resume_generation(generation_id: Id, model: str | None = None) -> Generation:
    """Go on with a paused one, paying for nothing twice. `model` names another stored model to go on with."""
    generation.resume(generation_id, llm.model_named(model).id if model else None)
    return get_generation(generation_id)


@router.post("/{generation_id}/cancel")
def cancel_generation(generation_id: Id) -> Generation:
    generation.cancel(generation_id)
    return get_generation(generation_id)
