"""People's choice of the better of two variants' outputs."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

from sqlalchemy import ColumnElement, and_, exists
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from core import caller
from core.access import requires
from core.annotation import edits, navigation
from core.annotation.case_view import Side, read_case, verdict_row
from core.annotation.conditions import matching
from core.annotation.filters import ResultFilter
from core.annotation.results import ResultView, scope_of
from core.caller import Role
from core.errors import AssayError
from core.store import names
from core.store.columns import now
from core.store.database import reading, writing
from core.store.tables.annotations import ChoiceRow
from core.store.tables.results import VerdictRow
from core.translations import msg

Better = Literal["a", "b", "tie"]


@dataclass(frozen=True)
class BlindPair:
    """Two variants' outputs for one case, in the order in which the caller sees them."""

    step: navigation.Step
    a: Side
    b: Side
    #: The caller's choice so far.
    better: Better | None


@dataclass(frozen=True)
class Chosen:
    """Counts of pairs by their majority's choice. Wins are the second variant's, and a split vote is a tie."""

    wins: int
    losses: int
    ties: int


@requires(Role.ANNOTATOR)
def choose(task_id: int, first_id: int, second_id: int, winner: str | None) -> None:
    """Store the caller's choice: first, second or tie, or None to withdraw it. `first_id` is the earlier variant's."""
    person = edits.me()
    with writing() as session:
        scope = scope_of(session, task_id)
        edits.lock(session, task_id, [first_id, second_id])
        first, second = verdict_row(scope, first_id), verdict_row(scope, second_id)
        paired = (first.place, first.repeat) == (second.place, second.repeat) and first.variant < second.variant
        if not paired or winner not in ("first", "second", "tie", None):
            raise AssayError("choice_invalid", msg("A choice is between two variants' outputs for one case."))
        old = _own(session, first_id, second_id, person)
        if (old and old.winner) == winner:
            return
        if old:
            old.superseded_at = now()
            session.flush()
        session.add(
            ChoiceRow(task_id=task_id, first_id=first_id, second_id=second_id, winner=winner, created_by=person)
        )


def my_choice(first_id: int, second_id: int) -> str | None:
    with reading() as session:
        row = _own(session, first_id, second_id, names.mine(session))
    return row.winner if row else None


def swapped(first_id: int, second_id: int) -> bool:
    """Return whether the caller sees the second output on the left: as good as random, but the same on each visit."""
    return bool(blake2b(f"{first_id} {second_id} {names.known_as(caller.current().name)}".encode()).digest()[0] & 1)


def blind_pair(task_id: int, wanted: ResultFilter, pair: tuple[int, int], result_id: int | None) -> BlindPair | None:
    """Read the pair at which `pair_step` arrives."""
    if (step := pair_step(task_id, wanted, pair, result_id)) is None:
        return None
    view = read_case(task_id, step.result_id)
    first, second = view.sides[pair[0]], view.own
    is_swapped, winner = swapped(first.result.id, second.result.id), my_choice(first.result.id, second.result.id)
    a, b = (second, first) if is_swapped else (first, second)
    return BlindPair(step, a, b, next((side for side, its in _winners(is_swapped).items() if its == winner), None))


def choose_better(task_id: int, a: ResultView, b: ResultView, better: Better | None) -> None:
    """Store a choice between two results as they were shown, or withdraw it."""
    first, second = sorted((a, b), key=lambda each: each.variant)
    choose(task_id, first.id, second.id, better and _winners(first is b)[better])


def _winners(is_swapped: bool) -> dict[Better, str]:
    return {"a": "second" if is_swapped else "first", "b": "first" if is_swapped else "second", "tie": "tie"}


def pair_step(
    task_id: int, wanted: ResultFilter, pair: tuple[int, int], result_id: int | None
) -> navigation.Step | None:
    """Step through the second variant's results that match, where both variants gave an output."""
    other = aliased(VerdictRow)
    same = (col(other.task_id) == task_id, col(other.place) == VerdictRow.place, col(other.repeat) == VerdictRow.repeat)
    rival = exists().where(*same, col(other.variant) == pair[0], *_answered(other))
    mine = exists().where(
        col(ChoiceRow.second_id) == VerdictRow.result_id,
        col(ChoiceRow.first_id) == other.result_id,
        col(other.variant) == pair[0],
        col(ChoiceRow.created_by) == names.known_as(caller.current().name),
        *_standing(),
    )
    with reading() as session:
        scope = scope_of(session, task_id)
        ours = matching(scope, wanted.but(variant=pair[1], unit=None))
        chosen = and_(ours, *_answered(VerdictRow), rival.correlate(VerdictRow))
        return navigation.step_among(scope, chosen, mine.correlate(VerdictRow), result_id)


def chosen(task_id: int) -> dict[tuple[int, int], Chosen]:
    """Count people's choices by (first variant, second variant), for the pairs of variants that they have compared."""
    first, second = aliased(VerdictRow), aliased(VerdictRow)
    rows = select(first.variant, second.variant, ChoiceRow.second_id, ChoiceRow.winner).where(
        ChoiceRow.task_id == task_id,
        first.result_id == ChoiceRow.first_id,
        second.result_id == ChoiceRow.second_id,
        *_standing(),
    )
    votes: dict[tuple[int, int, int], Counter[str | None]] = defaultdict(Counter)
    with reading() as session:
        for one, another, result_id, winner in session.exec(rows):
            votes[one, another, result_id][winner] += 1
    outcomes: dict[tuple[int, int], Counter[str | None]] = defaultdict(Counter)
    for (one, another, _), count in votes.items():
        (winner, most), *others = count.most_common(2)
        outcomes[one, another]["tie" if others and others[0][1] == most else winner] += 1
    return {pair: Chosen(count["second"], count["first"], count["tie"]) for pair, count in outcomes.items()}


def _answered(row: type[VerdictRow]) -> tuple[ColumnElement[bool], ...]:
    return ~col(row.agent_error), col(row.fault).is_(None)


def _standing() -> tuple[ColumnElement[bool], ...]:
    return col(ChoiceRow.superseded_at).is_(None), col(ChoiceRow.winner).is_not(None)


def _own(session: Session, first_id: int, second_id: int, person: str) -> ChoiceRow | None:
    pair = (ChoiceRow.first_id == first_id, ChoiceRow.second_id == second_id)
    current = (ChoiceRow.created_by == person, col(ChoiceRow.superseded_at).is_(None))
    return session.exec(select(ChoiceRow).where(*pair, *current)).first()
