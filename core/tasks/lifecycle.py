"""Saving, starting, pausing, resuming, cancelling and deleting tasks."""

import time
from collections.abc import Callable

from sqlmodel import Session

from core import attachments, jobs, sets
from core.access import requires
from core.caller import Role
from core.errors import AssayError
from core.store.catalogue import LARGEST_ID
from core.store.database import patiently, reading, shrink, writing
from core.store.tables.tasks import TaskRow
from core.tasks import functions, outbox, planner, reuse, scheduler, stored, uses
from core.tasks.draft import TaskDraft
from core.tasks.findings import with_findings
from core.tasks.gates import run_whole, series_name
from core.tasks.keys import Keyring
from core.tasks.plan import Plan, PlannedGates
from core.tasks.selection import cases_of, selected_by, store_cases
from core.tasks.stored import STATUS_NAMES, TASKS, Task
from core.translations import msg


@requires(Role.EDITOR)
def save(draft: TaskDraft, task_id: int | None = None) -> int:
    """Save a draft, new or stored. Only its name must be valid."""
    keyring = keyring_for(draft, task_id)
    with writing() as session:
        return _put(session, draft, task_id, keyring).id


@requires(Role.EDITOR)
def start(
    draft: TaskDraft,
    task_id: int | None = None,
    *,
    keyring: Keyring | None = None,
    rename: bool = False,
    number_from: int = 2,
    flags: PlannedGates | None = None,
    join: Callable[[Session, TaskRow], None] | None = None,
) -> int:
    """Freeze a draft, new or stored, and queue it. With `rename`, a name that is taken gets a number.

    `flags` are the gates of the command that runs it. `join` joins the transaction, and may undo it by raising.
    """
    keyring = keyring or keyring_for(draft, task_id)
    plan = planner.make_plan(draft, keyring, flags)
    functions.check_startable(plan)
    selected = cases_of(plan)
    plan = with_findings(plan, selected)
    with writing() as session:
        if rename and (free := TASKS.free_name(session, draft.name, number_from)) != draft.name.strip():
            plan = plan.model_copy(update={"asked_name": draft.name.strip()})
            draft = draft.model_copy(update={"name": free})
        task = _put(session, draft, task_id, keyring)
        if join:
            join(session, task)
        uses.record(session, task.id, plan, new=True)
        store_cases(session, task, selected)
        task.plan = plan.model_dump(mode="json")
        scheduler.enqueue(session, task)
    return task.id


@requires(Role.EDITOR)
def pause(task_id: int) -> None:
    """Pause a task. Calls in flight are finished and stored. Pausing a paused task does nothing."""
    with writing() as session:
        task = locked(session, task_id, "queued", "running", "paused")
        if task.status != "paused":
            scheduler.stop(session, task, "paused")
            outbox.post(session, task)


@requires(Role.EDITOR)
def resume(task_id: int) -> None:
    """Resume a paused or failed task, or run the rest of one that stopped early. Doing so twice does no harm."""
    if (found := stored.get(task_id)).stopped_early and found.status == "completed":
        _run_rest(found)
        return
    with writing() as session:
        task = locked(session, task_id, "paused", "failed", "queued", "running")
        if task.status != "running":
            go_on(session, task)


def _run_rest(found: Task) -> None:
    selected = selected_by(found.plan)
    with writing() as session:
        task = TASKS.get(session, found.id, lock=True)
        if task.cases_left and task.status == "completed":
            store_cases(session, task, selected)
            run_whole(task)
            go_on(session, task)


@requires(Role.EDITOR)
def revise(
    task_id: int,
    *,
    token_budget: int | None = None,
    reread_keys: bool = False,
    keys_of: tuple[TaskDraft, Keyring] | None = None,
) -> None:
    """Change the token budget or the keys, which are outside the plan. A budget of 0 lifts it.

    `reread_keys` is for the command line: keys that came from environment variables are read from them again.
    `keys_of` is the same task as it was read once more, whose keys replace the stored ones.
    """
    with writing() as session:
        task = TASKS.get(session, task_id, lock=True)
        if reread_keys:
            keyring = Keyring.unsealed(task.sealed_keys)
            keyring.reread_environment()
            task.sealed_keys = keyring.sealed()
        if keys_of:
            task.sealed_keys = keys_of[1].moved(keys_of[0], stored.task_of(task).draft).sealed()
        if token_budget is not None:
            task.token_budget = min(max(token_budget, 0), 2**62) or None
            task.draft = task.draft | {"token_budget": task.token_budget}


