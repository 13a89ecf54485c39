"""The draft that a schedule starts next."""

from core import agents, evaluators, sets
from core.errors import within
from core.store.tables.watch import ScheduleRow
from core.tasks import EvaluatorDraft, TaskDraft, VariantDraft


def next_draft(schedule: ScheduleRow, previous_id: int | None = None) -> TaskDraft:
    """Return its draft on the latest version of its sets and, if it follows them, of its agents and evaluators."""
    draft = TaskDraft.model_validate(schedule.draft)
    changes: dict[str, object] = {
        "name": schedule.name,
        "set_version_ids": tuple(sets.versions(sets.version(each).set_id)[0].id for each in draft.set_version_ids),
        "previous_task_id": previous_id,
        # Each run is the next one's baseline.
        "stop_when_clear": False,
    }
    if schedule.latest_versions:
        changes |= {
            "variants": tuple(map(_variant, draft.variants)),
            "evaluators": tuple(map(_evaluator, draft.evaluators)),
        }
    return draft.model_copy(update=changes)


def _variant(draft: VariantDraft) -> VariantDraft:
    if draft.agent_version_id is None:
        return draft
    with within(draft.name):
        latest = agents.latest(agents.version(draft.agent_version_id).agent_id)
    return draft.model_copy(update={"agent_version_id": latest.id})


def _evaluator(draft: EvaluatorDraft) -> EvaluatorDraft:
    if draft.version_id is None:
        return draft
    stored = evaluators.version(draft.version_id)
    with within(stored.name):
        return draft.model_copy(update={"version_id": evaluators.versions(stored.evaluator_id)[0].id})
