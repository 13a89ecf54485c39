"""The models that judge and generate."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, JsonValue

from api.errors import as_core
from api.shapes import Body, Id, Page, Window
from core import llm
from core.written import Number

router = APIRouter(prefix="/models", tags=["models"])

_ENDPOINT = {"url", "model", "extra", "headers", "price_in", "price_out"}


class _Settings(BaseModel):
    name: str
    description: str = ""
    url: str = Field(description="The base URL of an OpenAI-compatible service.", examples=["http://127.0.0.1:8089/v1"])
    model: str
    extra: dict[str, JsonValue] = Field({}, description="Further fields of every chat request.")
    headers: dict[str, str] = Field({}, description="Further headers, in which {{secret}} stands for the key.")
    price_in: float | None = Field(None, description="For a million tokens.")
    price_out: float | None = None
    requests_per_minute: Number | None = None
    tokens_per_minute: Number | None = None


class NewModel(_Settings, Body):
    key: str | None = None


class ModelChange(Body):
    """What is left out stays as it is. Null lifts a price or limit."""

    name: str | None = None
    description: str | None = None
    url: str | None = None
    model: str | None = None
    extra: dict[str, JsonValue] | None = None
    headers: dict[str, str] | None = None
    price_in: float | None = None
    price_out: float | None = None
    requests_per_minute: Number | None = None
    tokens_per_minute: Number | None = None
    key: str | None = Field(None, description="An empty one erases the key.")


class Model(_Settings):
    id: int = Field(description="-1 is the server's default model, which can't be changed here.")
    has_key: bool


@router.get("")
def list_models(window: Window) -> Page[Model]:
    return window.cut(llm.models(), _shown)


@router.post("", status_code=201)
def create_model(given: NewModel) -> Model:
    return _save(given, None)


@router.get("/{model_id}")
def get_model(model_id: Id) -> Model:
    return _shown(llm.model(model_id))


@router.patch("/{model_id}")
def change_model(model_id: Id, given: ModelChange) -> Model:
    """A new host needs its key again."""
    before = get_model(model_id).model_dump(exclude={"id", "has_key"})
    return _save(as_core(NewModel, before | given.model_dump(exclude_unset=True)), model_id)


@router.delete("/{model_id}", status_code=204)
def delete_model(model_id: Id) -> None:
    llm.delete_model(model_id)


def _save(given: NewModel, model_id: int | None) -> Model:
    endpoint, keys = llm.read_endpoint(given.model_dump(include=_ENDPOINT), "invalid_request")
    rest = given.model_dump(exclude=_ENDPOINT)
    return _shown(llm.save_model(endpoint=endpoint, header_keys=keys, model_id=model_id, **rest))


def _shown(found: llm.Model) -> Model:
    own: dict[str, Any] = {name: getattr(found, name) for name in Model.model_fields.keys() - _ENDPOINT}
    return Model(**own, **found.endpoint.model_dump(include=_ENDPOINT))
