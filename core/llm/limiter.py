"""Rate limiters: one for each endpoint, shared by every task in the process."""

import asyncio
import math
import random
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from time import monotonic

from core.llm.endpoint import Access
from core.llm.faults import Stopped

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 20
#: Calls in flight that each success wins back after a 429: a quarter more with every round of replies.
RECOVERY = 0.25
#: A ceiling is kept for this many pauses, within these seconds, and twice as long each time that it is met again.
CEILING_PAUSES, CEILING_SECONDS = 12, 120
#: How long after a rate limit requests keep to a service's known pace.
PACED_SECONDS = 120


class Limiter:
    """Spaces requests evenly within the stated rates. After a 429 everyone pauses, and fewer go on.

    If the endpoint took other calls meanwhile, their number may be all that it allows at once. That ceiling is kept
    for a while, since each try beyond it costs everyone a pause. A refusal below it halves the calls in flight.
    """

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()
        self._in_flight = 0
        self._window = math.inf
        self._next_request = self._next_tokens = self._paused_until = self._slowed_at = 0.0
        self._pause = FIRST_PAUSE_SECONDS
        self._pace = 0.0
        self._ceiling, self._ceiling_until, self._ceiling_seconds = 0, 0.0, 0.0

    async def enter(self, access: Access, tokens: int, stop: asyncio.Event | None) -> None:
        """Wait for a turn. Each turn ends with `leave`."""
        if stop and stop.is_set():
            raise Stopped
        if self._queue.locked() or self._wait(access) > 0:
            async with unless_stopped(stop):
                await self._queue_up(access)
        now = monotonic()
        self._in_flight += 1
        if self._pace and now < self._slowed_at + PACED_SECONDS:
            self._paused_until = now + self._pace
        if access.requests_per_minute:
            self._next_request = now + 60 / access.requests_per_minute
        if access.tokens_per_minute:
            self._next_tokens = max(now, self._next_tokens) + 60 * tokens / access.tokens_per_minute

    def leave(self) -> None:
        self._in_flight -= 1
        self._changed.set()

    def settle(self, access: Access, more_tokens: int) -> None:
        """Correct the estimate that a request entered with."""
        if access.tokens_per_minute:
            self._next_tokens += 60 * more_tokens / access.tokens_per_minute
            self._changed.set()

    def succeeded(self) -> None:
        capped = self._ceiling and monotonic() < self._ceiling_until
        self._window = min(self._window + RECOVERY, self._ceiling if capped else math.inf)
        self._pause = FIRST_PAUSE_SECONDS

    def slow_down(self, entered_at: float, retry_after: float | None, pace: float = 0) -> None:
        """Slow down after a rate limit. `pace` is the seconds between requests that the service is known to allow."""
        now, self._pace = monotonic(), pace
        pause, others = retry_after or 0, self._in_flight - 1
        if entered_at >= self._slowed_at:
            pause = retry_after or self._pause * random.uniform(1, 1.5)
            self._pause, self._slowed_at = min(self._pause * 2, LONGEST_PAUSE_SECONDS), now
            if now < self._ceiling_until and self._ceiling:
                self._window = max(1, min(self._window, self._in_flight) / 2)
            else:
                again = 2 * self._ceiling_seconds if others == self._ceiling else 0
                self._ceiling_seconds = min(max(CEILING_PAUSES * pause, again), CEILING_SECONDS)
                self._ceiling, self._ceiling_until = others, now + self._ceiling_seconds
        else:
            # It was already on its way, and so tells only that one fewer was taken.
            self._ceiling = max(self._ceiling - 1, 0)
        self._window = max(1, min(self._window, self._ceiling))
        self._paused_until = max(self._paused_until, now + max(pause, pace))

    def _wait(self, access: Access) -> float:
        if self._in_flight + 1 > self._window:
            return math.inf
        next_request = self._next_request if access.requests_per_minute else 0
        next_tokens = self._next_tokens if access.tokens_per_minute else 0
        return max(self._paused_until, next_request, next_tokens) - monotonic()

    async def _queue_up(self, access: Access) -> None:
        async with self._queue:
            while (seconds := self._wait(access)) > 0:
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(seconds, 60)):
                        await self._changed.wait()


_limiters: dict[Hashable, Limiter] = {}


def limiter_for(endpoint: Hashable) -> Limiter:
    return _limiters.setdefault((asyncio.get_running_loop(), endpoint), Limiter())


@asynccontextmanager
async def unless_stopped(stop: asyncio.Event | None) -> AsyncIterator[None]:
    """End the waiting inside the block with Stopped, as soon as `stop` is set."""

    async def interrupt(event: asyncio.Event) -> None:
        await event.wait()
        deadline.reschedule(0)

    watcher = asyncio.create_task(interrupt(stop)) if stop else None
    try:
        async with asyncio.timeout(None) as deadline:
            yield
    except TimeoutError:
        raise Stopped from None
    finally:
        if watcher:
            watcher.cancel()
    if stop and stop.is_set():
        raise Stopped
