import contextlib
import signal
import time
from pathlib import Path


def until(condition, seconds=90, pause=0.05):
    """Wait until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
    return value


def freeze(process):
    """Stop a process, and wait for it: its threads run on until the one that takes the signal gets a core."""

    def is_running(thread):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return (thread / "stat").read_text().rpartition(") ")[2][0] not in "TZX"

    process.send_signal(signal.SIGSTOP)
    until(lambda: not any(map(is_running, Path(f"/proc/{process.pid}/task").iterdir())), pause=0.001)
