"""An answer and a score that were made on trial, and so are no task's result."""

from pydantic import BaseModel, Field

from api.results import ResultPassage, ResultToolCall, Score
from core import verdicts
from core.answers import Answer
from core.reports.downloads.lines import score_json


class AgentAnswer(BaseModel):
    """What Assay read from the reply. Null is what the reply doesn't show."""

    output: str
    reasoning: str | None
    context: list[ResultPassage] | None
    tool_calls: list[ResultToolCall] | None
    fields: dict[str, str | None]
    tokens_in: int | None
    tokens_out: int | None
    tokens: int | None
    truncated: bool | None = Field(description="The service cut it off.")
    latency_ms: float | None
    first_token_ms: float | None

    @staticmethod
    def of(answer: Answer) -> "AgentAnswer":
        return AgentAnswer.model_validate(answer.model_dump() | {"tokens": answer.total_tokens})


def score_of(score: verdicts.Score) -> Score:
    return Score(**score_json(score))
