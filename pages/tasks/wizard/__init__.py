"""The six steps that make a task."""

import streamlit as st

from core import tasks
from core.access import may, requires
from core.caller import Role
from core.errors import AssayError
from core.translations import _, msg
from pages.tasks.wizard import basics, cases, comparison, deleted, outputs, review, scorers, state
from pages.tasks.wizard.state import Wizard
from pages.widgets import links, refusals
from pages.widgets.text import escaped

#: Each step draws itself into the wizard, and can say what is wrong with it.
STEPS = (
    (msg("Basics"), basics),
    (msg("Sets"), cases),
    (msg("Agent"), outputs),
    (msg("Evaluators"), scorers),
    (msg("Comparison"), comparison),
    (msg("Last check"), review),
)


@requires(Role.EDITOR)
def show() -> None:
    if (task_id := links.number("edit")) is not None and (task := tasks.get(task_id)).status != "draft":
        st.info(escaped(_("“{name}” has started, so it can't be edited. A copy can.", name=task.name)))
        links.link(_("Copy"), "tasks", icon=":material/content_copy:", copy=task.id)
        links.link(_("Task"), "tasks", icon=":material/play_circle:", task=task.id)
        return
    with state.current() as wizard:
        _show(wizard)


def _show(wizard: Wizard) -> None:
    step = wanted = state.step_of(wizard)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.title(_("New task") if wizard.task_id is None else _("Edit draft"), anchor=False, width="stretch")
        for number, (title, _module) in enumerate(STEPS, 1):
            if st.button(
                f"{number} {title}",
                key=f"wizard:step:{number}",
                type="primary" if number == step else "secondary",
                size="small",
            ):
                wanted = number
    wizard.unsaved = ""
    with st.container():
        deleted.take_out(wizard)
    with st.container(key=f"wizard-step-{step}"), refusals.shown():
        STEPS[step - 1][1].show(wizard)
    with st.bottom:
        problem = st.container()
        with st.container(horizontal=True):
            if st.button(_("Back"), icon=":material/arrow_back:", disabled=step == 1):
                wanted = step - 1
            st.space("stretch")
            saving = st.button(_("Save as draft"), icon=":material/save:")
            last = step == len(STEPS)
            starting = last and st.button(_("Start"), type="primary", icon=":material/play_arrow:")
            # So that nobody fills in a new evaluator and leaves it behind unsaved.
            skipping = STEPS[step - 1][1] is scorers and not wizard.entered.evaluators
            if not last and st.button(
                _("Go on without evaluators") if skipping else _("Next"),
                key="wizard:next",
                type="secondary" if skipping else "primary",
                icon=":material/arrow_forward:",
                icon_position="right",
            ):
                wanted = step + 1
    with problem, refusals.shown():
        if saving:
            tasks.save(wizard.draft, wizard.task_id)
            wizard.close()
            links.go("tasks")
        if starting:
            task_id = tasks.start(wizard.draft, wizard.task_id)
            wizard.close()
            links.go("tasks", task=task_id, follow=1)
        if wanted != step:
            _move(wizard, step, wanted)


def offer_to_continue() -> None:
    if may(Role.EDITOR) and (left := state.left_open()):
        name, query = left
        links.link(escaped(_("Go on setting up “{name}”", name=name)), "tasks", icon=":material/edit:", **query)


def _move(wizard: Wizard, step: int, wanted: int) -> None:
    """Go to the wanted step, but forward only as far as the first step that isn't right."""
    for number in range(step, wanted):
        try:
            STEPS[number - 1][1].check(wizard)
        except AssayError as error:
            if number == step:
                raise
            refusals.toast_next(str(error), icon=":material/error:")
            wanted = number
            break
    if wizard.unsaved and wizard.unsaved != wizard.warned:
        wizard.warned = wizard.unsaved
        st.warning(f"{wizard.unsaved} {_('To go on without it, click again.')}", icon=":material/warning:")
        return
    wizard.warned, wizard.reached = "", max(wizard.reached, wanted)
    st.query_params["step"] = str(wanted)
    wizard.redraw()
