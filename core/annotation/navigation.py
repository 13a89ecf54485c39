"""Going through results one at a time: where one stands, what comes next, and how much is done."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, case, func, select
from sqlmodel import col

from core.annotation import loader
from core.annotation.conditions import Scope, in_its_run, joins_turns, matching, said_by
from core.annotation.filters import ResultFilter
from core.annotation.results import ORDER, scope_of
from core.store import names
from core.store.database import reading
from core.store.tables.results import VerdictRow


@dataclass(frozen=True)
class Step:
    result_id: int
    #: From 1, in the set's order.
    number: int
    total: int
    done: int
    back: int | None
    next: int | None
    #: The next one that is not done, going round to the start.
    next_open: int | None


def step(
    task_id: int, wanted: ResultFilter, result_id: int | None, *, by_me: bool = False, keep: Collection[int] = ()
) -> Step | None:
    """Go to this result if it matches, else the first not annotated (`by_me`: by the caller). None if none match."""
    with reading() as session:
        done = said_by(names.mine(session)) if by_me else col(VerdictRow.annotated).is_(True)
        scope = scope_of(session, task_id)
        if joins_turns(scope.plan, wanted):
            return _by_conversation(scope, matching(scope, wanted, keep), done, result_id)
        return step_among(scope, matching(scope, wanted, keep), done, result_id)


def _by_conversation(
    scope: Scope, chosen: ColumnElement[bool], done: ColumnElement[bool], result_id: int | None
) -> Step | None:
    """Step from run to run. One that is annotated turn by turn opens at its first, and is done when all are."""

    def turns(one: int | None) -> list[int]:
        return next(iter(loader.runs(scope.session, scope.task_id, [one] if one else [])), [])

    def first(one: int | None) -> int | None:
        return next(iter(turns(one)), None)

    whole, asked = scope.plan.by_conversation, turns(result_id)
    finished = in_its_run(scope, done) if whole else ~in_its_run(scope, ~done)
    found = step_among(scope, chosen, finished, max(asked, default=None))
    if found is None or whole:
        return found
    here = result_id if found.result_id in asked else first(found.result_id)
    near = {name: first(getattr(found, name)) for name in ("back", "next", "next_open")}
    return replace(found, result_id=here or found.result_id, **near)  # type: ignore[arg-type]


def step_among(
    scope: Scope, chosen: ColumnElement[bool], done: ColumnElement[bool], result_id: int | None
) -> Step | None:
    def first(*conditions: ColumnElement[bool], backwards: bool = False) -> tuple[int, int] | None:
        found = select(col(VerdictRow.result_id), rank).where(chosen, *conditions)
        order = [column.desc() for column in ORDER] if backwards else ORDER
        row = connection.execute(found.order_by(*order).limit(1)).first()
        return (row[0], row[1]) if row else None

    connection, place = scope.session.connection(), col(VerdictRow.place)
    per_place = len(scope.plan.variants) * scope.plan.repeats
    rank = place * per_place + col(VerdictRow.variant) * scope.plan.repeats + col(VerdictRow.repeat) - 1
    here = (result_id and first(col(VerdictRow.result_id) == result_id)) or first(~done) or first()
    if not here:
        return None
    at = here[1]
    counts = select(func.count(case((rank <= at, 1))), func.count(), func.count(case((done, 1))))
    number, total, finished = connection.execute(counts.select_from(VerdictRow).where(chosen)).one()
    # The bound on the place lets the index start there.
    later, earlier = (place >= at // per_place) & (rank > at), (place <= at // per_place) & (rank < at)
    near = (first(earlier, backwards=True), first(later), first(later, ~done) or first(earlier, ~done))
    return Step(here[0], number, total, finished, *(each[0] if each else None for each in near))
