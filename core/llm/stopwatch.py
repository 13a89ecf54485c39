"""Times a call, and knows by how much the loop may have been late in starting and stopping the clock."""

import asyncio
from time import monotonic
from weakref import WeakKeyDictionary

TICK_SECONDS = 0.01
#: A time is in doubt if the clock may be off by more than both of these.
LEAST_MS, LEAST_SHARE = 20, 0.05


class Stopwatch:
    def __init__(self) -> None:
        self.started_at, self.total_ms = monotonic(), 0.0
        self.late_ms = self._backlog_ms = 0.0
        self._pulse: _Pulse | None = None

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._pulse = _pulses.get(loop) or _pulses.setdefault(loop, _Pulse())
        self.started_at = monotonic()
        self._pulse.add(self)

    def elapsed_ms(self) -> float:
        return (monotonic() - self.started_at) * 1000

    def note_backlog(self) -> None:
        """Remember how long the reply may have waited so far, since reading the rest can take several ticks."""
        if self._pulse:
            self._backlog_ms = max(self._backlog_ms, self._pulse.waited_ms(self))

    def stop(self) -> None:
        """Stop it. Doing so again does nothing."""
        if self._pulse:
            self.total_ms = self.elapsed_ms()
            self.late_ms = min(self.late_ms + max(self._backlog_ms, self._pulse.waited_ms(self)), self.total_ms)
            self._pulse.remove(self)
            self._pulse = None

    @property
    def doubt_ms(self) -> float | None:
        """Return how much too long the time may be, if that matters."""
        return self.late_ms if self.late_ms > max(LEAST_MS, LEAST_SHARE * self.total_ms) else None


class _Pulse:
    """A timer that ticks while a stopwatch runs. What makes it late makes their readings late."""

    def __init__(self) -> None:
        self._running, self._new = 0, set[Stopwatch]()
        self._due: float | None = None
        self._late = 0.0

    def add(self, watch: Stopwatch) -> None:
        self._running += 1
        self._new.add(watch)
        if self._due is None:
            self._wind()

    def remove(self, watch: Stopwatch) -> None:
        self._running -= 1
        self._new.discard(watch)

    def waited_ms(self, watch: Stopwatch) -> float:
        """Return for how long what is read now may have waited to be noticed."""
        return (max(0, monotonic() - (self._due or 0)) + (0 if watch in self._new else self._late)) * 1000

    def _wind(self) -> None:
        self._due = monotonic() + TICK_SECONDS
        asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        now = monotonic()
        self._late = max(0, now - (self._due or now))
        # Their requests may have waited this long to be sent.
        for watch in self._new:
            watch.late_ms += min(self._late, now - watch.started_at) * 1000
        self._new, self._due = set(), None
        if self._running:
            self._wind()


_pulses: WeakKeyDictionary[asyncio.AbstractEventLoop, _Pulse] = WeakKeyDictionary()
