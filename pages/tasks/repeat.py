"""The dialog that makes or changes a schedule."""

from dataclasses import replace
from datetime import time
from typing import Any

import streamlit as st

from core import channels, schedules, tasks
from core.access import may
from core.caller import Role
from core.errors import AssayError, within
from core.schedules import DAY_NAMES, Schedule, ScheduleSettings, Timetable, read_time
from core.translations import _, msg
from pages.widgets import dialogs, links, refusals
from pages.widgets.channel_form import channel_form, send_test
from pages.widgets.forms import Form
from pages.widgets.text import escaped, when

_MODES = {"daily": msg("Daily"), "weekly": msg("Weekly"), "cron": msg("Cron expression")}
_ADDING = "_adding"
#: Among the ids of the tasks that can be pinned.
_FIRST_RUN = 0


def repeat(task: tasks.Task) -> None:
    if schedule := schedules.of_task(task.id):
        edit(schedule)
    else:
        dialogs.show(_("Repeat “{name}”", name=task.name), _form, task, None, width="medium")


def edit(schedule: Schedule) -> None:
    dialogs.show(_("Repeat “{name}”", name=schedule.name), _form, schedule.latest, schedule, width="medium")


def _form(task: tasks.Task | None, schedule: Schedule | None) -> None:
    subject = schedule or task
    assert subject
    zone = st.context.timezone if st.context.timezone in schedules.zones() else "UTC"
    was = schedule.settings if schedule else ScheduleSettings.of(subject.draft, Timetable("0 2 * * *", zone or "UTC"))
    with Form(f"{'schedule' if schedule else 'repeat'}:{subject.id}", _starting_values(was)) as form:
        timetable = _timetable(form)
        _channels(form, subject.draft)
        if missed := schedules.blind_spots(task):
            st.warning(escaped("\n".join(map(str, missed))), icon=":material/warning:")
        with st.expander(_("Advanced"), key=form.key("advanced")):
            _advanced(form, task, was)
    if (
        st.button(_("Save schedule"), type="primary", key=form.key("save"), disabled=form.get(_ADDING, False))
        and timetable
    ):
        own = {name: form[name] for name in ("against_pinned", "latest_versions", "keep_days", "token_budget")}
        settings = replace(
            was, timetable=timetable, channel_ids=tuple(form["channels"]), pinned_task_id=form["pinned"] or None, **own
        )
        saved = schedules.change(schedule.id, settings) if schedule else schedules.create(subject.id, settings)
        form.clear()
        dialogs.forget()
        refusals.toast_next(_("Saved “{name}”.", name=saved.name))
        links.go("tasks", tab="schedules")


def _starting_values(settings: ScheduleSettings) -> dict[str, Any]:
    timetable = settings.timetable
    at, days = timetable.plain or (time(2), [])
    return {
        "mode": "cron" if timetable.plain is None else "weekly" if days else "daily",
        "at": f"{at:%H:%M}",
        "days": days or [1],
        "cron": timetable.cron,
        "zone": timetable.timezone,
        "channels": list(settings.channel_ids),
        "pinned": settings.pinned_task_id or _FIRST_RUN,
        **{
            name: getattr(settings, name) for name in ("against_pinned", "latest_versions", "keep_days", "token_budget")
        },
    }


