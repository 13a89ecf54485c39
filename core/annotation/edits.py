"""Changing annotations. Each person has their own, and a change adds to its history."""

from collections.abc import Callable, Mapping, Sequence

from sqlmodel import Session, col, insert, select, update

from core import caller, limits, tasks
from core.access import requires
from core.annotation import labels, loader
from core.annotation.shapes import Label
from core.batches import batches
from core.caller import Role
from core.errors import AssayError, NotFound
from core.store import names
from core.store.catalogue import LARGEST_ID
from core.store.columns import now
from core.store.database import writing
from core.store.tables.annotations import AnnotationRow
from core.store.tables.results import VerdictRow
from core.tasks import Plan
from core.translations import msg


@requires(Role.ANNOTATOR)
def annotate(task_id: int, result_ids: Sequence[int], changes: Mapping[str, str | None], add_tags: str = "") -> int:
    """Set fields of the caller's annotation of all these results or none, and say how many changed.

    `changes` are by field (see `field_names`), as typed. A blank clears its field.
    """

    def change(plan: Plan, label: Label) -> Label:
        label = labels.changed(plan, label, changes)
        return labels.changed(plan, label, {"tags": ",".join((*label.tags, add_tags))}) if add_tags else label

    return _revise(task_id, result_ids, change)


@requires(Role.ANNOTATOR)
def withdraw(task_id: int, result_ids: Sequence[int]) -> int:
    """Take back all that the caller said of these results. The history keeps it."""
    return _revise(task_id, result_ids, lambda plan, label: Label())


def person_named(name: str) -> str:
    """Return the name as this workspace spells it."""
    name = names.known_as(name)
    if not name:
        raise AssayError("name_required", msg("Give your name first, so that your annotations are kept apart."))
    limits.check("max_name_characters", len(name), msg("Characters in a name"))
    return name


def me() -> str:
    """Register and return the caller's name, to store with what they say."""
    name = person_named(caller.current().name)
    with writing() as session:
        return names.register(session, name)


def lock(session: Session, task_id: int, result_ids: Sequence[int]) -> list[int]:
    """Lock one batch of results, so that changes take turns, and return those that are current in this task."""
    wanted = col(VerdictRow.result_id).in_([each for each in result_ids if 0 < each <= LARGEST_ID])
    rows = select(VerdictRow.result_id, VerdictRow.task_id).where(wanted).order_by(col(VerdictRow.result_id))
    return [result_id for result_id, owner in session.exec(rows.with_for_update()) if owner == task_id]


def gone() -> NotFound:
    return NotFound("result_not_found", msg("This result is no longer in the task. A retry may have replaced it."))


def store(
    session: Session, task_id: int, plan: Plan, said: Mapping[tuple[int, str], Label], source: str | None = None
) -> None:
    """Make each label the standing one for its (result, person). The results are one batch, and locked."""
    if not said:
        return
    for person in {person for _, person in said}:
        theirs = col(AnnotationRow.result_id).in_([result_id for result_id, who in said if who == person])
        current = (theirs, col(AnnotationRow.created_by) == person, col(AnnotationRow.superseded_at).is_(None))
        session.exec(update(AnnotationRow).where(*current).values(superseded_at=now()))
    rows = [
        {"task_id": task_id, "result_id": result_id, "created_by": person, "created_at": now(), "source": source}
        | {"verdict": label.verdict and label.verdict.value, "tags": list(label.tags), "note": label.note}
        | {"scores": {str(i): score for i, score in label.scores.items()}, "corrected_output": label.corrected_output}
        for (result_id, person), label in said.items()
    ]
    session.connection().execute(insert(AnnotationRow), rows)
    tasks.apply_annotations(session, plan, list({result_id for result_id, _ in said}))


def _revise(task_id: int, result_ids: Sequence[int], change: Callable[[Plan, Label], Label]) -> int:
    person, changed = me(), 0
    with writing() as session:
        plan = loader.plan_of(session, task_id)
        for ids in batches(sorted(set(result_ids)), loader.BATCH):
            if len(lock(session, task_id, ids)) < len(ids):
                raise gone()
            standing, said = loader.annotations(session, ids), {}
            for result_id in ids:
                old = next((each.label for each in standing[result_id] if each.person == person), Label())
                if (new := change(plan, old)) != old:
                    said[result_id, person] = new
            store(session, task_id, plan, said)
            changed += len(said)
    return changed
