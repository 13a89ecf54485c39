"""What a plan learns from its cases, when its task starts."""

from collections import Counter
from collections.abc import Sequence

from core.tasks.plan import EarlyStop, Plan
from core.tasks.reuse import missing_outputs
from core.tasks.selection import Selected
from core.tasks.unreadable import unreadable_cells


def with_findings(plan: Plan, selected: Sequence[Selected]) -> Plan:
    found: dict[str, object] = {
        "unreadable": unreadable_cells(plan, selected),
        "other_warnings": (*plan.other_warnings, *missing_outputs(plan, selected)),
    }
    if plan.early_stop:
        cases = Counter(each.cluster for each in selected)
        conversations = Counter({each.conversation: each.cluster for each in selected}.values())
        found["early_stop"] = EarlyStop(most_cases=max(cases.values()), most_conversations=max(conversations.values()))
    return plan.model_copy(update=found)
