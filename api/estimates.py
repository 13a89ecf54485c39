"""Before a task is started: what it would take, and a try on three cases."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.answers import AgentAnswer, score_of
from api.errors import Error
from api.results import ResultTurn, Score, Verdict
from api.shapes import Id, text_of
from core import tasks
from core.answers import Answer
from core.conversations import Ending
from core.evaluators.pairwise import Winner
from core.reports.downloads.lines import turn_json

router = APIRouter(prefix="/tasks/{task_id}", tags=["tasks"])


class Usage(BaseModel):
    """Null is unknown."""

    tokens: int | None
    cost: float | None
    unreported: int = Field(description="Calls that gave no tokens, so that the figures are a lower bound.")
    unpriced: bool = Field(description="Some tokens have no price, so that the cost is a lower bound.")


class Estimate(BaseModel):
    """Tokens are a guess from the cases' length. Each scenario is taken to reach its turn limit."""

    cases: int
    conversations: int
    agent_calls: int
    judge_calls: int
    user_calls: int = Field(description="The simulated user's.")
    agents: Usage
    judges: Usage
    user: Usage
    warnings: list[str]


class TriedPreference(BaseModel):
    winner: Winner | None = Field(description="`second` is this variant. Null on an error.")
    flipped: bool
    reason: str | None
    error: str | None


class TriedCase(BaseModel):
    query: str
    reference: str | None
    variant: str
    answer: AgentAnswer | None
    error: Error | None
    verdict: Verdict
    awaits_end: bool = Field(description="Its conversation is scored at the last turn.")
    scores: dict[str, Score]
    preferences: dict[str, TriedPreference] = Field(description="By the earlier variant that it was set against.")
    transcript: list[ResultTurn] | None = Field(description="Of a scenario.")
    ended: Ending | None
    usage: Usage | None = Field(description="Null if nothing was called.")


@router.get("/estimate")
def estimate_task(task_id: Id) -> Estimate:
    """The last check of a draft. It refuses what `start` would, and calls nothing."""
    found = tasks.estimate(tasks.get(task_id).draft, task_id)
    warnings = [str(each) for each in (*tasks.cell_warnings(found.plan), tasks.state_warning(found.plan)) if each]
    return Estimate.model_validate(vars(found) | {"warnings": warnings}, from_attributes=True)


@router.post("/try-cases")
def try_three_cases(task_id: Id) -> list[TriedCase]:
    """Run and score a draft's first three cases with every variant, while the request waits. Nothing is stored."""
    return [_shown(each) for each in tasks.try_cases(tasks.get(task_id).draft, task_id)]


def _shown(tried: tasks.Tried) -> TriedCase:
    outcome = tried.outcome
    preferences = {
        name: TriedPreference(
            winner=each.winner, flipped=each.flipped, reason=text_of(each.reason), error=text_of(each.error)
        )
        for name, each in tried.preferences.items()
    }
    return TriedCase(
        query=tried.case.query,
        reference=tried.case.reference,
        variant=tried.variant,
        answer=AgentAnswer.of(outcome) if isinstance(outcome, Answer) else None,
        error=None if isinstance(outcome, Answer) else Error.of(outcome),
        verdict=tried.verdict.value,
        awaits_end=tried.awaits_end,
        scores={name: score_of(score) for name, score in tried.scores.items()},
        preferences=preferences,
        transcript=None if tried.transcript is None else [ResultTurn(**turn_json(each)) for each in tried.transcript],
        ended=tried.ended,
        usage=tried.usage and Usage(**vars(tried.usage)),
    )
