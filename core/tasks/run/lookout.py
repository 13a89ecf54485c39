"""Hands a shard its conversations a few at a time, and ends the task once each comparison is decided.

All that was handed out is finished, so a task that stops has an unbroken beginning of its random order, and no more.
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sqlmodel import Session, col, delete, func, select

from core import jobs
from core.store import database
from core.store.tables.results import ResultRow, TurnRow
from core.store.tables.tasks import TaskCaseRow, TaskRow
from core.tasks import pairs
from core.tasks.plan import Plan
from core.tasks.run.work import CONVERSATIONS_A_READ

T = TypeVar("T")

LOOK_SECONDS = 0.05


class Lookout:
    def __init__(
        self, job: jobs.Running, task: TaskRow, plan: Plan, is_idle: Callable[[], bool], stop: asyncio.Event
    ) -> None:
        self._job, self._task_id, self._plan, self._is_idle, self._stop = job, task.id, plan, is_idle, stop
        #: Conversations: those handed out, those that may be, and all that the task is to have.
        self._given, self._allowed, self._end = 0, 0, task.conversations
        #: How far it runs ahead of the finished ones: enough to keep both stages busy.
        self._lead = max(10, plan.concurrency * 3 // 2, 2 * (plan.most_in_a_cluster(True) or 0) // plan.repeats)

    async def next_share(self) -> range | None:
        if not self._given:
            # What an earlier attempt began is finished too.
            self._allowed = await self._off_loop(self._begun)
        while self._allowed <= self._given < self._end and not self._stop.is_set():
            await self._look()
        share = range(self._given, min(self._allowed, self._end, self._given + CONVERSATIONS_A_READ))
        self._given += len(share)
        return share or None

    async def _look(self) -> None:
        was_idle, began = self._is_idle(), time.monotonic()
        finished, is_decided = await self._off_loop(self._standing)
        if is_decided:
            self._allowed = self._end = await self._off_loop(self._cut)
            return
        # An idle shard waits for a failure that is held back until a later call succeeds.
        self._allowed = (self._given if was_idle else finished) + self._lead + finished // 8
        if self._allowed <= self._given:
            await asyncio.sleep(min(LOOK_SECONDS + 5 * (time.monotonic() - began), 2))

    def _standing(self) -> tuple[int, bool]:
        with database.reading() as session:
            finished = pairs.finished_prefix(session, self._task_id, self._plan)
            return finished.conversations, pairs.are_decided(session, self._task_id, self._plan, finished.clusters)

    def _begun(self) -> int:
        last = select(func.max(TaskCaseRow.conversation)).where(TaskCaseRow.task_id == self._task_id)
        places = (select(table.place).where(table.task_id == self._task_id) for table in (ResultRow, TurnRow))
        with database.reading() as session:
            found = [session.exec(last.where(col(TaskCaseRow.place).in_(each))).one() for each in places]
        return max((each + 1 for each in found if each is not None), default=0)

    def _cut(self) -> int:
        """Take from the task what wasn't handed out, but for further trials of what was. Count its conversations."""
        with database.writing() as session:
            task = session.get(TaskRow, self._task_id, with_for_update={"key_share": True})
            self._job.hold(session)
            if task is None:
                raise jobs.Interrupted
            if task.plan and task.plan["early_stop"]["may_stop"]:
                self._keep_first(session, task)
            return task.conversations

    def _keep_first(self, session: Session, task: TaskRow) -> None:
        its = col(TaskCaseRow.task_id) == task.id
        last = session.exec(select(TaskCaseRow.cluster).where(its, TaskCaseRow.conversation == self._given - 1)).first()
        left = session.exec(delete(TaskCaseRow).where(its, col(TaskCaseRow.cluster) > last)).rowcount
        task.cases, task.cases_left, task.clusters = task.cases - left, task.cases_left + left, (last or 0) + 1
        task.conversations = session.exec(select(func.max(TaskCaseRow.conversation)).where(its)).one() + 1

    async def _off_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(partial(database.patiently, work, self._job.stop))
