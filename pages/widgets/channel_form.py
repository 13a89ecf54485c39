"""The form that adds or changes a channel, and its test."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core import caller, channels
from core.translations import LANGUAGE_NAMES, _
from pages.widgets import refusals
from pages.widgets.forms import Form
from pages.widgets.text import escaped

_MAIL_FIELDS = ("host", "port", "security", "user", "sender", "recipients")


def channel_form(
    channel: channels.Channel | None, on_saved: Callable[[channels.Channel], None], place: str = ""
) -> None:
    """Draw a channel's form. `place` tells apart several forms' new channels. `on_saved` reruns or leaves the page."""
    names = {name: str(kind.name) for name, kind in channels.KINDS.items()}
    with Form(f"channel:{channel.id if channel else 'new'}:{place}", _starting_values(channel)) as form:
        left, right = st.columns(2)
        kind = form.field(left.selectbox, "kind", _("Service"), options=names, format_func=names.__getitem__)
        form.field(right.text_input, "name", _("Channel name"), placeholder=names[kind])
        st.caption(escaped(channels.KINDS[kind].hint))
        stored = channel if channel and channel.kind == kind else None
        erasing = _address(form, kind, stored)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            languages = {"options": LANGUAGE_NAMES, "format_func": LANGUAGE_NAMES.__getitem__, "width": 180}
            form.field(st.selectbox, "language", _("Language of its messages"), **languages)
            if kind != channels.WEBHOOK:
                form.field(st.checkbox, "every_run", _("Tell of every run, not only of faults"))
        saving = st.button(_("Save channel"), type="primary", key=form.key("save"))
    if saving:
        with refusals.shown():
            form.require_keys("")
            keys, is_mail = form.keys(""), kind == channels.MAIL
            saved = channels.save(
                form["name"].strip() or names[kind],
                kind,
                url=keys.get("url"),
                secret=keys.get(f"{kind}-secret", "" if erasing else None),
                mail=channels.read_mail_settings(*(form[name] for name in _MAIL_FIELDS)) if is_mail else None,
                every_run=form["every_run"],
                language=form["language"],
                channel_id=channel.id if channel else None,
            )
            form.clear()
            on_saved(saved)


def send_test(channel_id: int, name: str) -> str:
    """Send a test message, and return where to look for it."""
    with st.spinner(_("Calling…")):
        channels.send_test(channel_id)
    return _("Sent. Look for it in “{name}”.", name=name)


def _address(form: Form, kind: str, stored: channels.Channel | None) -> bool:
    """Draw the fields that say where messages go, and return whether the stored secret is to be erased."""
    kept = _("Stored. Type to replace it.")
    secret = kept if stored and stored.has_secret else _("Empty if none is needed")
    if kind == channels.MAIL:
        host, port, security = st.columns([3, 1, 2])
        form.field(host.text_input, "host", _("Mail server"), placeholder="smtp.example.com")
        form.field(
            port.number_input, "port", _("Port"), min_value=1, max_value=65_535, blank=True, placeholder=_("Usual")
        )
        ways = {"tls": "SSL/TLS", "starttls": "STARTTLS", "none": _("No encryption")}
        form.field(security.selectbox, "security", _("Encryption"), options=ways, format_func=ways.__getitem__)
        left, right = st.columns(2)
        form.field(left.text_input, "user", _("User name"))
        form.secret(f"{kind}-secret", _("Password"), "", secret, right)
        form.field(left.text_input, "sender", _("Sender"), placeholder=_("The user name, if left empty"))
        form.field(right.text_input, "recipients", _("Recipients"), placeholder="a@example.com, b@example.com")
    else:
        form.secret("url", _("Webhook URL"), "", kept if stored else "https://…")
        if channels.KINDS[kind].signs:
            form.secret(f"{kind}-secret", _("Signing secret"), "", secret)
    return bool(stored and stored.has_secret and form.field(st.checkbox, "erase", _("Erase the stored secret")))


def _starting_values(channel: channels.Channel | None) -> dict[str, Any]:
    blank = {"security": "tls", "every_run": False}
    if channel is None:
        language = caller.current().language
        return blank | {"kind": "feishu", "language": language}
    mail = channel.mail.model_dump() | {"recipients": ", ".join(channel.mail.recipients)} if channel.mail else {}
    return blank | mail | {name: getattr(channel, name) for name in ("kind", "name", "language", "every_run")}
