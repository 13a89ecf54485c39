"""The gates that a task was given, and the earlier runs of its name. `core.reports` checks them."""

import re

from sqlmodel import col, select

from core.access import requires
from core.caller import Role
from core.errors import AssayError, within
from core.store.database import reading, writing
from core.store.tables.tasks import TaskRow
from core.tasks import stored
from core.tasks.draft import TaskGates
from core.tasks.plan import PlannedGates
from core.tasks.stored import TASKS, Task
from core.translations import msg


def check_baseline(other: Task) -> None:
    """Refuse an unfinished baseline: the cases that it never reached would be left out, and could regress unseen."""
    if other.plan and other.status != "completed":
        unfinished = msg("“{name}” has not finished, so it can't be the baseline.", name=other.name)
        raise AssayError("baseline_unfinished", unfinished)
    if other.stopped_early:
        stopped = msg("“{name}” stopped early, so it can't be the baseline. Run the rest of it first.", name=other.name)
        raise AssayError("baseline_unfinished", stopped)


def run_whole(task: TaskRow) -> None:
    """Keep a task from stopping early. Its figures still allow for the looks so far."""
    if task.plan and task.plan.get("early_stop"):
        task.plan = task.plan | {"early_stop": task.plan["early_stop"] | {"may_stop": False}}


def plan_gates(gates: TaskGates | None) -> PlannedGates:
    if gates is None:
        return PlannedGates()
    with within(msg("Gates")):
        baseline = stored.named(gates.baseline) if gates.baseline else None
        if baseline:
            check_baseline(baseline)
        return PlannedGates(**gates.model_dump(), baseline_id=baseline and baseline.id).checked()


@requires(Role.EDITOR)
def keep_flags(task_id: int, flags: PlannedGates) -> None:
    """Keep the gates of the command that runs a task, so that people see them and a failed run is no baseline."""
    if flags:
        kept = stored.get(task_id).plan.flags.overlaid(flags).model_dump(mode="json")
        with writing() as session:
            task = TASKS.get(session, task_id, lock=True)
            task.plan = (task.plan or {}) | {"flags": kept}
            run_whole(task)


def keep_previous(task_id: int, previous_id: int) -> None:
    """Note which run a task is held against, unless that is noted already.

    It needs no role: whoever first reads the task's gates finds that run, a viewer too, and chooses nothing.
    """
    with writing() as session:
        task = TASKS.get(session, task_id, lock=True)
        if task.plan and task.plan.get("previous_id") is None:
            task.plan = task.plan | {"previous_id": previous_id}


def series_name(task: Task) -> str:
    """Return a task's name without the number that it got as a later run or a copy."""
    stem, _, number = task.name.rpartition(" ")
    repeated = task.draft.previous_task_id or task.draft.copied_from
    return task.plan.asked_name or (stem if stem and number.isdecimal() and repeated else task.name)


def earlier_runs(task: Task) -> list[int]:
    """List the ids of the completed tasks of its name, numbered or not, that began before it. The latest is first.

    One that stopped early is left out.
    """
    series = series_name(task)
    rows = select(TaskRow.id, TaskRow.name, col(TaskRow.plan)["asked_name"].as_string()).where(
        TaskRow.status == "completed", col(TaskRow.deleted_at).is_(None), TaskRow.id != task.id, TaskRow.cases_left == 0
    )
    if task.started_at:
        rows = rows.where(col(TaskRow.started_at) < task.started_at)
    numbered = re.compile(rf"{re.escape(series)}( \d+)?")
    with reading() as session:
        found = session.exec(rows.order_by(col(TaskRow.started_at).desc(), col(TaskRow.id).desc()))
        return [task_id for task_id, name, asked in found if asked == series or numbered.fullmatch(name)]
