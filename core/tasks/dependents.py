"""Finds what would stop working if a set, agent, evaluator, model, channel or task were deleted."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlmodel import select

from core import agents, evaluators
from core.store.database import reading
from core.store.tables.agents import AgentVersionRow
from core.store.tables.evaluators import EvaluatorVersionRow
from core.store.tables.sets import SetVersionRow
from core.store.tables.tasks import TaskRow
from core.store.tables.watch import ScheduleRow
from core.tasks.draft import TaskDraft
from core.tasks.stored import TASKS

Kind = Literal["set", "agent", "evaluator", "model", "channel", "task"]
#: A kind, and the id of a version of that kind, or of a model, channel or task.
_Use = tuple[str, int | None]

_VERSIONS: dict[str, Any] = {"set": SetVersionRow, "agent": AgentVersionRow, "evaluator": EvaluatorVersionRow}


@dataclass(frozen=True)
class Dependents:
    """The dependents' names. A judge or agent counts by its latest version, a draft task by the versions it names."""

    judges: list[str]
    agents: list[str]
    drafts: list[str]
    schedules: list[str] = field(default_factory=list)


def dependents(kind: Kind, *item_ids: int) -> Dependents:
    """Find what a deletion would break. Started tasks are left out: while one is unfinished, deleting is refused."""
    is_model = kind == "model"
    lost: set[_Use] = {(kind, item_id) for item_id in item_ids if kind not in _VERSIONS}
    with reading() as session:
        for owner in ("agent", "evaluator") if is_model else {kind} & _VERSIONS.keys():
            table = _VERSIONS[owner]
            column = table.spec["model_id"].as_integer() if is_model else getattr(table, f"{owner}_id")
            lost |= {(owner, version_id) for version_id in session.exec(select(table.id).where(column.in_(item_ids)))}
        rows = session.exec(TASKS.live().where(TaskRow.status == "draft"))
        drafts = {row.name: TaskDraft.model_validate(row.draft) for row in rows}
        scheduled = {row.name: TaskDraft.model_validate(row.draft) for row in session.exec(select(ScheduleRow))}
    return Dependents(
        sorted(one.name for one in evaluators.listed() if ("evaluator", one.id) in lost) if is_model else [],
        sorted(one.name for one in agents.listed() if ("agent", one.id) in lost) if is_model else [],
        *(
            sorted(name for name, draft in each.items() if not lost.isdisjoint(_uses(draft)))
            for each in (drafts, scheduled)
        ),
    )


def _uses(draft: TaskDraft) -> list[_Use]:
    specs = [each.spec for each in (*draft.evaluators, draft.pairwise) if each]
    return [
        *(("set", version_id) for version_id in draft.set_version_ids),
        *(("agent", variant.agent_version_id) for variant in draft.variants),
        *(("task", variant.task_id) for variant in draft.variants),
        *(("evaluator", evaluator.version_id) for evaluator in draft.evaluators),
        *(("model", spec.stored_model_id) for spec in specs if spec),
        ("model", draft.user.model_id if draft.user else None),
        *(("channel", each.channel_id) for each in draft.notify),
    ]
