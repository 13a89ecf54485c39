"""Labels from earlier tasks, for results whose case, history and output are the same."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from sqlmodel import col, select

from core import attachments
from core.access import requires
from core.annotation import edits, loader, shared_cases
from core.annotation.conditions import Scope
from core.annotation.results import scope_of
from core.annotation.shapes import WHOLE, Annotation, Label, ResultView
from core.answers import ToolCall
from core.batches import batches
from core.caller import Role
from core.store.database import reading, writing
from core.store.tables.annotations import AnnotationRow
from core.store.tables.results import VerdictRow
from core.store.tables.tasks import TaskRow
from core.tasks import TASKS, Plan
from core.text import json_text


@dataclass(frozen=True)
class Offer:
    result_id: int
    place: int
    query: str
    task_name: str
    annotations: tuple[Annotation, ...]


@requires(Role.ANNOTATOR)
def offers(task_id: int) -> list[Offer]:
    """Offer labels for results that nobody has annotated here, each from the latest task that has a label for it."""
    labelled = select(AnnotationRow.id).where(AnnotationRow.task_id == TaskRow.id).exists()
    found: dict[int, Offer] = {}
    with reading() as session:
        here = scope_of(session, task_id)
        earlier = TASKS.live().where(col(TaskRow.id) < task_id, labelled).order_by(col(TaskRow.id).desc())
        for task in session.exec(earlier).all():
            if places := shared_cases.pair(task.id, task_id).places:
                found = _from(here, scope_of(session, task.id), task.name, dict(places)) | found
    return sorted(found.values(), key=lambda offer: (offer.place, offer.result_id))


@requires(Role.ANNOTATOR)
def accept_offers(task_id: int, result_ids: Collection[int] | None = None) -> int:
    """Copy the labels, each under the name of the person who gave it, and say how many results got some."""
    wanted = {each.result_id: each for each in offers(task_id) if result_ids is None or each.result_id in result_ids}
    taken = 0
    with writing() as session:
        plan = loader.plan_of(session, task_id)
        for ids in batches(sorted(wanted), loader.BATCH):
            current, said = edits.lock(session, task_id, ids), loader.annotations(session, ids)
            free = [result_id for result_id in current if not said[result_id]]
            copies = {
                (one, each.person): (each.label, WHOLE if each.source == WHOLE else "earlier_task")
                for one in free
                for each in wanted[one].annotations
            }
            edits.store(session, task_id, plan, copies)
            taken += len(free)
    return taken


def _from(here: Scope, there: Scope, name: str, places: dict[int, int]) -> dict[int, Offer]:
    session, found = here.session, {}
    whole = here.plan.by_conversation or there.plan.by_conversation
    annotated = select(VerdictRow.result_id, VerdictRow.place).where(
        VerdictRow.task_id == there.task_id, VerdictRow.annotated
    )
    shared = sorted((result_id, places[place]) for result_id, place in session.exec(annotated) if place in places)
    for batch in batches(shared, 100):
        theirs = loader.views(session, there.plan, [result_id for result_id, _ in batch])
        prints = zip(_fingerprints(there, theirs, whole), theirs, strict=True)
        labelled = {(places[each.place], fingerprint): each for fingerprint, each in prints}
        same_cases = select(VerdictRow.result_id).where(
            VerdictRow.task_id == here.task_id,
            col(VerdictRow.place).in_([place for _, place in batch]),
            ~col(VerdictRow.annotated),
            ~col(VerdictRow.agent_error),
            col(VerdictRow.fault).is_(None),
        )
        ours = [each for each in loader.views(session, here.plan, session.exec(same_cases).all()) if not each.revision]
        for result, fingerprint in zip(ours, _fingerprints(here, ours, whole), strict=True):
            if same := labelled.get((result.place, fingerprint)):
                fitting = (each for each in same.annotations if each.source != WHOLE or here.plan.by_conversation)
                fitted = (replace(each, label=_fitted(each.label, there.plan, here.plan)) for each in fitting)
                if said := tuple(each for each in fitted if each.label):
                    found[result.id] = Offer(result.id, result.place, result.query[:200], name, said)
    return found


def _fingerprints(scope: Scope, results: Sequence[ResultView], whole: bool) -> list[Hashable]:
    """Return what a person judged: the turns so far (`whole`: all turns), the reference, and the agent's inputs."""
    runs = loader.runs(scope.session, scope.task_id, [each.id for each in results])
    turns = {
        each.id: _as_it_went(each)
        for ids in batches([result_id for run in runs for result_id in run], loader.BATCH)
        for each in loader.views(scope.session, scope.plan, ids)
    }
    seen = {one: run if whole else run[: run.index(one) + 1] for run in runs for one in run}
    return [
        (
            each.reference,
            tuple(turns.get(result_id) for result_id in seen.get(each.id, ())),
            frozenset(each.columns.get(header) for header in scope.plan.variants[each.variant].inputs.values()),
        )
        for each in results
    ]


def _as_it_went(result: ResultView) -> Hashable:
    turns = [(turn.query, turn.output, _calls(turn.tool_calls)) for turn in result.transcript or ()]
    attached = attachments.contents(result.attachments)
    return result.query, attached, result.output, json_text([_calls(result.tool_calls), turns, result.state])


def _calls(calls: Sequence[ToolCall] | None) -> list[object]:
    return [(call.name, call.arguments) for call in calls or ()]


def _fitted(label: Label, there: Plan, here: Plan) -> Label:
    """Fit a label to this task. A corrected score carries over only to the very same evaluator."""
    scores = {
        index: score
        for old, score in label.scores.items()
        for index, each in here.scoring.items()
        if (each.name, each.spec) == (there.evaluators[old].name, there.evaluators[old].spec)
    }
    return replace(label, scores=scores)
