"""Lets conversations with a serial agent take turns, within a task and among the tasks of one process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from core.llm.addresses import origin
from core.tasks.plan import Plan

_LOCKS: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


@asynccontextmanager
async def exclusive(plan: Plan, variant: int) -> AsyncIterator[None]:
    """Wait until a serial variant has its backend to itself. A task's serial variants may all share one."""
    async with AsyncExitStack() as stack:
        if (connection := plan.variants[variant].connection) and connection.serial:
            for host in sorted({origin(each.url) for each in plan.connections.values() if each.serial}):
                await stack.enter_async_context(_LOCKS.setdefault(host, asyncio.Lock()))
        yield
