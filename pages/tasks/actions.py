"""The actions that a task offers in its present state."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from core import schedules, sets, tasks
from core.access import may
from core.caller import Role
from core.translations import Message, _, msg
from pages.tasks import repeat, rerun
from pages.widgets import dialogs, links, refusals
from pages.widgets.confirm import confirm
from pages.widgets.dependents import with_dependents
from pages.widgets.forms import Form
from pages.widgets.text import escaped


def task_actions(task: tasks.Task) -> None:
    """Draw a task's buttons, offering only what this person may do."""
    from pages.reports.downloads import download_menu

    key, editor = f"task:{task.id}", may(Role.EDITOR)

    def button(
        label: str,
        icon: str,
        *,
        primary: bool = False,
        allowed: bool = editor,
        action: Callable[[], object] | None = None,
    ) -> bool:
        callback = refusals.guarded(action) if action else None
        return allowed and st.button(
            label,
            f"{key}:{icon}",
            on_click=callback,
            type="primary" if primary else "secondary",
            icon=f":material/{icon}:",
        )

    with st.container(horizontal=True, width="content", gap="xsmall", vertical_alignment="center"):
        if task.status == "draft":
            button(_("Start"), "play_arrow", primary=True, action=partial(tasks.start, task.draft, task.id))
            if button(_("Edit"), "edit"):
                links.go("tasks", edit=task.id)
        else:
            if task.live:
                button(_("Pause"), "pause", action=partial(tasks.pause, task.id))
            elif task.out_of_budget and task.status == "paused":
                if button(_("Resume"), "play_arrow", primary=True):
                    rerun.raise_budget(task)
            elif task.status in ("paused", "failed"):
                button(_("Resume"), "play_arrow", primary=True, action=partial(tasks.resume, task.id))
            elif task.stopped_early and task.status == "completed":
                button(_("Run the rest"), "play_arrow", action=partial(tasks.resume, task.id))
            if button(_("Report"), "monitoring", primary=task.status == "completed", allowed=True):
                links.go("reports", task=task.id)
            if button(_("Annotate"), "edit_note", allowed=may(Role.ANNOTATOR)):
                links.go("reports", task=task.id, tab="results")
            download_menu(task, f"{key}:download")
        offered = {str(label): act for label, statuses, act in MORE if task.status in statuses}
        if task.status in ("paused", "failed", "cancelled") and task.plan.rescored_at:
            # A re-scoring that stopped halfway can be replaced, or undone.
            offered[_("Score with other evaluators")] = rerun.rescore
        if task.status in RETRIABLE and task.plan.user and task.plan.user.check and tasks.flagged(task.id):
            offered = {_("Run flagged conversations again"): rerun.rerun_flagged} | offered
        chosen = st.menu_button(_("More"), offered, key=f"{key}:more") if editor else None
    if chosen:
        with refusals.shown():
            offered[chosen](task)


def _copy(task: tasks.Task) -> None:
    links.go("tasks", copy=task.id)


def _label(task: tasks.Task) -> None:
    def ask() -> None:
        with Form(f"task:{task.id}:label") as form:
            label = form.field(st.text_input, "label", _("Release label"), task.draft.label, placeholder="2.4.0")
        if st.button(_("Save"), type="primary"):
            tasks.set_label(task.id, label)
            form.clear()
            dialogs.close()

    dialogs.show(_("Label the release"), ask)


def _export(task: tasks.Task) -> None:
    text = tasks.as_task_file(task.id)

    def show() -> None:
        st.caption(escaped(_("Run it with: {command}. It holds every setting, and no key.", command="assay run FILE")))
        st.code(text, language="yaml", height=340)
        st.download_button(_("Download"), text, sets.file_name(task.name, "yaml"), type="primary", on_click="ignore")

    dialogs.show(_("Task file"), show, width="medium")


def _cancel(task: tasks.Task) -> None:
    what = _("“{name}” stops for good and can't be resumed. The results so far are kept.", name=task.name)
    confirm(_("Cancel task"), what, partial(tasks.cancel, task.id), verb=_("Cancel task"))


def _delete(task: tasks.Task) -> None:
    what = _(
        "“{name}” goes for good, with its results, annotations and report. Its sets, agents and evaluators stay.",
        name=task.name,
    )
    if pinning := [each.name for each in schedules.listed() if each.pinned and each.pinned.id == task.id]:
        what += "\n\n" + _(
            "It is the pinned release of: {names}. Their oldest run will take its place.", names=", ".join(pinning)
        )
    what = with_dependents(what, "task", task.id)
    confirm(_("Delete task"), what, partial(tasks.delete, task.id), then="tasks" if "task" in st.query_params else "")


RETRIABLE = ("completed", "paused", "failed")
ALWAYS = tuple(tasks.STATUS_NAMES)
MORE: tuple[tuple[Message, tuple[str, ...], Callable[[tasks.Task], None]], ...] = (
    (msg("Run again"), ("completed", "cancelled", "failed"), rerun.run_again),
    (msg("Repeat…"), ALWAYS, repeat.repeat),
    (msg("Retry errors"), RETRIABLE, rerun.retry_errors),
    (msg("Score with other evaluators"), ("completed",), rerun.rescore),
    (msg("Label the release"), ("completed",), _label),
    (msg("Copy"), ALWAYS, _copy),
    (msg("Export as a task file"), ALWAYS, _export),
    (msg("Cancel task"), ("queued", "running", "paused", "failed"), _cancel),
    (msg("Delete"), ALWAYS, _delete),
)
