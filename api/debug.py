"""Trying an agent, an evaluator or a model while the request waits. Nothing is stored, and keys are masked."""

from typing import Any, TypeVar

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.answers import AgentAnswer, score_of
from api.errors import Error, missing
from api.results import Exchange, Score
from api.shapes import Body, Id
from core import agents, evaluators, llm
from core.evaluators.kinds import Definition
from core.tasks.description import DescriptionReader
from core.translations import msg
from core.written import Number

router = APIRouter()

Version = TypeVar("Version", agents.AgentVersion, evaluators.EvaluatorVersion)


class DebugMessage(Body):
    query: str = Field(min_length=1)
    inputs: dict[str, str] = Field({}, description="By the agent's input field. One that is left out is blank.")
    version: Number | None = Field(None, description="By default, the latest.")


class TriedHook(BaseModel):
    name: agents.HookName
    error: Error | None
    variables: dict[str, Any] = Field(description="What setup gave.")
    exchange: Exchange


class TriedMessage(BaseModel):
    answer: AgentAnswer | None
    error: Error | None = Field(description="The agent's, or that of a setup which kept the message from being sent.")
    exchange: Exchange
    hooks: list[TriedHook]


class TypedValues(Body):
    values: dict[str, str] = Field(
        description="By variable, as they are typed on the page. One that is left out is blank.",
        examples=[{"query": "1 + 1?", "reference": "2", "output": "2"}],
    )
    truncated: bool | None = Field(None, description="The answer was cut off.")


class StoredEvaluatorDebug(TypedValues):
    version: Number | None = Field(None, description="By default, the latest.")


class NewEvaluatorDebug(TypedValues):
    definition: Definition
    keys: dict[str, str] = Field({}, description="A service's, by variable.")


class JudgeCall(BaseModel):
    prompt: str
    reply: str
    tokens_in: int | None
    tokens_out: int | None


class TriedScore(BaseModel):
    score: Score
    calls: list[JudgeCall]
    printed: str | None = Field(description="By scoring code.")
    exchange: Exchange = Field(description="With a service.")


class ModelReply(BaseModel):
    text: str = Field(description="Empty from a model that only embeds.")
    tokens_in: int | None
    tokens_out: int | None


@router.post("/agents/{agent_id}/debug", tags=["agents"])
def debug_agent(agent_id: Id, given: DebugMessage) -> TriedMessage:
    """Send one message, between the agent's hooks. An error of the agent's is no refusal: it stands under `error`."""
    tried = agents.try_message(_numbered(agents.versions(agent_id), given.version), given.query, given.inputs)
    hooks = [
        TriedHook(
            name=each.name, error=Error.of(each.error), variables=each.shown_variables, exchange=each.exchange or None
        )
        for each in tried.hooks
    ]
    if (turn := tried.turn) is None:
        return TriedMessage(answer=None, error=hooks[0].error, exchange=None, hooks=hooks)
    answer = turn.answer and AgentAnswer.of(turn.answer)
    return TriedMessage(answer=answer, error=Error.of(turn.error), exchange=turn.exchange or None, hooks=hooks)


@router.post("/evaluators/debug", tags=["evaluators"])
def debug_new_evaluator(given: NewEvaluatorDebug) -> TriedScore:
    """Score typed values with an evaluator that isn't saved. Only an admin can try a service."""
    spec = DescriptionReader().spec(given.definition)
    evaluators.check_keys(spec, given.keys)
    return _scored(spec, given, None, given.keys)


@router.post("/evaluators/{evaluator_id}/debug", tags=["evaluators"])
def debug_evaluator(evaluator_id: Id, given: StoredEvaluatorDebug) -> TriedScore:
    """Score typed values."""
    return _scored(_numbered(evaluators.versions(evaluator_id), given.version).spec, given, evaluator_id, {})


@router.post("/models/{model_id}/test", tags=["models"])
def try_model(model_id: Id) -> ModelReply:
    """Make one short call. A refusal says why it failed."""
    endpoint = llm.model(model_id).endpoint
    return ModelReply(**vars(llm.try_model(endpoint, llm.model_access(model_id, endpoint))))


def _numbered(versions: list[Version], number: int | None) -> Version:
    if found := next((each for each in versions if number in (None, each.number)), None):
        return found
    raise missing(msg("version"), "version_not_found")


def _scored(spec: evaluators.Spec, given: TypedValues, evaluator_id: int | None, keys: dict[str, str]) -> TriedScore:
    if isinstance(spec, evaluators.Judge) and spec.model_id is None:
        spec = spec.model_copy(update={"model_id": llm.DEFAULT_MODEL_ID})
    subject = evaluators.subject_for(spec, given.values, truncated=given.truncated)
    # With a watch, a model gets one attempt, so that a rate limit is reported and not waited out.
    [tried] = evaluators.debug(
        spec, [subject], watch=lambda _done, _seconds: None, evaluator_id=evaluator_id, keys=keys
    )
    return TriedScore(
        score=score_of(tried.outcome),
        calls=[JudgeCall.model_validate(each, from_attributes=True) for each in tried.exchanges],
        printed=tried.outcome.detail.get("printed") or None,
        exchange=tried.outcome.detail.get("exchange"),
    )
