"""Going through the sample one result at a time, in the order of the draw."""

from core.annotation.audit.queue import Work, queue
from core.annotation.navigation import Step


def step(task_id: int, work: Work, result_id: int | None) -> Step | None:
    """Go to this result of the sample, or else the first with this work not done. None if nothing needs a label."""
    done = queue(task_id, work)
    if not (ids := list(done)):
        return None
    here = result_id if result_id and result_id in done else next((each for each in ids if not done[each]), ids[0])
    earlier, later = ids[: ids.index(here)], ids[ids.index(here) + 1 :]
    next_open = next((each for each in later + earlier if not done[each]), None)
    near = (earlier[-1] if earlier else None, later[0] if later else None, next_open)
    return Step(here, len(earlier) + 1, len(ids), sum(done.values()), *near)
