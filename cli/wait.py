"""Going on with a task, waiting for it, and pausing it when the user asks."""

import time
from collections.abc import Callable

from core import jobs, tasks
from core.translations import _


def go_on(task: tasks.Task, retry_errors: bool) -> None:
    if retry_errors and not task.live and tasks.preview_retry(task.id):
        tasks.retry_errors(task.id)
    elif task.status not in ("completed", "cancelled") or (
        task.status == "completed" and task.stopped_early and not retry_errors
    ):
        tasks.resume(task.id)


def wait_for(
    task_id: int, interruptions: Callable[[], int], show: Callable[[int, int], None], say: Callable[[str], None]
) -> tasks.Task:
    """Wait, and show the steps done and in all. One interruption pauses the task, and two drop its calls in flight."""
    next_count = 0.0

    def count() -> None:
        progress = tasks.progress(task_id)
        show(progress.done, progress.total)

    def look(task: tasks.Task) -> None:
        nonlocal next_count
        if interruptions() and task.live:
            say(_("Pausing. The calls in flight are being finished; press Ctrl-C again to drop them."))
            tasks.pause(task_id)
        if interruptions() > 1:
            jobs.abandon()
        if (began := time.monotonic()) >= next_count:
            count()
            # Counting a large task takes a while, and must stay a small share of the work.
            next_count = began + 50 * (time.monotonic() - began)

    stopped = tasks.wait(task_id, look)
    count()
    return stopped
