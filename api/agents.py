"""Agents. A connection is written as in a task file, and keys go in but never come out."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, JsonValue

from api.shapes import Body, Id, Page, Search, Window
from core import agents
from core.translations import _
from core.written import LARGEST, Number, Part

router = APIRouter(prefix="/agents", tags=["agents"])


class OutputPaths(Part):
    """Where in the reply each output stands, as JSONPath."""

    answer: str = ""
    reasoning: str = ""
    context: str = ""
    tool_calls: str = ""
    tokens: str = ""
    session: str = ""
    error: str = ""
    fields: dict[str, str] = {}
    event: str = ""
    pieces: Literal["append", "replace", "auto"] = "append"
    end: str = ""


class Marks(Part):
    """The fields of an `http` body that a task may override."""

    model: str = ""
    prompt: str = ""
    parameters: list[str] = []


class Ability(Part):
    name: str
    description: str = ""


class Profile(Part):
    """What the agent is for. Cases are generated from it, and it is never sent to the agent."""

    prompt: str = ""
    tools: list[Ability] = []
    skills: list[Ability] = []
    sub_agents: list[Ability] = []


class Hook(Part):
    """A request that the agent gets before or after each conversation."""

    url: str = Field(examples=["http://127.0.0.1:8000/threads"])
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = "POST"
    headers: dict[str, str] = {}
    body: JsonValue = None
    output: dict[str, str] = Field({}, description="Of setup alone: a variable's name to its path in the reply.")


class Connection(Part):
    preset: str = Field("http", examples=["openai-chat"])
    url: str = Field(examples=["http://127.0.0.1:8000/v1"])
    method: Literal["POST", "GET", "PUT", "PATCH"] = "POST"
    headers: dict[str, str] = {}
    body: JsonValue = None
    inputs: list[str] = []
    output: OutputPaths = OutputPaths()
    marks: Marks = Marks()
    model: str | None = None
    prompt: str | None = None
    parameters: dict[str, JsonValue] = {}
    bot: str | None = None
    stream: bool | None = None
    timeout: float | None = None
    retries: int = 2
    price_in: float | None = None
    price_out: float | None = None
    profile: Profile = Profile()
    setup: Hook | None = None
    state: Hook | None = None
    teardown: Hook | None = None
    serial: bool = Field(False, description="One conversation at a time, for a backend that all share.")
    tool_error: str | None = Field(None, description="A regular expression. A call whose result matches has failed.")


class NewAgent(Body):
    name: str
    description: str = ""
    connection: Connection
    keys: dict[str, str] = Field({}, description="By variable: `secret` fills `{{secret}}` and a preset's key.")
    requests_per_minute: Number | None = None
    note: str = ""


class AgentChange(Body):
    """What is left out stays as it is. A connection that differs becomes the next version."""

    name: str | None = None
    description: str | None = None
    connection: Connection | None = None
    keys: dict[str, str] = Field({}, description="An empty value erases that key.")
    requests_per_minute: int | None = Field(None, ge=0, le=LARGEST, description="0 lifts the limit.")
    note: str = ""


class AgentVersion(BaseModel):
    version: int
    note: str
    connection: Connection
    created_by: str | None
    created_at: datetime


class Agent(AgentVersion):
    """With its latest version."""

    id: int
    name: str
    description: str
    key_names: list[str] = Field(description="Which keys are stored.")
    requests_per_minute: int | None


@router.get("")
def list_agents(window: Window, search: Search = "") -> Page[Agent]:
    return window.cut(agents.listed(search), _shown)


@router.post("", status_code=201)
def create_agent(given: NewAgent) -> Agent:
    """A key that is written into the connection is taken out of it, and stored as one."""
    connection, lifted = agents.from_task_file(given.connection.model_dump(exclude_defaults=True))
    labels = given.model_dump(include={"description", "note", "requests_per_minute"})
    return _shown(agents.create(given.name, connection, keys=given.keys | lifted, **labels))


@router.get("/{agent_id}")
def get_agent(agent_id: Id) -> Agent:
    return _shown(agents.latest(agent_id))


@router.patch("/{agent_id}")
def change_agent(agent_id: Id, given: AgentChange) -> Agent:
    """A new host needs its key again."""
    before = agents.latest(agent_id)
    connection, lifted = before.connection, dict[str, str]()
    if given.connection:
        connection, lifted = agents.from_task_file(given.connection.model_dump(exclude_defaults=True))
    if connection.url == before.connection.url:
        # An agent that was made from a stored model goes on using that model's key.
        connection = connection.model_copy(update={"model_id": before.connection.model_id})
    labels = given.model_dump(include={"name", "description", "note", "requests_per_minute"})
    return _shown(agents.save(agent_id, connection, keys=given.keys | lifted, based_on=before.number, **labels))


@router.delete("/{agent_id}", status_code=204)
def delete_agent(agent_id: Id) -> None:
    agents.delete(agent_id)


@router.get("/{agent_id}/versions")
def list_agent_versions(agent_id: Id, window: Window) -> Page[AgentVersion]:
    """Newest first."""
    return window.cut(agents.versions(agent_id), _version)


@router.post("/{agent_id}/versions/{version}/restore")
def restore_agent(agent_id: Id, version: Id) -> Agent:
    """Save an old version as the next one. It uses the keys that are stored for its own host."""
    return _shown(agents.restore(agent_id, version, _("Restored from v{number}", number=version)))


@router.post("/{agent_id}/copy", status_code=201)
def copy_agent(agent_id: Id) -> Agent:
    """Its latest version and its keys, under a free name."""
    return _shown(agents.copy(agent_id))


def connection_of(found: agents.Connection) -> Connection:
    return Connection.model_validate(agents.to_task_file(found), extra="ignore")


def _version(found: agents.AgentVersion) -> AgentVersion:
    return AgentVersion(
        version=found.number,
        note=found.note,
        connection=connection_of(found.connection),
        created_by=found.created_by or None,
        created_at=found.created_at,
    )


def _shown(found: agents.AgentVersion) -> Agent:
    return Agent(
        id=found.agent_id,
        name=found.name,
        description=found.description,
        key_names=agents.stored_keys(found.agent_id, found.connection),
        requests_per_minute=agents.requests_per_minute(found.agent_id),
        **dict(_version(found)),
    )
