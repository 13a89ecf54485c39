"""A variant whose outputs are an earlier task's."""

import streamlit as st

from core import tasks
from core.tasks import VariantDraft
from core.translations import _

#: The latest tasks that are offered.
MOST_TASKS = 200


def choose(key: str, was: VariantDraft | None) -> VariantDraft | None:
    found = {each.id: each for each in tasks.listed(started=True, limit=MOST_TASKS) if each.status == "completed"}
    if was and was.task_id and was.task_id not in found:
        found[was.task_id] = tasks.get(was.task_id)
    left, right = st.columns(2)
    task_id = left.selectbox(
        _("Earlier task"),
        found,
        list(found).index(was.task_id) if was and was.task_id else None,
        lambda each: " · ".join(filter(None, [found[each].name, found[each].draft.label])),
        key=f"{key}:task",
        placeholder=_("Choose a completed task"),
        help=_("Its outputs are scored again, and its agent isn't called."),
    )
    if task_id is None:
        return None
    task, variant = found[task_id], None
    names = [each.name for each in task.plan.variants]
    if len(names) > 1:
        start = names.index(was.task_variant) if was and was.task_variant in names else 0
        variant = right.selectbox(_("Variant"), names, start, key=f"{key}:task:{task_id}")
    name = " · ".join(filter(None, [task.name, variant]))
    return VariantDraft(name=name, task_id=task_id, task_variant=variant)
