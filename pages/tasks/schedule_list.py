"""The Schedules tab: when each runs next, whom it tells, and what is wrong now."""

from functools import partial

import streamlit as st

from core import channels, schedules, tasks
from core.access import may
from core.caller import Role
from core.schedules import Schedule
from core.translations import _
from pages.tasks import repeat
from pages.widgets import links, pagination, refusals
from pages.widgets.confirm import confirm
from pages.widgets.text import escaped, when

PAGE_SIZE = 10


def show(search: str) -> None:
    found = [each for each in schedules.listed() if search.strip().casefold() in each.name.casefold()]
    if not found:
        empty = _("No schedules yet. On a task, choose “More”, then “Repeat”.")
        st.info(_("Nothing to show") if search else empty, icon=":material/event_repeat:")
    known = {each.id: each for each in channels.listed()}
    for schedule in pagination.paged("page", found, PAGE_SIZE):
        with st.container(border=True, key=f"schedule-{schedule.id}", gap="xsmall"):
            _card(schedule, [known[each] for each in schedule.settings.channel_ids if each in known])


def _card(schedule: Schedule, told: list[channels.Channel]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"**{escaped(schedule.name)}** · {escaped(schedule.settings.timetable.described)}", width="stretch")
        _actions(schedule)
    st.markdown(f":material/{'schedule' if schedule.next_at else 'pause'}: {escaped(schedule.coming)}")
    names = [each.name for each in told] + [each.origin for each in schedule.draft.notify if each.origin]
    facts = {
        _("Channels"): ", ".join(names) or _("Only the bell"),
        _("Pinned release"): schedule.pinned
        and " ".join(filter(None, [schedule.pinned.name, schedule.pinned.draft.label])),
        _("Thin runs older than (days)"): schedule.settings.keep_days,
        _("Owner"): schedule.owner,
    }
    st.caption(
        escaped(" · ".join(_("{label}: {value}", label=label, value=value) for label, value in facts.items() if value))
    )
    if latest := schedule.latest:
        about = f"{latest.name} · {tasks.STATUS_NAMES[latest.status]} · {when(latest.started_at or latest.created_at)}"
        page = "reports" if latest.status == "completed" else "tasks"
        links.link(escaped(_("Latest run: {run}", run=about)), page, icon=":material/monitoring:", task=latest.id)
    problems = schedule.standing.described + [
        _("Messages to “{name}” don't arrive. {problem}", name=each.name, problem=each.problem)
        for each in told
        if each.problem
    ]
    problems += map(str, schedules.blind_spots(schedule.latest))
    if problems:
        st.warning(escaped("\n".join(problems)), icon=":material/warning:")


def _actions(schedule: Schedule) -> None:
    from pages.reports import agent_history

    key = f"schedule:{schedule.id}"
    if schedule.latest:
        agent_history.button(schedule.latest, f"{key}:history")
    if not may(Role.EDITOR):
        return
    if st.button(_("Edit"), f"{key}:edit", icon=":material/edit:"):
        repeat.edit(schedule)
    label, icon, action = (
        (_("Pause"), "pause", schedules.pause) if schedule.next_at else (_("Resume"), "play_arrow", schedules.resume)
    )
    st.button(label, f"{key}:{icon}", icon=f":material/{icon}:", on_click=refusals.guarded(action, schedule.id))
    if st.button(_("Delete"), f"{key}:delete", icon=":material/delete:"):
        what = _("No more runs start. Those that it made stay, as tasks.")
        confirm(_("Delete “{name}”?", name=schedule.name), what, partial(schedules.delete, schedule.id))
