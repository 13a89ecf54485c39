"""A result for someone to judge: without its variant's name, its scores, or anybody's verdict."""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel, Field

from api.results import ResultTurn
from api.shapes import CaseAttachment
from core import annotation, tasks
from core.reports.downloads.lines import turn_json


class BlindResult(BaseModel):
    id: int
    query: str = Field(description="Of a scenario, its brief.")
    reference: str | None
    columns: dict[str, str | None]
    attachments: list[CaseAttachment]
    output: str | None
    transcript: list[ResultTurn] = Field(description="The conversation up to and with this result.")
    state: Any


def read_blind(task_id: int, result_ids: Sequence[int]) -> list[BlindResult]:
    """A column that holds a variant's outputs is left out, since it would name the variant."""
    hidden = tasks.get(task_id).plan.output_columns
    runs = {
        turn.id: (run, at) for run in annotation.conversations(task_id, result_ids) for at, turn in enumerate(run.turns)
    }
    return [_shown(*runs[result_id], hidden) for result_id in result_ids if result_id in runs]


def _shown(run: annotation.ConversationView, at: int, hidden: Collection[str]) -> BlindResult:
    result = run.turns[at]
    return BlindResult(
        **{name: getattr(result, name) for name in ("id", "query", "reference", "output", "state")},
        columns={header: text for header, text in result.columns.items() if header not in hidden},
        attachments=[CaseAttachment(**each._asdict()) for each in result.attachments],
        transcript=[ResultTurn(**turn_json(turn)) for turn in result.transcript or run.transcript[: at + 1]],
    )
