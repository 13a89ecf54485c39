"""The gates of a task, folded away on the last step."""

import streamlit as st

from core import channels, evaluators, tasks
from core.tasks import TaskGates
from core.translations import _
from pages.tasks.wizard.cases import choose_values
from pages.tasks.wizard.state import Wizard

#: Among the names of tasks. No name is blank.
_PREVIOUS = " "


def show(wizard: Wizard) -> None:
    draft, key = wizard.entered, wizard.key
    used = bool(draft.gates or draft.must_pass or draft.notify or any(each.must_pass for each in draft.evaluators))
    with st.expander(
        _("Gates: what a run must meet"),
        key=key("gates"),
        expanded=st.session_state.setdefault(key("gated"), used),
        icon=":material/verified:",
    ):
        left, right = st.columns(2, gap="medium")
        with left:
            _limits(wizard)
        with right:
            _must_pass(wizard)
        st.caption(_("Gates go by the machine's verdicts. The report opens with their outcome."))
        _channels(wizard)


def _channels(wizard: Wizard) -> None:
    if not (names := {each.id: each.name for each in channels.listed()}):
        return
    was = wizard.entered.notify
    chosen = st.multiselect(
        _("Channels to tell"),
        names,
        [each.channel_id for each in was if each.channel_id in names],
        names.__getitem__,
        key=wizard.key("notify"),
        placeholder=_("Optional"),
        select_all=False,
    )
    wizard.enter(
        notify=(*(tasks.Recipient(channel_id=each) for each in chosen), *(each for each in was if each.origin))
    )


def _limits(wizard: Wizard) -> None:
    was = wizard.entered.gates or TaskGates()
    percent = None if was.fail_under is None else round(was.fail_under * 100, 8)
    bounds = {"min_value": 0.0, "max_value": 100.0, "step": 1.0, "format": "%g", "blank": True}
    least = wizard.field(
        st.number_input, "least", _("Least pass rate (%)"), percent, placeholder=_("Optional"), **bounds
    )
    names = {_PREVIOUS: _("The previous run")}
    names |= {each.name: each.name for each in tasks.listed(started=True) if each.status == "completed"}
    chosen = _PREVIOUS if was.against_previous else was.baseline
    names |= {chosen: chosen} if chosen and chosen not in names else {}
    # A select box can be cleared only if it is made with no index.
    st.session_state.setdefault(wizard.key("baseline"), chosen)
    other = st.selectbox(
        _("Not worse than"),
        names,
        None,
        names.__getitem__,
        key=wizard.key("baseline"),
        placeholder=_("Optional"),
        help=_("The previous run is the latest of this task's name that passed its gates. A first run passes."),
    )
    gates = TaskGates(
        fail_under=None if least is None else round(least / 100, 10),
        baseline=None if other == _PREVIOUS else other,
        against_previous=other == _PREVIOUS,
    )
    wizard.enter(gates=None if gates == TaskGates() else gates)


def _must_pass(wizard: Wizard) -> None:
    drafts = wizard.entered.evaluators
    names = [each.name or evaluators.version(each.version_id or 0).name for each in drafts]
    marked = st.multiselect(
        _("Evaluators that must pass"),
        range(len(drafts)),
        [place for place, each in enumerate(drafts) if each.must_pass],
        names.__getitem__,
        key=wizard.key("must"),
        placeholder=_("Optional"),
        select_all=False,
        help=_("One result that fails it, or that couldn't be scored, fails the gate."),
    )
    wizard.enter(evaluators=tuple(each.model_copy(update={"must_pass": i in marked}) for i, each in enumerate(drafts)))
    # A column that the sets no longer have stays, to be refused by name.
    kept = [wizard.entered.must_pass.column] if wizard.entered.must_pass else []
    if headers := list(dict.fromkeys([*tasks.headers(wizard.entered), *kept])):
        labels = (_("Cases that must pass, by column"), _("Optional"), _("With these values"))
        wizard.enter(must_pass=choose_values(wizard, "must-pass", wizard.entered.must_pass, headers, *labels))
