"""Warns of an agent that may meet, in one run of a case, what it changed in another."""

from collections.abc import Collection

from sqlmodel import col, select

from core.agents import Connection
from core.store.database import reading
from core.store.tables.results import ResultRow
from core.tasks.plan import Plan, PlanWarning
from core.translations import Message, msg

#: Whether an agent calls tools is read from so many of its results.
RESULTS_READ = 200


def state_warning(plan: Plan, seen_calling: Collection[int] = ()) -> Message | None:
    """Warn if repeats or variants meet an agent that calls tools, and that no hook resets.

    `seen_calling` are the variants whose answers have shown a tool call.
    """
    checked = any({"tool_calls", "state"} & set(each.spec.variables) for each in plan.scoring.values())
    names = [
        plan.variants[index].name
        for index, connection in _unisolated(plan).items()
        if index in seen_calling or _has_tools(connection) or (checked and "tool_calls" in connection.reports)
    ]
    if not names:
        return None
    return msg(
        "“{names}” calls tools and has no setup hook. If the tools change anything, a later repeat or variant meets "
        "what an earlier one left, and the figures are wrong. Give the agent a setup hook that makes fresh state.",
        names="” / “".join(names),
    )


def task_warnings(task_id: int, plan: Plan) -> list[PlanWarning]:
    """Return a started task's warnings: its plan's, after the one of shared state, for which its results are read."""
    current = select(ResultRow.detail["tool_calls"]).where(
        ResultRow.task_id == task_id, col(ResultRow.superseded_at).is_(None)
    )
    with reading() as session:
        calling = [
            index
            for index in _unisolated(plan)
            if any(session.exec(current.where(ResultRow.variant == index).limit(RESULTS_READ)).all())
        ]
    shared = state_warning(plan, calling)
    return [*([PlanWarning(code="shared_state", message=shared)] if shared else []), *plan.warnings]


def _unisolated(plan: Plan) -> dict[int, Connection]:
    if plan.repeats == 1 and len(plan.connections) < 2:
        return {}
    return {index: each for index, each in plan.connections.items() if not (each.setup or each.teardown)}


def _has_tools(connection: Connection) -> bool:
    """Say whether its settings show tools. A preset can report calls whether or not the agent has any."""
    own_path = connection.preset == "http" and "tool_calls" in connection.reports
    return own_path or bool(connection.profile.tools or connection.parameters.get("tools"))
