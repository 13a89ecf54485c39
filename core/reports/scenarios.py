"""How scenarios went: how their conversations ended, and how many turns they took."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlmodel import col

from core.conversations import Ending
from core.reports.verdict_counts import in_prefix
from core.statistics import percentile
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.tasks import Task

#: An error cuts a conversation short, which must not make the agent look quick.
_RAN_THEIR_COURSE = (Ending.DONE, Ending.MAX_TURNS)


@dataclass(frozen=True)
class TurnsTaken:
    """The agent's answers in each of the conversations that no error cut short."""

    conversations: int
    mean: float
    median: float
    most: int


@dataclass(frozen=True)
class Course:
    endings: dict[Ending, int]
    turns: TurnsTaken | None


def courses(task: Task) -> list[Course]:
    """Return how each variant's conversations went."""
    keys = (col(VerdictRow.variant), col(VerdictRow.ended), col(VerdictRow.turns))
    rows = select(*keys, func.count()).where(
        col(VerdictRow.task_id) == task.id, *in_prefix(task), col(VerdictRow.ended).is_not(None)
    )
    endings = [dict.fromkeys(Ending, 0) for _variant in task.plan.variants]
    lengths: list[Counter[int]] = [Counter() for _variant in task.plan.variants]
    with reading() as session:
        for variant, ended, turns, number in session.execute(rows.group_by(*keys)):
            endings[variant][Ending(ended)] += number
            if ended in _RAN_THEIR_COURSE:
                lengths[variant][turns] += number
    return [Course(ended, _taken(sorted(turns.elements()))) for ended, turns in zip(endings, lengths, strict=True)]


def _taken(ascending: list[int]) -> TurnsTaken | None:
    if not ascending:
        return None
    return TurnsTaken(len(ascending), sum(ascending) / len(ascending), percentile(ascending, 0.5), ascending[-1])
