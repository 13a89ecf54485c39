"""Changing annotations. Each person has their own, and a change adds to its history."""

from collections.abc import Callable, Collection, Mapping, Sequence

from sqlmodel import Session, col, insert, select, update

from core import caller, limits, tasks
from core.access import requires
from core.annotation import labels, loader, turn_labels
from core.annotation.shapes import WHOLE, Label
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

#: Gives a person's new label of a result from its id and their old label.
Revision = Callable[[int, Label], Label]


@requires(Role.ANNOTATOR)
def annotate(
    task_id: int,
    result_ids: Sequence[int],
    changes: Mapping[str, str | None],
    add_tags: str = "",
    *,
    whole: bool = False,
) -> int:
    """Set fields of the caller's annotation of all these results or none, and say how many changed.

    `changes` are by field (see `field_names`), as typed. A blank clears its field. With `whole`, each result stands
    for its run of a conversation: the verdict is given to that, and the other fields go to its last turn.
    """

    def change(result_id: int, label: Label) -> Label:
        label = labels.changed(plan, label, changes)
        return labels.changed(plan, label, {"tags": ",".join((*label.tags, add_tags))}) if add_tags else label

    person = me()
    with writing() as session:
        plan = _plan(session, task_id, whole)
        judged = result_ids if "verdict" in changes else ()
        return revise(session, task_id, plan, person, result_ids, change, judged, whole=whole)


@requires(Role.ANNOTATOR)
def withdraw(task_id: int, result_ids: Sequence[int], *, whole: bool = False) -> int:
    """Take back all that the caller said of these results, or with `whole` of their runs. The history keeps it."""
    person = me()
    with writing() as session:
        plan = _plan(session, task_id, whole)
        return revise(session, task_id, plan, person, result_ids, None, result_ids, whole=whole)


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
    if names.is_registered(name):
        return name
    with writing() as session:
        return names.register(session, name)


def lock(session: Session, task_id: int, result_ids: Sequence[int]) -> list[int]:
    """Lock one batch of results, so that changes take turns, and return those that are current in this task."""
    wanted = col(VerdictRow.result_id).in_([each for each in result_ids if 0 < each <= LARGEST_ID])
    rows = select(VerdictRow.result_id, VerdictRow.task_id).where(wanted).order_by(col(VerdictRow.result_id))
    return [result_id for result_id, owner in session.exec(rows.with_for_update()) if owner == task_id]


def gone() -> NotFound:
    return NotFound("result_not_found", msg("This result is no longer in the task. A retry may have replaced it."))


def store(session: Session, task_id: int, plan: Plan, said: Mapping[tuple[int, str], tuple[Label, str | None]]) -> None:
    """Make each (label, source) the standing one for its (result, person). The results are one batch, and locked."""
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
        for (result_id, person), (label, source) in said.items()
    ]
    session.connection().execute(insert(AnnotationRow), rows)
    tasks.apply_annotations(session, plan, list({result_id for result_id, _ in said}))


def revise(
    session: Session,
    task_id: int,
    plan: Plan,
    person: str,
    result_ids: Sequence[int],
    change: Revision | None,
    judged: Collection[int],
    *,
    whole: bool = False,
    source: str | None = None,
) -> int:
    """Change or, with no `change`, withdraw a person's labels. Say how many results, or with `whole` runs, changed.

    `judged` are the results whose verdict the change sets or clears.
    """
    asked, judged, changed = set(result_ids), set(judged), 0
    scripted = plan.by_conversation and not plan.user
    runs = loader.runs(session, task_id, result_ids) if scripted else [[each] for each in sorted(asked)]
    if asked.difference(*runs):
        raise gone()
    for some in batches(runs, max(loader.BATCH // max(map(len, runs), default=1), 1)):
        ids = [result_id for run in some for result_id in run]
        if len(lock(session, task_id, ids)) < len(ids):
            raise gone()
        standing = loader.annotations(session, ids)
        said: dict[tuple[int, str], tuple[Label, str | None]] = {}
        for run in some:
            old = {each: turn_labels.own(standing[each], person) for each in run}
            if change is None:
                blank = {each: Label() for each in run if whole or each in asked}
                new = turn_labels.of_turns(old, blank, blank.keys())
            elif whole:
                new = turn_labels.of_whole(old, change(run[-1], old[run[-1]].label), not judged.isdisjoint(run))
            else:
                typed = {each: change(each, old[each].label) for each in run if each in asked}
                new = turn_labels.of_turns(old, typed, judged)
            differing = {each: own for each, own in new.items() if own != old[each]}
            said |= {(each, person): (own.label, WHOLE if own.whole else source) for each, own in differing.items()}
            changed += bool(differing) if whole else len(differing.keys() & asked)
        store(session, task_id, plan, said)
    return changed


def _plan(session: Session, task_id: int, whole: bool) -> Plan:
    plan = loader.plan_of(session, task_id)
    if whole and not plan.by_conversation:
        by_turn = msg("This task counts turns, not conversations. Annotate each turn's result.")
        raise AssayError("unit_is_turn", by_turn)
    return plan
