"""Step 3: where the outputs come from, which is an agent or a column."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from core import agents, evaluators, tasks
from core.errors import AssayError, NotFound
from core.evaluators.recorded import OUTPUT
from core.tasks import VariantDraft
from core.text import shortened
from core.translations import _, msg
from pages.agents.editor import new_agent_panel, under_way
from pages.tasks.wizard import earlier, recorded, user
from pages.tasks.wizard.names import agent_name
from pages.tasks.wizard.state import BASELINE, Wizard, connection_of
from pages.widgets.text import escaped

#: Stands among the agents' ids for one that a task file defined.
INLINE = 0


def kind_of(variant: VariantDraft) -> str:
    return "task" if variant.task_id else "agent" if variant.column is None else "column"


def show(wizard: Wizard) -> None:
    headers, was = tasks.headers(wizard.entered), wizard.baseline
    kinds = {"agent": _("Call an agent"), "column": _("Use outputs that the set already holds")}
    kinds |= {"task": _("Use an earlier task's outputs")} if tasks.count(started=True) else {}
    start = kind_of(was) if was else "agent"
    kind = st.segmented_control(
        _("Outputs"),
        kinds,
        default=start,
        required=True,
        format_func=kinds.__getitem__,
        key=wizard.key("source"),
        label_visibility="collapsed",
    )
    if kind == "column":
        wizard.baseline = recorded.choose(wizard, BASELINE, was, headers)
        return
    if kind == "task":
        wizard.baseline = earlier.choose(wizard.key("baseline"), was)
        user.show(wizard, headers)
        return
    any_agent = bool(agents.listed() or (was and was.inline))
    wizard.baseline = (
        choose_agent(wizard.key("baseline"), was, headers, guess=not wizard.deleted) if any_agent else None
    )
    with (
        st.expander(_("Connect a new agent"), icon=":material/add:", key="wizard:connect")
        if any_agent
        else st.container()
    ):
        if agent_id := new_agent_panel(panel := "wizard:agent"):
            made = agents.latest(agent_id)
            wizard.baseline = VariantDraft(name=made.name, agent_version_id=made.id)
            wizard.redraw()
    if under_way(panel):
        wizard.unsaved = _("The new agent needs “Save agent” first.")
    if wizard.baseline:
        user.show(wizard, headers)
    if wizard.entered.trials or tasks.guess_column(OUTPUT, headers):
        with st.expander(_("Trials"), bool(wizard.entered.trials), key=wizard.key("trials:fold")):
            recorded.trials(wizard, headers)


def check(wizard: Wizard) -> None:
    if wizard.baseline is None:
        unchosen = msg("Choose an agent or a column of outputs. A new agent needs “Save agent” first.")
        raise AssayError("variant_required", unchosen)
    if wizard.draft.user and not wizard.user_has_model:
        raise AssayError(
            "model_required", msg("Choose the model that plays the user. A new one needs “Save model” first.")
        )
    alone = wizard.draft.model_copy(update={"variants": wizard.draft.variants[:1]})
    tasks.check(alone, wizard.task_id, "variants")


def choose_agent(key: str, was: VariantDraft | None, headers: Sequence[str], guess: bool) -> VariantDraft | None:
    """Ask for an agent, its version and its inputs. With `guess`, an only agent is chosen."""
    names = {each.agent_id: each.name for each in agents.listed()}
    stored = None
    if was and was.agent_version_id:
        with suppress(NotFound):
            stored = agents.version(was.agent_version_id)
    if was and was.inline:
        names = {INLINE: _("{name} (from the task file)", name=was.name)} | names
    before = stored.agent_id if stored else INLINE
    index = list(names).index(before) if before in names else 0 if guess and len(names) == 1 else None
    with st.container(horizontal=True):
        agent_id = st.selectbox(
            _("Agent"), names, index, names.__getitem__, key=f"{key}:agent", placeholder=_("Choose"), width=420
        )
        if agent_id is None:
            return None
        chosen = was if agent_id == INLINE else _version(f"{key}:{agent_id}", agent_id, was)
    connection = connection_of(chosen)
    assert chosen and connection
    st.caption(escaped(" · ".join(filter(None, [connection.preset, connection.whereabouts, connection.model]))))
    inputs = _inputs(f"{key}:{agent_id}", connection.inputs, chosen.inputs, [*headers, *evaluators.CASE_FIELDS])
    return chosen.model_copy(update={"inputs": inputs})


def _version(key: str, agent_id: int, was: VariantDraft | None) -> VariantDraft:
    versions = {version.id: version for version in agents.versions(agent_id)}
    same_agent = was if was and was.agent_version_id in versions else None
    version_id = st.selectbox(
        _("Version"),
        versions,
        list(versions).index(same_agent.agent_version_id or 0) if same_agent else 0,
        lambda id_: shortened(f"v{versions[id_].number} {versions[id_].note}", 40),
        key=f"{key}:version",
        width=300,
    )
    if same_agent and same_agent.agent_version_id == version_id:
        return same_agent
    name = agent_name(versions[version_id])
    return (same_agent or VariantDraft(name=name)).model_copy(update={"name": name, "agent_version_id": version_id})


def _inputs(key: str, fields: Sequence[str], before: dict[str, str], columns: list[str]) -> dict[str, str]:
    inputs = {}
    with st.container(horizontal=True):
        for field in fields:
            guess = tasks.guess_column(before.get(field, field), columns)
            label = escaped(_("Column for the input “{name}”", name=field))
            index = columns.index(guess) if guess else None
            if column := st.selectbox(
                label, columns, index, key=f"{key}:input:{field}", placeholder=_("Choose"), width=260
            ):
                inputs[field] = column
    return inputs
