"""Waiting for a task at the terminal."""

import signal
import time

from cli.output import progress_bar, say
from core import jobs, tasks
from core.translations import _


class Interruption:
    """Ctrl-C, or a request to terminate, pauses the task. A second one doesn't wait for the calls in flight."""

    SIGNALS = (signal.SIGINT, signal.SIGTERM)

    def __enter__(self) -> "Interruption":
        self._count = 0
        self._handlers = [signal.signal(number, self._note) for number in self.SIGNALS]
        return self

    def __exit__(self, *_exception: object) -> None:
        for number, handler in zip(self.SIGNALS, self._handlers, strict=True):
            signal.signal(number, handler)

    def _note(self, _number: int, _frame: object) -> None:
        self._count += 1

    def wait(self, task_id: int) -> None:
        next_count = 0.0

        def show(task: tasks.Task) -> None:
            nonlocal next_count
            if self._count and task.live:
                say(_("Pausing. The calls in flight are being finished; press Ctrl-C again to drop them."))
                tasks.pause(task_id)
            if self._count > 1:
                jobs.abandon()
            if (began := time.monotonic()) >= next_count:
                progress = tasks.progress(task_id)
                bar.update(row, completed=progress.done, total=progress.total)
                # Counting a large task takes a while, and must stay a small share of the work.
                next_count = began + 50 * (time.monotonic() - began)

        with progress_bar() as bar:
            row = bar.add_task(tasks.get(task_id).name, total=None)
            tasks.wait(task_id, show)
            progress = tasks.progress(task_id)
            bar.update(row, completed=progress.done, total=progress.total)