def _timetable(form: Form) -> Timetable | None:
    """Ask when to run, and show the next three times, or why there are none."""
    how, at, place = st.columns([3, 3, 4])
    mode = form.field(how.selectbox, "mode", _("How often"), options=_MODES, format_func=lambda mode: str(_MODES[mode]))
    if mode == "cron":
        form.field(at.text_input, "cron", _("Cron expression"), help=_("Minute, hour, day, month and day of the week."))
    else:
        form.field(at.text_input, "at", _("Time of day"), placeholder="02:00")
    zone = form.field(
        place.selectbox, "zone", _("Time zone"), options=list(dict.fromkeys([*schedules.zones(), form["zone"]]))
    )
    if mode == "weekly":
        names = {"options": list(DAY_NAMES), "format_func": lambda day: str(DAY_NAMES[day]), "select_all": False}
        form.field(st.multiselect, "days", _("On these days"), placeholder=_("Choose the days"), **names)
    with refusals.shown():
        if mode == "weekly" and not form["days"]:
            raise AssayError("invalid_cron", msg("Choose at least one day."))
        days = form["days"] if mode == "weekly" else ()
        timetable = schedules.read_timetable(
            form["cron"] if mode == "cron" else Timetable.cron_for(read_time(form["at"]), days), zone
        )
        st.markdown(f":material/schedule: {escaped(timetable.listed(timetable.times(3)))}")
        return timetable
    return None


def _channels(form: Form, draft: tasks.TaskDraft) -> None:
    names, adding = {each.id: each.name for each in channels.listed()}, form.get(_ADDING, False)

    def added(channel: channels.Channel) -> None:
        form.set("channels", [*form["channels"], channel.id])
        form.set(_ADDING, False)
        st.rerun()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        empty = _("Only the bell") if names else _("No channels yet, so only the bell")
        options = {"options": names, "format_func": names.__getitem__, "placeholder": empty, "select_all": False}
        form.field(st.multiselect, "channels", _("Channels to tell"), **options)
        testing = False
        if may(Role.ADMIN):
            if form["channels"] and not adding:
                testing = st.button(_("Send a test"), form.key("test"), icon=":material/send:")
            label, icon = (_("Cancel"), "close") if adding else (_("Add a channel"), "add")
            st.button(label, form.key("add"), icon=f":material/{icon}:", on_click=form.set, args=(_ADDING, not adding))
    if adding:
        with st.container(border=True):
            channel_form(None, added, place=form.name)
        return
    for channel_id in form["channels"] if testing else ():
        with refusals.shown(), within(names[channel_id]):
            st.success(escaped(send_test(channel_id, names[channel_id])), icon=":material/check_circle:")
    told = _(
        "Each run takes the latest version of its set. You hear of a clear drop since the run before or the pinned "
        "release, a must-pass failure, and a run that paused, failed or was missed."
    )
    webhooks = [_("The webhook at {host} gets every event.", host=each.origin) for each in draft.notify if each.origin]
    st.caption(escaped("\n".join([told, *webhooks])))


def _advanced(form: Form, task: tasks.Task | None, was: ScheduleSettings) -> None:
    set_id = task.plan.sets[0].set_id if task and task.frozen_plan else None
    others = [
        each
        for each in tasks.listed(set_id=set_id, started=True)
        if (each.status == "completed" and not each.stopped_early) or each.id == was.pinned_task_id
    ]
    names = {_FIRST_RUN: _("The first run")} | {
        each.id: " · ".join(filter(None, [each.name, each.draft.label, when(each.started_at or each.created_at)]))
        for each in others
    }
    about = _("Slow decay shows against it. Pin a later run to accept a new level.")
    form.field(st.selectbox, "pinned", _("Pinned release"), options=names, format_func=names.__getitem__, help=about)
    form.field(st.checkbox, "against_pinned", _("Reports compare with the pinned release, not with the run before"))
    form.field(st.checkbox, "latest_versions", _("Also take the latest version of the agents and evaluators"))
    left, right = st.columns(2)
    form.field(
        left.number_input,
        "token_budget",
        _("Token budget of each run"),
        min_value=1,
        step=1000,
        blank=True,
        placeholder=_("No limit"),
    )
    rule = _(
        "Older runs are deleted, except the last completed one of each week, and any that is annotated, has a release "
        "label, is pinned, or that another task compares with."
    )
    form.field(
        right.number_input,
        "keep_days",
        _("Thin runs older than (days)"),
        min_value=1,
        blank=True,
        placeholder=_("Keep all"),
        help=rule,
    )
