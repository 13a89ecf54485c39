"""A shard's queues of work. The agents have one, as has each endpoint that scores. Each gets the concurrency."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from core.evaluators import Service
from core.llm.runner import Step, running
from core.tasks.plan import Plan, PlannedEvaluator, PlannedPairwise, PlannedUser

#: An address, and a model's name there.
Lane = tuple[str, ...]
ANSWERS: Lane = ("answers",)
#: Of rules, code and functions.
HERE: Lane = ("here",)
#: Answers that may wait to be scored. It covers one commit's worth, since an answer is stored before it is scored.
WAITING_ANSWERS = 600


def lane_of(judge: PlannedEvaluator | PlannedPairwise | PlannedUser | None) -> Lane:
    if judge and judge.model:
        return judge.model.endpoint.url, judge.model.endpoint.model
    return (judge.spec.url,) if isinstance(judge, PlannedEvaluator) and isinstance(judge.spec, Service) else HERE


def scoring_lanes(plan: Plan) -> set[Lane]:
    return {HERE, *map(lane_of, (*plan.scorers.values(), plan.pairwise, plan.user))}


class Lanes:
    def __init__(self, plan: Plan, stop: asyncio.Event) -> None:
        self._names, self._stop = scoring_lanes(plan), stop
        self._queues: dict[Lane, asyncio.Queue[Step | None]] = {}
        self._slots: dict[Lane, asyncio.Semaphore] = {}
        self.open_steps = 0

    @asynccontextmanager
    async def answering(self, concurrency: int) -> AsyncIterator[None]:
        async with running(concurrency, 2 * concurrency + 100, self._stop) as self._queues[ANSWERS]:
            yield

    @asynccontextmanager
    async def scoring(self, concurrency: int) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for lane in self._names:
                self._queues[lane] = await stack.enter_async_context(running(concurrency, WAITING_ANSWERS, self._stop))
                self._slots[lane] = asyncio.Semaphore(concurrency)
            yield

    def slot(self, lane: Lane) -> asyncio.Semaphore:
        """Hold this while calling. The check of a simulated user is made from whichever lane scored last."""
        return self._slots[lane]

    async def put(self, lane: Lane, step: Step) -> None:
        async def counted() -> None:
            try:
                await step()
            finally:
                self.open_steps -= 1

        self.open_steps += 1
        await self._queues[lane].put(counted)
