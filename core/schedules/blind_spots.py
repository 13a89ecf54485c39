"""What a schedule's runs would not notice."""

import math
from contextlib import suppress

from core import sets
from core.alerts.drops import ALERT_P
from core.errors import NotFound
from core.tasks import Task
from core.translations import Message, msg

#: Fewer conversations can't give a small enough p-value, even if all of them break.
FEWEST_TO_ALERT = math.ceil(-math.log2(ALERT_P))
#: A set that can't show a drop of this size gets a warning.
NOTABLE_DROP = 0.2


def blind_spots(task: Task | None) -> list[Message]:
    """List what runs like this one would miss: a small set's drop, a failed gate, changes that aren't committed."""
    if not (task and task.frozen_plan):
        return []
    found, count = [], task.clusters
    if count < FEWEST_TO_ALERT / NOTABLE_DROP and not task.plan.has_must_pass:
        few = msg(
            "A drop is announced only if at least {fewest} conversations break, and this task has {count}. "
            "Add cases, or mark those that matter as must-pass.",
            fewest=FEWEST_TO_ALERT,
            count=count,
        )
        found.append(few)
    if task.plan.gates:
        found.append(msg("Of the task's gates, only must-pass raises an alert. The others show in each report."))
    for planned in task.plan.sets:
        with suppress(NotFound):
            if (summary := sets.get(planned.set_id)).pending:
                found.append(msg("Runs leave out the changes to “{name}” until they are committed.", name=summary.name))
    return found
