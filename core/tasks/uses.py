"""Records what a task uses, so that none of it is deleted while the task is unfinished, or lost after."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlmodel import Session

from core import agents, evaluators, hosts, llm, sets
from core.errors import NotFound
from core.store.catalogue import Catalogue, Use
from core.store.tables.tasks import TaskRow, TaskUseRow
from core.tasks import reuse
from core.tasks.functions import functions_of, not_hosted
from core.tasks.plan import Plan, PlannedEvaluator, PlannedPairwise, PlannedUser
from core.tasks.progress import unanswered, unjudged
from core.tasks.scheduler import compared
from core.tasks.variants import PlannedVariant
from core.translations import msg

CATALOGUES: tuple[Catalogue[Any], ...] = (sets.SETS, agents.AGENTS, evaluators.EVALUATORS, llm.MODELS)


def record(session: Session, task_id: int, plan: Plan, *, new: bool) -> None:
    """Record what a task uses. A new one may use nothing deleted; one going on has copies of sets and evaluators."""
    for catalogue, item_id, version, name in _used(plan):
        if catalogue.get(session, item_id, lock=True, deleted_too=True).deleted_at and new:
            raise _deleted(catalogue, name)
        session.merge(TaskUseRow(task_id=task_id, kind=catalogue.kind, item_id=item_id, version=version))


def check_alive(session: Session, plan: Plan) -> None:
    for catalogue, item_id, _version, name in _used(plan):
        if catalogue.get(session, item_id, deleted_too=True).deleted_at:
            raise _deleted(catalogue, name)


def check_callable(session: Session, task: TaskRow, plan: Plan) -> None:
    """Refuse to go on if the work that is left would call what has been deleted, or a function that isn't here."""
    variants = [plan.variants[index] for index in unanswered(session, task, plan)]
    pairwise = plan.pairwise if compared(session, task) < task.cases * plan.repeats * len(plan.pairs) else None
    judges = [plan.evaluators[index] for index in unjudged(session, task, plan)]
    if not all(map(hosts.is_hosted, functions_of(variants, judges))):
        raise not_hosted(task.name, plan, retry=task.status == "completed")
    reuse.check_present(session, variants)
    for catalogue, item_id, _version, name in _called(variants, [*judges, pairwise, plan.user if variants else None]):
        if catalogue.get(session, item_id, deleted_too=True).deleted_at:
            raise _deleted(catalogue, name)


def _deleted(catalogue: Catalogue[Any], name: str) -> NotFound:
    return NotFound("not_found", msg("The {noun} “{name}” has been deleted.", noun=catalogue.noun, name=name))


def _used(plan: Plan) -> Iterator[Use]:
    for planned in plan.sets:
        yield sets.SETS, planned.set_id, planned.number, planned.name
    for evaluator in plan.scoring.values():
        if evaluator.evaluator_id:
            yield evaluators.EVALUATORS, evaluator.evaluator_id, evaluator.number or 0, evaluator.name
    yield from _called(plan.variants, [*plan.scoring.values(), plan.pairwise, plan.user])


def _called(
    variants: Iterable[PlannedVariant], judges: Iterable[PlannedEvaluator | PlannedPairwise | PlannedUser | None]
) -> Iterator[Use]:
    for variant in variants:
        yield from variant.uses()
    for judge in judges:
        if isinstance(judge, PlannedEvaluator) and judge.spec.calls_out and judge.evaluator_id:
            yield evaluators.EVALUATORS, judge.evaluator_id, judge.number or 0, judge.name
        if judge and (model := judge.model) and model.model_id and model.model_id > 0:
            yield llm.MODELS, model.model_id, 0, model.name
