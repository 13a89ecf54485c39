"""The process's two asyncio loops.

Every outgoing call starts on the first, so that one limiter serves all tasks, and agents are timed there. The OpenAI
SDK works on the second, since its CPU time would otherwise count as the agents' latency.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from functools import cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

#: About how many rounds of the loop it takes to send a request, or to read a reply.
ROUNDS_A_CALL = 3

_starting = threading.Lock()
_Lines = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock]
_turns, _spare_turns = _Lines(), _Lines()


@cache
def _loop(name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop


def submit(work: Coroutine[Any, Any, T], on: str = "calls") -> Future[T]:
    """Start the work on the loop, as the current caller."""
    with _starting:
        return asyncio.run_coroutine_threadsafe(work, _loop(on))


def run(work: Coroutine[Any, Any, T], meanwhile: Callable[[], object] | None = None) -> T:
    """Run the work on the loop and wait for it. Never call this from the loop itself.

    `meanwhile` is called five times a second, and cancels the work by raising.
    Of a task group's errors, the first is raised.
    """
    future = submit(work)
    try:
        while meanwhile and not future.done():
            meanwhile()
            wait([future], 0.2)
        return future.result()
    except ExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None
    finally:
        future.cancel()


async def aside(work: Coroutine[Any, Any, T]) -> T:
    """From the first loop, run the work on the second."""
    return await asyncio.wrap_future(submit(work, "models"))


async def turn() -> None:
    """Wait here before starting a call, so that calls start one at a time and replies are read in between.

    When there is more work than CPU, the waiting then falls before a call's clock starts, not inside its latency.
    """
    await _in_line(_turns, ROUNDS_A_CALL)


async def spare_turn() -> None:
    """Wait here before a millisecond of work that can wait, so that replies are timed between any two of those."""
    await _in_line(_spare_turns, 1)


async def _in_line(lines: _Lines, rounds: int) -> None:
    running = asyncio.get_running_loop()
    async with lines.get(running) or lines.setdefault(running, asyncio.Lock()):
        for _ in range(rounds):
            await asyncio.sleep(0)
