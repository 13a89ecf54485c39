"""Whether results are listed by turn or by conversation, and so what an annotation is of."""

import streamlit as st

from core import tasks
from core.annotation import field_names, score_field
from core.annotation.results import ResultFilter, ResultView
from core.tasks import Task
from core.translations import _
from core.verdicts import ScoreState, Verdict
from pages.reports.results import place

_KEY = "results:unit"


def has_turns(task: Task) -> bool:
    return task.conversations < task.cases


def listed(task: Task, wanted: ResultFilter) -> ResultFilter:
    """Return the filter with its unit: unless it names one, what the task's rates count."""
    return wanted.but(unit=wanted.unit or tasks.unit_of(task.plan))


def joined(task: Task, wanted: ResultFilter) -> bool:
    """Return whether a row stands for all the turns of a conversation."""
    return has_turns(task) and listed(task, wanted).unit == "conversation"


def whole(task: Task, wanted: ResultFilter) -> bool:
    """Return whether people's verdict is given to all the turns of a conversation at once."""
    return joined(task, wanted) and task.plan.by_conversation


def left_to_the_whole(task: Task, result: ResultView) -> bool:
    """Return whether a turn is unscored only because its conversation is scored at a later turn."""
    scores = {index: score for index, score in result.scores.items() if index in task.plan.deciding}
    sound = not result.error_kind and all(score.state is not ScoreState.ERROR for score in scores.values())
    earlier = task.plan.by_conversation and not task.plan.user and not any(of_whole(task, index) for index in scores)
    return result.machine is Verdict.UNSCORED and sound and earlier


def of_whole(task: Task, evaluator: int) -> bool:
    return task.plan.evaluators[evaluator].spec.scope == "conversation"


def fields(task: Task, whole: bool, *, last: bool = True, lone: bool = False) -> list[str]:
    """List the fields of a label that make sense for a whole conversation, or for one turn."""
    if task.plan.user:
        unfit = ["corrected_output"]
    elif whole and not lone:
        unfit = ["corrected_output", *(score_field(each) for each in task.plan.scoring if not of_whole(task, each))]
    else:
        unfit = [score_field(each) for each in task.plan.scoring if of_whole(task, each) and not last]
    return [name for name in field_names(task.plan) if name not in unfit]


def switch(task: Task, wanted: ResultFilter) -> None:
    if has_turns(task):
        units = {"conversation": _("By conversation"), "result": _("By turn")}
        st.segmented_control(
            _("List results"),
            units,
            format_func=units.__getitem__,
            required=True,
            label_visibility="collapsed",
            key=place.mirrored(_KEY, wanted.unit),
            on_change=lambda: place.narrow(unit=st.session_state[_KEY]),
        )
