"""Part of step 3: the switch that has a model play the user, and how it plays."""

import streamlit as st

from core import sets, tasks
from core.settings import settings
from core.tasks import UserDraft
from core.translations import _
from pages.tasks.wizard.state import Wizard
from pages.widgets.model_picker import model_picker
from pages.widgets.text import escaped

#: The header of the scenario template's column, in each language.
PERSONA_HEADERS = ("persona", "人设")


def show(wizard: Wizard, headers: list[str]) -> None:
    suggested = any(map(sets.looks_like_scenarios, wizard.entered.set_version_ids))
    on = st.toggle(
        _("A model plays the user"),
        wizard.plays_user,
        key=wizard.key("user"),
        help=_("For scenarios: each query is a brief that says who the person is, what they want and what they know."),
    )
    wizard.plays_user = on
    if not on:
        if suggested:
            st.warning(
                _("This set holds scenarios. With the switch off, each brief is sent to the agent as a question."),
                icon=":material/warning:",
            )
        return
    st.caption(_("It gets each case's query as its brief, and talks with the agent. It never sees the reference."))
    was = wizard.entered.user or UserDraft(persona=_usual_persona(headers))
    with st.container(width=760):
        model_id = None
        if was.model:
            st.caption(escaped(_("{name} (from the task file)", name=was.model.endpoint.model)))
        else:
            model_id = model_picker(_("Model that plays the user"), wizard.form, "user:model", was.model_id)
        wizard.user_has_model = bool(was.model) or model_id is not None
        with st.expander(_("Advanced"), key=wizard.key("user:advanced")):
            settings_ = _settings(wizard, was)
    wizard.enter(user=was.model_copy(update=settings_ | {"model_id": was.model_id if model_id is None else model_id}))


def _settings(wizard: Wizard, was: UserDraft) -> dict[str, object]:
    turns = wizard.field(
        st.number_input,
        "user:turns",
        _("Turn limit"),
        was.max_turns,
        min_value=1,
        width=200,
        help=_("A conversation ends after this many answers, up to {most}.", most=settings().max_turns),
    )
    persona = wizard.field(
        st.text_input,
        "user:persona",
        _("Persona"),
        was.persona,
        placeholder=_("Optional"),
        help=_("How the person speaks. {example} is filled from the column of that name.", example="{{persona}}"),
    )
    check = wizard.field(
        st.checkbox,
        "user:check",
        _("Check failed conversations for the user's own mistakes"),
        was.check,
        help=_("One more call for each failure. What it finds is flagged, and stays a failure until it is run again."),
    )
    return {"max_turns": turns, "persona": persona, "check": check}


def _usual_persona(headers: list[str]) -> str:
    found = (tasks.guess_column(name, headers) for name in PERSONA_HEADERS)
    return next(("{{" + header + "}}" for header in found if header), "")
