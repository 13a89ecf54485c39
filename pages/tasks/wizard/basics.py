"""Step 1: name, description, concurrency and repeats."""

import streamlit as st

from core import tasks
from core.settings import settings
from core.translations import _
from pages.tasks.wizard.state import Wizard


def show(wizard: Wizard) -> None:
    draft, field = wizard.entered, wizard.field
    with st.container(width=760):
        name = field(st.text_input, "name", _("Name"), draft.name)
        description = field(st.text_area, "description", _("Description"), draft.description, height=70)
        left, middle, right = st.columns(3)
        concurrency = field(
            left.number_input,
            "concurrency",
            _("Concurrency"),
            draft.concurrency,
            min_value=1,
            help=_(
                "How many calls are made at once, up to {most}. Keep within what your agent and judge can take.",
                most=settings().max_concurrency,
            ),
        )
        repeats = field(
            middle.number_input,
            "repeats",
            _("Repeats"),
            draft.repeats,
            min_value=1,
            help=_("Ask each case several times, to find the answers that are unstable."),
        )
        label = field(right.text_input, "label", _("Release label"), draft.label, placeholder=_("Optional"))
    wizard.enter(name=name, description=description, concurrency=concurrency, repeats=repeats, label=label)


def check(wizard: Wizard) -> None:
    tasks.check(wizard.entered, wizard.task_id, "basics")
