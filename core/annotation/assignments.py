"""Splitting results among people."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import case
from sqlmodel import col, delete, func, insert, select

from core.access import requires
from core.annotation import edits, labels, loader
from core.annotation.conditions import among, is_said
from core.batches import batches
from core.caller import Role
from core.errors import AssayError
from core.store import names
from core.store.database import reading, writing
from core.store.tables.annotations import AnnotationRow, AssignmentRow
from core.store.tables.results import VerdictRow
from core.tasks import TASKS, task_of
from core.translations import msg


@dataclass(frozen=True)
class Share:
    person: str
    #: In the task's unit: results, or runs of conversations.
    results: int
    #: Those that this person has annotated.
    done: int


@requires(Role.ANNOTATOR)
def assign(task_id: int, result_ids: Sequence[int], people: Sequence[str]) -> None:
    """Assign the results evenly to people, a whole conversation at a time, replacing their earlier assignment."""
    given = [edits.person_named(name) for name in labels.split(",".join(people))]
    if not given:
        raise AssayError("name_required", msg("Name at least one person."))
    with writing() as session:
        plan = task_of(TASKS.get(session, task_id, lock=True)).plan
        runs = loader.runs(session, task_id, result_ids) if plan.by_conversation else [[each] for each in result_ids]
        by_last = {run[-1]: run for run in runs}
        conversations = defaultdict(list)
        ours = select(VerdictRow.conversation, VerdictRow.result_id).where(VerdictRow.task_id == task_id)
        for conversation, result_id in session.exec(ours.where(among(VerdictRow.result_id, by_last))):
            conversations[conversation].append(result_id)
        shares: dict[str, list[int]] = {names.register(session, name): [] for name in given}
        # The longest first, so that the short ones even the shares out.
        for number in sorted(conversations, key=lambda number: (-len(conversations[number]), number)):
            min(shares.values(), key=len).extend(conversations[number])
        for person, share in shares.items():
            for ids in batches([each for last in share for each in by_last[last]], loader.BATCH):
                session.exec(delete(AssignmentRow).where(col(AssignmentRow.result_id).in_(ids)))
                rows = [{"result_id": result_id, "task_id": task_id, "person": person} for result_id in ids]
                session.connection().execute(insert(AssignmentRow), rows)


@requires(Role.ANNOTATOR)
def unassign(task_id: int, person: str) -> None:
    """Remove a person's assignments. Their annotations stay."""
    with writing() as session:
        theirs = (col(AssignmentRow.task_id) == task_id, col(AssignmentRow.person) == names.spelling(session, person))
        session.exec(delete(AssignmentRow).where(*theirs))


def shares(task_id: int) -> list[Share]:
    said = select(AnnotationRow.id).where(
        AnnotationRow.result_id == AssignmentRow.result_id,
        AnnotationRow.created_by == AssignmentRow.person,
        col(AnnotationRow.superseded_at).is_(None),
        is_said(),
    )
    with reading() as session:
        by_conversation = loader.plan_of(session, task_id).by_conversation
        unit = (
            (VerdictRow.conversation, VerdictRow.variant, VerdictRow.repeat)
            if by_conversation
            else (VerdictRow.result_id,)
        )
        units = (
            select(AssignmentRow.person, func.max(case((said.exists(), 1))).label("done"))
            .where(AssignmentRow.task_id == task_id, VerdictRow.result_id == AssignmentRow.result_id)
            .group_by(col(AssignmentRow.person), *map(col, unit))
            .subquery()
            .c
        )
        rows = select(units.person, func.count(), func.count(units.done)).group_by(units.person)
        return [Share(*row) for row in session.exec(rows.order_by(units.person))]
