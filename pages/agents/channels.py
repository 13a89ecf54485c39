"""The Channels tab."""

from functools import partial

import streamlit as st

from core import channels
from core.access import may
from core.caller import Role
from core.errors import AssayError
from core.translations import _
from pages.widgets import dialogs, refusals
from pages.widgets.channel_form import channel_form, send_test
from pages.widgets.confirm import confirm
from pages.widgets.dependents import with_dependents
from pages.widgets.text import escaped, when
from pages.widgets.watch import watch


def show() -> None:
    watch(lambda: [(each.id, each.tried_at, each.waiting) for each in channels.listed()])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            _("Alerts go to channels: a clear drop, a must-pass failure, or a run that paused, failed or was missed.")
        )
        if may(Role.ADMIN) and st.button(_("Add a channel"), type="primary", icon=":material/add:"):
            _edit(None)
    found = channels.listed()
    if not found:
        st.info(
            _("No channels yet. An admin adds one here, and “Repeat” on a task then offers it."),
            icon=":material/campaign:",
        )
    for channel in found:
        with st.container(border=True, key=f"channel-{channel.id}"):
            _row(channel)


def _row(channel: channels.Channel) -> None:
    hears = (
        _("Every event")
        if channel.kind == channels.WEBHOOK
        else _("Every run")
        if channel.every_run
        else _("Faults only")
    )
    facts = [
        str(channels.KINDS[channel.kind].name),
        ", ".join(channel.mail.recipients) if channel.mail else channel.host,
        hears,
    ]
    if channel.tried_at and not channel.problem:
        facts.append(_("Last delivered on {time}", time=when(channel.tried_at)))
    if channel.waiting:
        facts.append(_("Waiting to be sent: {n:,}", n=channel.waiting))
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{escaped(channel.name)}**")
            st.caption(escaped(" · ".join(facts)))
        if may(Role.ADMIN):
            _actions(channel)
    if channel.problem and channel.tried_at:
        failed = _("Not delivered on {time}. {problem}", time=when(channel.tried_at), problem=channel.problem)
        st.error(escaped(failed), icon=":material/error:")


def _actions(channel: channels.Channel) -> None:
    key = f"channel:{channel.id}"
    if st.button(_("Send a test"), key=f"{key}:test", icon=":material/send:"):
        try:
            refusals.toast_next(send_test(channel.id, channel.name))
        except AssayError as error:
            refusals.toast_next(str(error), icon=":material/error:")
        st.rerun()
    if st.button(_("Edit"), key=f"{key}:edit", icon=":material/edit:"):
        _edit(channel)
    if st.button(_("Delete"), key=f"{key}:delete", icon=":material/delete:"):
        what_goes = with_dependents(
            _("The channel goes, with its key and what waits to be sent."), "channel", channel.id
        )
        confirm(_("Delete “{name}”?", name=channel.name), what_goes, partial(channels.delete, channel.id))


def _edit(channel: channels.Channel | None) -> None:
    def saved(channel: channels.Channel) -> None:
        dialogs.close(_("Saved “{name}”.", name=channel.name))

    dialogs.show(_("Edit the channel") if channel else _("Add a channel"), channel_form, channel, saved, width="medium")
