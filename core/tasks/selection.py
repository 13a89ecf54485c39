"""Which cases a task runs. Filters and samples take whole conversations, since a later turn needs the earlier ones."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import null
from sqlmodel import Session, col, func, select

from core import limits
from core.conversations import Case
from core.conversations.stored import in_turn_order
from core.errors import AssayError
from core.sets.draft import in_version
from core.store.database import reading
from core.store.tables.sets import CaseRow
from core.tasks.draft import CaseFilter, Sample
from core.tasks.plan import Plan, PlannedSet
from core.translations import msg


def select_cases(
    planned: Sequence[PlannedSet], kept: CaseFilter | None, sample: Sample | None, *, apart: bool
) -> list[tuple[int, int]]:
    """Return (case row id, conversation) for each selected case, in the sets' order.

    With `apart`, as for scenarios, each case is a conversation of its own.
    """
    numbers: dict[object, int] = {}
    rows, matching = [], set()
    with reading() as session:
        for each in planned:
            found = select(CaseRow.id, CaseRow.session_id, _cell(each, kept.column) if kept else null())
            found = found.where(in_version(each.set_id, each.number)).order_by(col(CaseRow.position))
            for row_id, session_id, value in session.exec(found.execution_options(yield_per=5000)):
                alone = apart or session_id is None
                number = numbers.setdefault(row_id if alone else (each.set_id, session_id), len(numbers))
                rows.append((row_id, number))
                if kept is None or value in kept.values:
                    matching.add(number)
    chosen = sorted(matching)
    if sample and sample.conversations < len(chosen):
        chosen = sorted(random.Random(sample.seed).sample(chosen, sample.conversations))
    if not chosen:
        raise AssayError("no_cases", msg("No case matches the filter.") if rows else msg("The set has no cases."))
    renumbered = {old: new for new, old in enumerate(chosen)}
    selected = [(row_id, renumbered[number]) for row_id, number in rows if number in renumbered]
    limits.check("max_turns", max(Counter(number for _, number in selected).values()), msg("Turns in a conversation"))
    return selected


def column_values(planned: Sequence[PlannedSet], header: str, most: int = 500) -> list[tuple[str | None, int]]:
    """List the commonest values of a column, with how many cases have each."""
    counts: Counter[str | None] = Counter()
    with reading() as session:
        for each in planned:
            cells = select(_cell(each, header).label("value")).where(in_version(each.set_id, each.number)).subquery()
            grouped = select(cells.c.value, func.count()).group_by(cells.c.value).order_by(func.count().desc())
            counts.update(dict(session.exec(grouped.limit(most)).all()))
    return counts.most_common(most)


def read_some(session: Session, plan: Plan, selected: Sequence[tuple[int, int]], wanted: set[int]) -> list[list[Case]]:
    """Read a few conversations of a task that hasn't started."""
    places = {row_id: (place, number) for place, (row_id, number) in enumerate(selected) if number in wanted}
    rows = session.exec(select(CaseRow).where(col(CaseRow.id).in_(places)))
    return list(in_turn_order(((*places[row.id], row) for row in rows), plan.cells).values())


def _cell(planned: PlannedSet, header: str) -> Any:
    column = next((column for column in planned.columns if column.header == header), None)
    return col(CaseRow.cells)[column.id].as_string() if column else null()
