"""This process, as the job engine knows it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4

#: A server or worker takes any job. A command runs its own jobs and leaves the rest alone.
WorkerKind = Literal["server", "worker", "command"]

#: Set when there may be a job to dispatch.
wake = threading.Event()


class Lease:
    """The time until which no other process will take this one's jobs."""

    def __init__(self) -> None:
        self.ends = (0.0, 0.0)

    def extend(self, until: float) -> None:
        # By the wall clock too, since the monotonic one stands still while a machine sleeps.
        self.ends = (until, time.time() + until - time.monotonic())

    def lapsed(self) -> bool:
        return time.monotonic() > self.ends[0] or time.time() > self.ends[1]


@dataclass(frozen=True)
class Process:
    kind: WorkerKind
    id: str = field(default_factory=lambda: uuid4().hex)
    leaving: threading.Event = field(default_factory=threading.Event)
    lease: Lease = field(default_factory=Lease)
    #: Makes an attempt at a run, if that isn't done in this process.
    run_apart: Callable[[Any, Any], Any] | None = None


_current: Process | None = None


def current() -> Process | None:
    """Return this process, or None unless the engine is running here."""
    return _current


def become(process: Process | None) -> None:
    global _current
    _current = process
