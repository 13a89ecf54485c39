"""Runs many calls, a fixed number at once. Tasks, generation, trials and themes all go through it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from core.llm.faults import Stopped

Step = Callable[[], Awaitable[None]]


@asynccontextmanager
async def running(at_once: int, waiting: int, stop: asyncio.Event) -> AsyncIterator[asyncio.Queue[Step | None]]:
    """Give a queue with room for `waiting` steps, and at the end wait for them. Once `stop` is set, none begins."""
    steps: asyncio.Queue[Step | None] = asyncio.Queue(waiting)

    async def work() -> None:
        while step := await steps.get():
            if not stop.is_set():
                with suppress(Stopped):
                    await step()
                # A step that never waits must not hold up the clocks of calls in flight.
                await asyncio.sleep(0)

    async with asyncio.TaskGroup() as group:
        for _ in range(at_once):
            group.create_task(work())
        yield steps
        for _ in range(at_once):
            await steps.put(None)
