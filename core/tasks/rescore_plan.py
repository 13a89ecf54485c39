"""What scoring a task's outputs with other evaluators would change, and how many calls it would make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from core import evaluators
from core.access import requires
from core.caller import Role
from core.store.database import reading
from core.tasks import planner, stored
from core.tasks.criteria import with_criteria
from core.tasks.draft import EvaluatorDraft
from core.tasks.plan import Plan, PlannedEvaluator
from core.tasks.run import work
from core.tasks.run.calls import EarlierCalls, scope_of
from core.translations import _

#: Of a larger task, the calls are scaled up from this many conversations.
COUNTED_CONVERSATIONS = 2000
_PRICES = {"price_in", "price_out"}


@dataclass(frozen=True)
class Rescore:
    """What a re-scoring would do."""

    #: An unusable reply takes one more.
    judge_calls: int
    #: False if the calls were scaled up from a part of the task.
    exact: bool
    #: The evaluators whose scores would stop counting.
    removed: list[str]
    #: Those among them whose name goes on, with another version or other settings.
    replaced: list[str] = field(default_factory=list)


@requires(Role.EDITOR)
def preview_rescore(task_id: int, drafts: Sequence[EvaluatorDraft]) -> Rescore:
    task = stored.get(task_id)
    plan = revised_plan(task.plan, plan_evaluators(task.plan, drafts))
    removed = [each.name for index, each in task.plan.scorers.items() if index not in plan.scoring]
    replaced = [each.name for each in plan.scoring.values() if each.name in removed]
    judges = [
        (index, each.model.endpoint, evaluators.Scorer(each.spec, each.mapping, None))
        for index, each in plan.scoring.items()
        if each.model and (index not in task.plan.scoring or task.status != "completed")
    ]
    if not judges:
        return Rescore(0, True, removed, replaced)
    step = -(-task.conversations // COUNTED_CONVERSATIONS)
    results, counted = list(_answered(task.id, plan, work.shares(task.conversations, 0, step))), set[str]()
    replies = {question: its for result in results for question, its in (result.judge_replies or {}).items()}
    calls = sum(
        scorer.calls_needed(result.turn.subject, EarlierCalls(scope_of(endpoint), replies, counted))
        for result in results
        for index, endpoint, scorer in judges
        if index not in result.scores and index in plan.scoring_at(result.is_last)
    )
    scaled = round(calls * task.conversations / len(range(0, task.conversations, step)))
    return Rescore(scaled, step == 1, removed, replaced)


def plan_evaluators(plan: Plan, drafts: Sequence[EvaluatorDraft]) -> tuple[PlannedEvaluator, ...]:
    """Plan the evaluators for a re-scoring. An evaluator or model deleted since the task used it stays usable."""
    versions = [evaluators.version(draft.version_id) if draft.version_id else None for draft in drafts]
    names = [draft.name or (version.name if version else "") for draft, version in zip(drafts, versions, strict=True)]
    # Deleting frees a name, which another of them may have taken since.
    named = [
        draft.model_copy(update={"name": _("{name} (deleted)", name=name)})
        if version and version.deleted and names.count(name) > 1
        else draft
        for draft, version, name in zip(drafts, versions, names, strict=True)
    ]
    models = [each.model for each in plan.evaluators if each.model]
    return planner.plan_evaluators(named, plan.headers, plan.variants, models)


def revised_plan(plan: Plan, wanted: Sequence[PlannedEvaluator]) -> Plan:
    """Put these evaluators in the plan. One that scores like an earlier one takes its place, scores and corrections."""
    revised = [each.model_copy(update={"retired": True}) for each in plan.evaluators]
    wanted = [each for each in wanted if each.criterion is None]
    for each in wanted:
        free = {index: known for index, known in enumerate(revised) if known.retired and known.criterion is None}
        alike = [index for index, known in free.items() if _is_same(known, each, wanted)]
        if not alike:
            revised += with_criteria(each)
            continue
        index = max(alike, key=lambda index: (not plan.evaluators[index].retired, index))
        earlier = revised[index].model
        if earlier and each.model and earlier.endpoint.price_in is not None and earlier.endpoint.price_out is not None:
            # Its calls were made at the old prices.
            endpoint = each.model.endpoint.model_copy(update=earlier.endpoint.model_dump(include=_PRICES))
            each = each.model_copy(update={"model": each.model.model_copy(update={"endpoint": endpoint})})
        revised[index : index + 1 + len(each.spec.criterion_names)] = with_criteria(each)
    return plan.model_copy(update={"evaluators": tuple(revised)})


def _is_same(known: PlannedEvaluator, new: PlannedEvaluator, wanted: Sequence[PlannedEvaluator]) -> bool:
    """Return whether two evaluators score alike, names and prices aside. One still wanted keeps its own place."""

    def scoring(each: PlannedEvaluator) -> object:
        model = each.model and each.model.endpoint.model_dump(exclude={*_PRICES, "headers"})
        return each.evaluator_id, each.spec.essence(), each.mapping, model

    claimed = known.name != new.name and any(known.name == o.name and scoring(known) == scoring(o) for o in wanted)
    return scoring(known) == scoring(new) and not claimed


def _answered(task_id: int, plan: Plan, reads: Iterator[range]) -> Iterator[work.Result]:
    for numbers in reads:
        with reading() as session:
            conversations = work.read_conversations(session, task_id, plan, numbers)
        yield from (result for each in conversations for result in each.stored.values() if result.turn.answer)
