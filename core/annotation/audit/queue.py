"""What there is to label, in the order of the draw, so that each label counts as soon as it is given."""

from typing import Literal

from core.annotation.audit.agreement import lacks_say
from core.annotation.audit.judged import Judged, sample
from core.store import names
from core.store.database import reading
from core.tasks import TASKS, task_of

#: A verdict from anyone; the caller's own, as a second opinion; or people's say on each evaluator.
Work = Literal["verdicts", "second", "evaluators"]


def queue(task_id: int, work: Work) -> dict[int, bool]:
    """Map the id of each result to label, or of a whole conversation's last, to whether this work on it is done."""

    def done(result: Judged) -> bool:
        if work == "evaluators":
            return not any(lacks_say(result, evaluator) for evaluator in (None, *result.scores))
        return me in result.verdicts if work == "second" else bool(result.verdicts)

    with reading() as session:
        me = names.mine(session)
        drawn = sample(session, task_of(TASKS.get(session, task_id)))
    return {each.id: done(each) for each in drawn if each.needs_label}
