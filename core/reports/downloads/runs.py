"""The verdicts of whole conversations, for tasks whose rates count those."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select

from core import tasks
from core.annotation.results import ResultView
from core.store.database import reading
from core.tasks import Task
from core.verdicts import Verdict


class RunVerdict(NamedTuple):
    #: The id of the run's last result.
    last: int | None = None
    machine: Verdict | None = None
    corrected: Verdict | None = None


class RunVerdicts:
    def __init__(self, task: Task, conversations: Collection[int] | None = None) -> None:
        """Load the verdicts of all runs, or of those of these few conversations."""
        self._found: dict[tuple[int, int, int], RunVerdict] = {}
        if not task.plan.by_conversation:
            return
        run = tasks.units(task.id, task.plan)
        rows = select(run.conversation, run.variant, run.repeat, run.result_id, run.machine, run.people)
        rows = rows.where(run.task_id == task.id)
        if conversations is not None:
            rows = rows.where(run.conversation.in_(conversations))
        with reading() as session:
            for conversation, variant, repeat, last, machine, people in session.connection().execute(rows):
                verdicts = (given and Verdict(given) for given in (machine, people or machine))
                self._found[conversation, variant, repeat] = RunVerdict(last, *verdicts)

    def of(self, result: ResultView) -> RunVerdict:
        """Return the verdict of the result's run, which is empty where rates count results."""
        return self._found.get((result.conversation, result.variant, result.repeat), RunVerdict())
