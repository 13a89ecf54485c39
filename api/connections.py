"""Ways to a connection without writing one: a curl command, a stored model, and an A2A agent's card."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.agents import Agent, Connection, Profile, connection_of, get_agent
from api.shapes import Body, Id
from core import agents, llm

router = APIRouter(prefix="/agents", tags=["agents"])


class CurlCommand(Body):
    command: str = Field(examples=["""curl http://127.0.0.1:8000/ask -d '{"question": "Hello"}'"""])


class PastedConnection(BaseModel):
    connection: Connection
    key_names: list[str] = Field(description="The keys that were taken out. Give them as `keys` with the new agent.")
    query: str = Field(description="What the command asked, which `{{query}}` has replaced.")


class NewModelAgent(Body):
    name: str
    description: str = ""
    model: str = Field(description="A stored model's name. The agent goes on using that model's key.")
    prompt: str | None = Field(None, description="The system prompt.")


class AgentCard(BaseModel):
    name: str
    profile: Profile


@router.post("/read-curl")
def read_curl(given: CurlCommand) -> PastedConnection:
    """The command is only read: nothing is run, sent or stored."""
    found = agents.from_curl(given.command)
    return PastedConnection(connection=connection_of(found.connection), key_names=sorted(found.keys), query=found.query)


@router.post("/from-model", status_code=201)
def create_agent_from_model(given: NewModelAgent) -> Agent:
    connection = agents.on_model(llm.model_named(given.model).id, given.prompt)
    return get_agent(agents.create(given.name, connection, description=given.description).agent_id)


@router.post("/{agent_id}/read-card")
def read_agent_card(agent_id: Id) -> AgentCard:
    """Fetch what an A2A agent says of itself, for its `profile`. Nothing is stored."""
    card = agents.read_card(agents.latest(agent_id).connection, agent_id=agent_id)
    return AgentCard(name=card.name, profile=Profile(**card.profile.model_dump()))
