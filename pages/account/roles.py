"""The admins' list of people and their roles."""

from functools import partial

import streamlit as st

from core import caller, people
from core.access import ROLE_NAMES
from core.caller import Role
from core.translations import _
from pages.widgets import pagination, refusals
from pages.widgets.confirm import confirm
from pages.widgets.text import escaped, when

_NO_ACCESS = 0


def show() -> None:
    st.title(_("People and roles"))
    everyone = people.listed(st.session_state.get("people:search", ""))
    st.caption(
        _(
            "Viewers read and download. Annotators also annotate. Editors also change sets, evaluators and tasks. "
            "Admins also manage agents, models, keys and people. A person is listed from their first sign-in."
        )
    )
    if people.passwords():
        st.caption(_("Anyone who knows a shared password can give another name. To shut them out, change it."))
    st.text_input(_("Search"), key="people:search", on_change=pagination.rewind, args=("page",), width=320)
    offset, limit = pagination.window("page", len(everyone))
    for person in everyone[offset : offset + limit]:
        _row(person)
    pagination.pager("page", len(everyone))


def _row(person: people.Person) -> None:
    way = _("Shared password") if person.by_password else person.email or _("Single sign-on")
    roles = [role.value for role in Role if role < Role.ADMIN or role is person.role or not person.by_password]
    key, myself = f"role:{person.id}", person.name == caller.current().name
    # The box always shows what is stored, whatever was refused here or changed by another admin.
    st.session_state[key] = person.role.value if person.role else _NO_ACCESS
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{escaped(person.name)}**")
            st.caption(escaped(f"{way} · {_('Last signed in {when}', when=when(person.signed_in_at))}"))
        st.selectbox(
            escaped(_("Role of {name}", name=person.name)),
            roles if person.role else [_NO_ACCESS, *roles],
            format_func=lambda value: str(ROLE_NAMES[Role(value)]) if value else _("No access"),
            key=key,
            on_change=refusals.guarded(_change, person, key),
            disabled=myself,
            label_visibility="collapsed",
            width=170,
        )
        locked = myself or not person.role
        if st.button(_("Remove access"), key=f"remove:{person.id}", icon=":material/block:", disabled=locked):
            what_goes = _("They are signed out, and their tokens are revoked. Their annotations stay.")
            remove = partial(people.set_role, person.id, None)
            confirm(_("Remove the access of {name}?", name=person.name), what_goes, remove, verb=_("Remove access"))


def _change(person: people.Person, key: str) -> None:
    if value := st.session_state[key]:
        people.set_role(person.id, Role(value))
        refusals.toast_next(_("The role of {name} is now: {role}.", name=person.name, role=ROLE_NAMES[Role(value)]))
