"""Checks on the parts of a draft, for a form that is filled in a step at a time."""

from typing import Literal

from core.store.database import reading
from core.tasks import functions, planner, selection, uses
from core.tasks.draft import TaskDraft
from core.tasks.findings import with_findings
from core.tasks.keys import Keyring
from core.tasks.lifecycle import keyring_for
from core.tasks.plan import Plan, headers_of
from core.tasks.stored import TASKS
from core.translations import Message

Part = Literal["basics", "sets", "variants", "evaluators"]


def check(draft: TaskDraft, task_id: int | None, part: Part) -> None:
    """Refuse what is wrong with this part, or with a part that it rests on."""
    planner.check_size(draft)
    if part == "basics":
        with reading() as session:
            TASKS.check_label(session, task_id, draft.name, draft.description)
        return
    planned = planner.plan_sets(draft)
    if part == "sets":
        selection.select_cases(planned, draft.filter, draft.sample, None, apart=draft.user is not None)
        return
    headers = headers_of(planned)
    variants = planner.plan_variants(draft, headers, keyring_for(draft, task_id))
    if draft.user:
        planner.plan_user(draft.user, headers, variants)
    if trials := planner.plan_trials(draft, headers):
        selection.select_cases(planned, draft.filter, draft.sample, trials, apart=draft.user is not None)
    if part == "evaluators":
        planner.plan_evaluators(draft.evaluators, headers, variants)


def check_repeatable(draft: TaskDraft, keyring: Keyring) -> None:
    """Refuse a draft that a server couldn't start now."""
    functions.check_startable(plan := planner.make_plan(draft, keyring))
    with reading() as session:
        uses.check_alive(session, plan)


def cell_warnings(plan: Plan) -> list[Message]:
    """Warn, before a task starts, of recorded cells that can't be read and outputs that are missing. It reads all."""
    return [each.message for each in with_findings(plan, selection.cases_of(plan)).warnings]


def headers(draft: TaskDraft) -> list[str]:
    return headers_of(planner.plan_sets(draft.model_copy(update={"filter": None})))


def column_values(draft: TaskDraft, header: str) -> list[tuple[str | None, int]]:
    return selection.column_values(planner.plan_sets(draft.model_copy(update={"filter": None})), header)
