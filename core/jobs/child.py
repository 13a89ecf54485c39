"""Does the work of jobs in a child process, which starts with the first. The jobs stay the parent's.

The parent claims and ends each attempt, and passes on its stops and its lease. The child ends with its parent.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

from core.errors import AssayError
from core.jobs.attempts import Died, Interrupted, Outcome, Running, acting_for, attempt_here
from core.jobs.process import Lease
from core.settings import ROOT
from core.store.tables.jobs import JobRow

RELAY_SECONDS = 0.05
_SENT = {"id", "kind", "attempt", "subject_id", "payload", "created_by", "role", "language"}
_START = "import importlib, sys; sys.path.insert(0, sys.argv[1]); importlib.import_module(sys.argv[2]).serve()"


@dataclass
class _Attempt:
    ended: threading.Event = field(default_factory=threading.Event)
    outcome: Outcome = None


class Child:
    def __init__(self, module: str) -> None:
        """The module's `serve` registers the kinds of job, and calls `serve_parent`."""
        self._module, self._lock = module, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._attempts: dict[tuple[int, int], _Attempt] = {}

    def attempt(self, row: JobRow, job: Running) -> Outcome:
        key, state = (row.id, row.attempt), _Attempt()
        process = self._started()
        self._attempts[key] = state

        def tell(**more: Any) -> None:
            flags = {"stop": job.stop.is_set(), "abandon": job.abandon.is_set(), "lease": job.lease.ends}
            with self._lock, suppress(OSError, ValueError):
                _write(process.stdin, {"key": key, **flags, **more})

        try:
            tell(row=row.model_dump(include=_SENT))
            while not state.ended.wait(RELAY_SECONDS):
                if process.poll() is not None:
                    return Died()
                tell()
            return state.outcome
        finally:
            del self._attempts[key]

    def close(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def _started(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                command = [sys.executable, "-P", "-c", _START, str(ROOT), self._module]
                # A session of its own keeps Ctrl-C from it: the parent winds its jobs down.
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
                )
                threading.Thread(target=self._listen, args=(self._process,), name="job-child", daemon=True).start()
            return self._process

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        for said in map(json.loads, process.stdout or ()):
            if state := self._attempts.get(tuple(said["key"])):
                error = said["error"] and AssayError.from_json(said["error"])
                state.outcome = Interrupted() if said["interrupted"] else error or said["result"]
                state.ended.set()


def serve_parent() -> None:
    """Do the attempts that standard input brings, until that closes."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    replies, writing = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)
    jobs, lease = dict[tuple[int, int], Running](), Lease()

    def reply(message: dict[str, Any]) -> None:
        with writing:
            _write(replies, message)

    for said in map(json.loads, sys.stdin.buffer):
        key, lease.ends = tuple(said["key"]), tuple(said["lease"])
        if "row" in said:
            row = JobRow(**said["row"])
            jobs[key] = Running(row, lease)
            threading.Thread(target=_see_through, args=(row, jobs, reply), name="job", daemon=True).start()
        for flag in ("stop", "abandon"):
            if said[flag] and (job := jobs.get(key)):
                getattr(job, flag).set()
    os._exit(0)


def _see_through(row: JobRow, jobs: dict[tuple[int, int], Running], reply: Callable[[dict[str, Any]], None]) -> None:
    key = (row.id, row.attempt)
    with acting_for(row):
        outcome = attempt_here(row, jobs[key])
    del jobs[key]
    error = outcome.to_json() if isinstance(outcome, AssayError) else None
    result = outcome if isinstance(outcome, dict) else None
    reply({"key": key, "interrupted": isinstance(outcome, Interrupted), "error": error, "result": result})


def _write(stream: IO[bytes] | None, message: dict[str, Any]) -> None:
    assert stream
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()
