"""One shard: a fixed share of a task's conversations and of its concurrency.

It does what has no stored row yet, so resume, retry, re-scoring and crash recovery are all "run it again".
"""

import asyncio
from functools import partial

from core import hosts, jobs, loop
from core.errors import AssayError
from core.store import database, reserve
from core.store.tables.tasks import TaskRow
from core.tasks import scheduler
from core.tasks.functions import not_hosted
from core.tasks.keys import Keyring
from core.tasks.plan import Plan
from core.tasks.run import work
from core.tasks.run.breakers import KEEPS_FAILING, Breakers
from core.tasks.run.clients import Clients
from core.tasks.run.lookout import Lookout
from core.tasks.run.shared_replies import SharedReplies
from core.tasks.run.stages import Stages
from core.tasks.run.writer import Writer

WATCH_SECONDS = 0.05


def run_shard(job: jobs.Running) -> None:
    with database.reading() as session:
        task = session.get(TaskRow, job.subject_id)
    if task is None:
        return
    reserve.hold()
    shard = _Shard(job, task)
    loop.run(shard.run())
    if shard.clients.stop.is_set():
        raise jobs.Interrupted


class _Stop(asyncio.Event):
    """A stop event that asks the job at every check, so that a worker waking from a freeze begins no more calls."""

    def __init__(self, job: jobs.Running) -> None:
        super().__init__()
        self._job = job

    def is_set(self) -> bool:
        if self._job.must_stop():
            self.set()
        return super().is_set()


class _Shard:
    def __init__(self, job: jobs.Running, task: TaskRow) -> None:
        self._job, self._task, self._plan = job, task, Plan.model_validate(task.plan)
        self._shares = work.shares(task.conversations, job.payload["shard"], job.payload["shards"])
        self._shared = SharedReplies(task.id, has_other_shards=job.payload["shards"] > 1)
        self._lookout: Lookout | None = None
        self._pausing: asyncio.Future[None] | None = None
        self.clients = Clients(self._plan, Keyring.unsealed(task.sealed_keys), _Stop(job), job.payload["shards"])

    async def run(self) -> None:
        writer = Writer(self._job, self._task, self._plan, self._pause)
        breakers = Breakers(self._plan, self.clients.stop, self._task.outages, self._pause)
        stages = Stages(self._plan, self.clients, writer, breakers, self._shared)
        if self._plan.early_stop and self._plan.early_stop.may_stop and not self._task.cases_left:
            self._lookout = Lookout(self._job, self._task, self._plan, lambda: stages.is_idle, self.clients.stop)
        async with self.clients, asyncio.TaskGroup() as group:
            group.create_task(writer.run())
            working = group.create_task(stages.run(self._read_more, self._job.payload["concurrency"]))
            while not working.done():
                await asyncio.wait([working], timeout=WATCH_SECONDS)
                if self._job.must_stop():
                    self.clients.stop.set()
                if self._job.abandon.is_set():
                    working.cancel()
            writer.close()
        if self._pausing:
            await self._pausing

    async def _read_more(self) -> list[work.Conversation] | None:
        if (numbers := await self._lookout.next_share() if self._lookout else next(self._shares, None)) is None:
            return None
        read = partial(work.unfinished, self._task.id, self._plan, numbers)
        return await asyncio.to_thread(database.patiently, read, self._job.stop)

    def _pause(self, reason: AssayError) -> None:
        self.clients.stop.set()
        if self._pausing is None:
            reason = not_hosted(self._task.name, self._plan) if reason.code == hosts.NOT_HOSTED else reason
            halt = partial(scheduler.halt, self._task.id, reason, outage=reason.code == KEEPS_FAILING)
            self._pausing = asyncio.ensure_future(asyncio.to_thread(database.patiently, halt, self._job.abandon))


JOB_KIND = jobs.JobKind(scheduler.SHARD, run_shard, lane="runs")
