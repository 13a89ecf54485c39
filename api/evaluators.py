"""Stored evaluators and their versions."""

from contextlib import suppress
from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.shapes import Body, Id, Page, Search, Window
from core import evaluators, llm
from core.errors import NotFound
from core.evaluators.kinds import Definition
from core.tasks.description import DescriptionReader

router = APIRouter(prefix="/evaluators", tags=["evaluators"])


class NewEvaluator(Body):
    name: str
    description: str = ""
    definition: Definition
    keys: dict[str, str] = Field({}, description="A service's, by variable. `secret` is sent as a bearer token.")


class EvaluatorChange(Body):
    name: str | None = None
    description: str | None = None


class NewEvaluatorVersion(Body):
    definition: Definition
    note: str = ""
    keys: dict[str, str] = Field({}, description="New keys alone make no version. An empty value erases that key.")


class EvaluatorVersion(BaseModel):
    version: int
    note: str
    kind: evaluators.KindName
    definition: Definition
    created_by: str | None
    created_at: datetime


class Evaluator(EvaluatorVersion):
    """With its latest version."""

    id: int
    name: str
    description: str


@router.get("")
def list_evaluators(window: Window, search: Search = "") -> Page[Evaluator]:
    return window.cut(evaluators.listed(search), evaluator_of)


@router.post("", status_code=201)
def create_evaluator(given: NewEvaluator) -> Evaluator:
    """Only an admin can make a service."""
    spec = DescriptionReader().spec(given.definition)
    return evaluator_of(evaluators.create(given.name, spec, description=given.description, keys=given.keys))


@router.get("/{evaluator_id}")
def get_evaluator(evaluator_id: Id) -> Evaluator:
    return evaluator_of(evaluators.versions(evaluator_id)[0])


@router.patch("/{evaluator_id}")
def change_evaluator(evaluator_id: Id, given: EvaluatorChange) -> Evaluator:
    labels = evaluators.versions(evaluator_id)[0]
    description = labels.description if given.description is None else given.description
    evaluators.rename(evaluator_id, labels.name if given.name is None else given.name, description)
    return get_evaluator(evaluator_id)


@router.delete("/{evaluator_id}", status_code=204)
def delete_evaluator(evaluator_id: Id) -> None:
    evaluators.delete(evaluator_id)


@router.get("/{evaluator_id}/versions")
def list_evaluator_versions(evaluator_id: Id, window: Window) -> Page[EvaluatorVersion]:
    """Newest first."""
    return window.cut(evaluators.versions(evaluator_id), _version)


@router.post("/{evaluator_id}/versions", status_code=201)
def commit_evaluator(evaluator_id: Id, given: NewEvaluatorVersion) -> EvaluatorVersion:
    spec = DescriptionReader().spec(given.definition)
    return _version(evaluators.commit(evaluator_id, spec, given.note, keys=given.keys))


@router.post("/{evaluator_id}/copy", status_code=201)
def copy_evaluator(evaluator_id: Id) -> Evaluator:
    """Its latest version, under a free name."""
    return evaluator_of(evaluators.copy(evaluator_id))


def _version(found: evaluators.EvaluatorVersion) -> EvaluatorVersion:
    return EvaluatorVersion(
        version=found.number,
        note=found.note,
        kind=found.spec.kind,
        definition=definition_of(found.spec),
        created_by=found.created_by or None,
        created_at=found.created_at,
    )


def evaluator_of(found: evaluators.EvaluatorVersion) -> Evaluator:
    return Evaluator(id=found.evaluator_id, name=found.name, description=found.description, **dict(_version(found)))


def definition_of(spec: evaluators.Spec) -> Definition:
    fields = evaluators.to_task_file(spec)
    if spec.stored_model_id is not None:
        with suppress(NotFound):
            fields["model"] = llm.model(spec.stored_model_id).name
    return Definition.model_validate(fields, extra="ignore")
