"""Cases that nothing has ever passed. Where every agent fails alike, the reference is often what is wrong."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import aliased
from sqlmodel import col, func

from core import tasks
from core.annotation.results import ResultFilter
from core.conversations import FLAGGED
from core.reports.verdict_counts import FAIL, PASS, Basis, count_if, verdict
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow

#: One variant's failure in one task says nothing about the reference.
FEWEST_TRIES = 2


@dataclass(frozen=True)
class Doubtful:
    query: str
    reference: str
    #: The tasks that it failed in, and their variants in all.
    tasks: int
    tries: int
    results: ResultFilter


def references_to_check(task_id: int, offset: int = 0, limit: int = 20) -> tuple[list[Doubtful], int]:
    """Return a page of this task's cases that never passed, the most tried first, and how many there are.

    Another task counts where it ran the case with the same query and reference, so a mended case starts afresh.
    People's corrections count. An agent error, an unscored result or a scenario whose simulated user was flagged is
    no evidence either way. A case played as a scenario says nothing of it as a plain query, nor the other way round.
    """
    place, given = col(VerdictRow.place), verdict(Basis.PEOPLE)
    fair = (~col(VerdictRow.agent_error), col(VerdictRow.user_check).is_distinct_from(FLAGGED))
    passes, failures = count_if(given == PASS), count_if(given == FAIL, *fair)
    played = col(VerdictRow.ended).is_not(None)
    failing = select(place).where(col(VerdictRow.task_id) == task_id).group_by(place).having(passes == 0, failures > 0)
    here, same, there = aliased(TaskCaseRow), aliased(CaseRow), aliased(TaskCaseRow)
    own = (col(here.place), col(here.conversation), col(here.case_row_id))
    tries = (
        select(*own, col(VerdictRow.task_id), passes.label("passes"), failures.label("failures"))
        .where(col(here.task_id) == task_id, col(here.place).in_(failing.correlate(None)))
        .where(col(CaseRow.id) == here.case_row_id)
        .where(*(getattr(same, name) == getattr(CaseRow, name) for name in ("set_id", "case_id", "query", "reference")))
        .where(col(there.case_row_id) == same.id, col(VerdictRow.task_id) == there.task_id, place == there.place)
        .where(played if tasks.get(task_id).plan.user else ~played)
        .group_by(*own, col(VerdictRow.task_id), col(VerdictRow.variant))
        .having(passes + failures > 0)
        .subquery()
    ).c
    keys = (tries.place, tries.conversation, tries.case_row_id)
    cases = (
        select(*keys, func.count(tries.task_id.distinct()).label("tasks"), func.count().label("tries"))
        .group_by(*keys)
        .having(func.sum(tries.passes) == 0, func.count() >= FEWEST_TRIES)
        .subquery()
    ).c
    texts = (col(CaseRow.query), col(CaseRow.reference), col(CaseRow.turn))
    page = select(*texts, cases.conversation, cases.tasks, cases.tries, func.count().over())
    page = page.where(col(CaseRow.id) == cases.case_row_id).order_by(cases.tries.desc(), cases.place)
    with reading() as session:
        rows = session.connection().execute(page.offset(offset).limit(limit)).all()
    found = [
        Doubtful(query, reference or "", in_tasks, tried, ResultFilter(conversation=conversation, turn=turn))
        for query, reference, turn, conversation, in_tasks, tried, _ in rows
    ]
    return found, rows[0][-1] if rows else 0