@requires(Role.EDITOR)
def cancel(task_id: int) -> None:
    """Cancel a task for good. What it has so far is kept."""
    with writing() as session:
        task = locked(session, task_id, "queued", "running", "paused", "failed")
        scheduler.stop(session, task, "cancelled")
        task.reason = None


@requires(Role.EDITOR)
def delete(task_id: int) -> None:
    """Delete a task with its results, scores and annotations."""
    with writing() as session:
        task = TASKS.get(session, task_id, lock=True)
        reuse.check_unused(session, task)
        remove(session, task)
    shrink()


def remove(session: Session, task: TaskRow) -> None:
    scheduler.stop(session, task, "cancelled")
    session.delete(task)
    session.flush()
    for catalogue in uses.CATALOGUES:
        catalogue.purge(session)
    attachments.purge(session)


@requires(Role.EDITOR)
def set_label(task_id: int, label: str) -> None:
    """Name the release that a task checked, or take the name away."""
    with writing() as session:
        task = TASKS.get(session, task_id, lock=True)
        planner.check_label(label.strip())
        task.draft = task.draft | {"label": label.strip()}


def copy_of(task_id: int) -> TaskDraft:
    """Return a draft with the same settings and a free name."""
    task = stored.get(task_id)
    changes = {"name": stored.free_name(task.name), "copied_from": task.id, "previous_task_id": None}
    return task.draft.model_copy(update=changes)


@requires(Role.EDITOR)
def run_again(task_id: int, label: str = "") -> int:
    """Start the same task on the latest version of its sets, with a report that compares with this run."""
    task = stored.get(task_id)
    latest = tuple(sets.versions(planned.set_id)[0].id for planned in task.plan.sets)
    changes = {
        "name": series_name(task),
        "label": label.strip(),
        "set_version_ids": latest,
        "previous_task_id": task.id,
    }
    return start(copy_of(task_id).model_copy(update=changes), rename=True)


def wait(task_id: int, on_progress: Callable[[Task], object] = lambda task: None) -> Task:
    """Wait until the task has stopped and its last answers are stored. A command takes over what nobody is running."""

    def look() -> Task | None:
        if jobs.serving() == "command":
            jobs.finish_here(scheduler.SHARD, task_id)
            scheduler.advance(only=task_id)
        with reading() as session:
            task = stored.task_of(TASKS.get(session, task_id))
            winding_down = jobs.active(session, (scheduler.SHARD,), task_id)
        if not task.live and not winding_down:
            return task
        on_progress(task)
        return None

    began = time.monotonic()
    while (stopped := patiently(look)) is None:
        time.sleep(min(0.2, 0.02 + (time.monotonic() - began) / 10))
    return stopped


def keyring_for(draft: TaskDraft, task_id: int | None = None) -> Keyring:
    """Return the keys of the draft's inline agents and models, from its own row or from the task that it copies."""
    ids = [known for known in (draft.copied_from, task_id) if known and 0 < known <= LARGEST_ID]
    with reading() as session:
        rows = [session.get(TaskRow, known) for known in ids]
    keyring = Keyring({k: v for row in rows if row for k, v in Keyring.unsealed(row.sealed_keys).entries.items()})
    # A connection that no task file brought is a new one, and those are the admins' to make.
    return keyring.kept_for(draft) if keyring.covers(draft) else requires(Role.ADMIN)(keyring.kept_for)(draft)


def locked(session: Session, task_id: int, *statuses: str) -> TaskRow:
    task = TASKS.get(session, task_id, lock=True)
    if task.status not in statuses:
        wrong = msg(
            "This can't be done to “{name}” now. Its status is: {status}.",
            name=task.name,
            status=STATUS_NAMES[task.status],
        )
        raise AssayError("wrong_status", wrong)
    return task


def go_on(session: Session, task: TaskRow) -> None:
    # More work on a completed task may cost nothing. If it does cost, the task pauses before its first call.
    if task.status != "completed" and task.token_budget and task.tokens_used >= task.token_budget:
        raise scheduler.budget_reached(task.token_budget)
    plan = Plan.model_validate(task.plan)
    uses.record(session, task.id, plan, new=False)
    uses.check_callable(session, task, plan)
    scheduler.enqueue(session, task)


def _put(session: Session, draft: TaskDraft, task_id: int | None, keyring: Keyring) -> TaskRow:
    planner.check_size(draft)
    task = TaskRow(name="", draft={}) if task_id is None else locked(session, task_id, "draft")
    task.draft, task.token_budget = draft.model_dump(mode="json"), draft.token_budget
    task.sealed_keys = keyring.sealed()
    TASKS.label(session, task, draft.name, draft.description)
    return task
