"""API tokens: one's own, and for an admin everyone's."""

from datetime import UTC, datetime
from functools import partial

import streamlit as st

from core import people
from core.access import ROLE_NAMES, may
from core.caller import Role
from core.translations import _, n_
from pages.account import visits
from pages.widgets import pagination, refusals
from pages.widgets.confirm import confirm
from pages.widgets.forms import Form
from pages.widgets.text import escaped, when

#: 0 is for ever.
DAYS = (30, 90, 365, 0)
#: A new token stays on show in its tab until it has been copied.
_MADE = "tokens:made"


def show() -> None:
    st.title(_("API tokens"))
    st.caption(
        _("A program that sends a token acts under your name. [See the API]({url})", url=visits.path("api/v1/docs"))
    )
    _create()
    tokens = people.tokens(everyones=may(Role.ADMIN) and st.toggle(_("Show everyone's tokens")))
    if not tokens:
        st.info(_("No tokens yet. Name one above to create it."), icon=":material/key:")
    offset, limit = pagination.window("page", len(tokens))
    for token in tokens[offset : offset + limit]:
        _row(token)
    pagination.pager("page", len(tokens))


def _create() -> None:
    roles = [role.value for role in Role if may(role)]
    with Form("tokens:new") as form, st.container(border=True, horizontal=True, vertical_alignment="bottom"):
        name = form.field(
            st.text_input, "name", _("Name"), placeholder=_("What will use it, such as the nightly build")
        )
        usual = min(max(roles), Role.EDITOR.value)
        role = form.field(st.selectbox, "role", _("Role"), usual, options=roles, format_func=_role_name, width=170)
        days = form.field(st.selectbox, "days", _("Valid for"), 90, options=DAYS, format_func=_lifetime, width=170)
        asked = st.button(_("Create token"), type="primary", icon=":material/add:")
    if asked:
        with refusals.shown():
            st.session_state[_MADE] = people.create_token(name, Role(role), days or None)
            form.clear()
            st.rerun()
    if secret := st.session_state.get(_MADE):
        st.success(_("Copy it now. Assay keeps only a hash, and can't show it again."))
        st.code(secret, language=None)
        st.button(_("I have copied it"), on_click=st.session_state.pop, args=(_MADE, None))


def _role_name(role: int) -> str:
    return str(ROLE_NAMES[Role(role)])


def _lifetime(days: int) -> str:
    return n_("{n} day", "{n} days", days) if days else _("Until revoked")


def _row(token: people.Token) -> None:
    if token.expires_at is None:
        end = _("Until revoked")
    elif token.expires_at < datetime.now(UTC):
        end = _("Expired {when}", when=when(token.expires_at))
    else:
        end = _("Expires {when}", when=when(token.expires_at))
    used = _("Last used about {when}", when=when(token.used_at)) if token.used_at else _("Never used")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{escaped(token.name)}**")
            st.caption(escaped(" · ".join([token.owner, str(ROLE_NAMES[token.role]), end, used])))
        if st.button(_("Revoke"), key=f"token:{token.id}", icon=":material/block:"):
            what_goes = _("Whatever uses this token stops working at once.")
            revoke = partial(people.revoke_token, token.id)
            confirm(_("Revoke “{name}”?", name=token.name), what_goes, revoke, verb=_("Revoke"))
