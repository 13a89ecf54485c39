"""Step 5: further variants to set against the baseline, and optionally a pairwise judge."""

from typing import Literal

import streamlit as st

from core import agents, tasks
from core.errors import AssayError
from core.settings import settings
from core.tasks import VariantDraft
from core.translations import _, msg
from pages.evaluators.pairwise import pairwise_editor
from pages.tasks.wizard import earlier, outputs, recorded, scorers
from pages.tasks.wizard.state import BASELINE, Mode, Wizard, connection_of
from pages.widgets import refusals
from pages.widgets.forms import Form
from pages.widgets.text import escaped

MODES: dict[Mode, object] = {
    "none": msg("No comparison"),
    "models": msg("Other models"),
    "prompts": msg("Other prompts"),
    "others": msg("Other agents, versions or columns"),
}


def show(wizard: Wizard) -> None:
    outputs.check(wizard)
    assert wizard.baseline
    mode = st.segmented_control(
        _("Comparison"),
        MODES,
        default=wizard.mode,
        required=True,
        format_func=lambda mode: str(MODES[mode]),
        key=wizard.key("mode"),
        label_visibility="collapsed",
    )
    wizard.mode = mode or "none"
    if wizard.mode == "none":
        if wizard.typed.get(BASELINE):
            _name(wizard, BASELINE, _("Baseline's name"), wizard.baseline, width=260)
        st.caption(
            _("Choose something to compare, and the report says whether it is better or worse than the baseline.")
        )
        return
    connection = connection_of(wizard.baseline)
    try:
        _check_mode(wizard)
    except AssayError as error:
        refusals.show(error)
        _remedy(wizard.baseline)
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _name(wizard, BASELINE, _("Baseline's name"), wizard.baseline, width=260)
        if connection and wizard.mode != "others":
            own = agents.overridden(connection, wizard.baseline.override)
            st.caption(escaped((own.model if wizard.mode == "models" else own.prompt) or _("As the agent is set")))
    if not wizard.rows.get(wizard.mode):
        wizard.add_row()
    rows = wizard.rows[wizard.mode]
    for place, number in enumerate(list(rows), 2):
        with st.container(border=True, gap="xsmall"):
            _row(wizard, number, place)
    full = len(rows) + 1 >= settings().max_task_variants
    if st.button(_("Add a variant"), icon=":material/add:", disabled=full):
        wizard.add_row()
        st.rerun()
    _pairwise(wizard)
    about = _("Cases run in a random order, until each variant is clearly better or worse. A gate turns this off.")
    stop = st.toggle(_("Stop when it's clear"), wizard.entered.stop_when_clear, key=wizard.key("stop"), help=about)
    wizard.enter(stop_when_clear=stop)


def check(wizard: Wizard) -> None:
    if wizard.mode != "none":
        _check_mode(wizard)
        if not all(wizard.rows.get(wizard.mode, {0: None}).values()):
            raise AssayError("variant_required", msg("Fill in each variant, or remove it."))
        if wizard.judge_pairs and wizard.pairwise is None:
            raise AssayError("model_required", msg("The pairwise judge needs a model and a prompt."))
    plan = tasks.estimate(wizard.without_gates, wizard.task_id).plan
    if plan.reused:
        # For its refusal, if none of the earlier task's outputs fits.
        tasks.cell_warnings(plan)


def _check_mode(wizard: Wizard) -> None:
    setting = {"models": "model", "prompts": "prompt"}.get(wizard.mode)
    if setting and wizard.baseline:
        trial = wizard.baseline.model_copy(update={"override": agents.Override.model_validate({setting: "?"})})
        tasks.check(wizard.draft.model_copy(update={"variants": (trial,)}), wizard.task_id, "variants")


def _remedy(baseline: VariantDraft) -> None:
    if baseline.agent_version_id and (version := agents.version(baseline.agent_version_id)).connection.preset == "http":
        st.markdown(
            _("If its request has such a field, mark it under “Advanced”, save, and choose the new version in step 3.")
        )
        st.link_button(_("Open agent"), f"agents?agent={version.agent_id}", icon=":material/open_in_new:")
    st.caption(_("You can also make the change in the agent itself, and compare the two as agents or versions."))


def _row(wizard: Wizard, number: int, place: int) -> None:
    rows, key = wizard.rows[wizard.mode], wizard.key(f"row:{number}")
    was = rows[number]
    side, main = st.columns([1, 3])
    with main:
        if wizard.mode == "models":
            model = wizard.field(
                st.text_input,
                f"{number}:model",
                _("Model"),
                (was and was.override.model) or "",
                placeholder=_("Its name at the agent's own service"),
            ).strip()
            row = VariantDraft(name=model, override=agents.Override(model=model)) if model else None
        elif wizard.mode == "prompts":
            prompt = wizard.field(
                st.text_area, f"{number}:prompt", _("System prompt"), (was and was.override.prompt) or "", height=100
            )
            row = (
                VariantDraft(name=_("Prompt {n}", n=place), override=agents.Override(prompt=prompt))
                if prompt.strip()
                else None
            )
        else:
            row = _other(wizard, number, was)
    rows[number] = row
    with side, st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        _name(wizard, number, _("Variant's name"), row)
        if st.button(":material/delete:", key=f"{key}:remove", help=_("Remove"), type="tertiary"):
            del rows[number]
            st.rerun()


def _name(
    wizard: Wizard, number: int, label: str, variant: VariantDraft | None, width: int | Literal["stretch"] = "stretch"
) -> None:
    """Draw a box for a variant's name. Left blank, the name follows the model, agent or column."""
    was, hint = wizard.typed.get(number, ""), variant.name if variant else ""
    typed = wizard.field(st.text_input, f"{number}:name", label, was, placeholder=hint, width=width)
    wizard.typed[number] = typed.strip()


def _other(wizard: Wizard, number: int, was: VariantDraft | None) -> VariantDraft | None:
    key, headers = wizard.key(f"row:{number}"), tasks.headers(wizard.entered)
    kinds = {"agent": _("Agent"), "column": _("Column")} | (
        {"task": _("Earlier task")} if tasks.count(started=True) else {}
    )
    start = outputs.kind_of(was) if was else "agent" if agents.listed() else "column"
    kind = st.radio(
        _("Outputs"),
        kinds,
        list(kinds).index(start),
        kinds.__getitem__,
        key=f"{key}:kind",
        horizontal=True,
        label_visibility="collapsed",
    )
    if kind == "column":
        return recorded.choose(wizard, number, was, headers)
    if kind == "task":
        return earlier.choose(key, was)
    row = outputs.choose_agent(key, was, headers, guess=not wizard.deleted)
    if row and (changes := row.override.model_dump(exclude_defaults=True)):
        st.caption(
            escaped(
                _("Overrides: {changes}", changes="; ".join(f"{name} = {value}" for name, value in changes.items()))
            )
        )
    return row


def _pairwise(wizard: Wizard) -> None:
    help_text = _("A model picks the better of two answers. Without it, the outputs are only shown side by side.")
    wizard.judge_pairs = st.toggle(
        _("Add a pairwise judge"), wizard.judge_pairs, key=wizard.key("pairwise"), help=help_text
    )
    if not wizard.judge_pairs:
        return
    start, was = wizard.first_pairwise, wizard.pairwise or wizard.first_pairwise
    choices = {False: _("Each variant against the baseline"), True: _("Every pair")}
    every_pair = st.radio(
        _("Pairs"),
        choices,
        int(bool(was and was.every_pair)),
        choices.__getitem__,
        key=wizard.key("pairs"),
        horizontal=True,
        label_visibility="collapsed",
    )
    if start and start.model:
        st.caption(escaped(_("{name} (from the task file)", name=start.model.endpoint.model)))
        st.code(start.spec.prompt, language=None, wrap_lines=True, height=200)
        wizard.pairwise = start.model_copy(update={"every_pair": every_pair})
        return
    spec = pairwise_editor(Form(wizard.key("pairwise:editor")), start.spec if start else None)
    wizard.pairwise = None
    if spec:
        sources = scorers.sources_of(tasks.headers(wizard.entered), map(connection_of, wizard.draft.variants))
        mapping = scorers.map_variables(wizard.key("pairwise:map"), spec, was.mapping if was else {}, sources)
        wizard.pairwise = tasks.PairwiseDraft(spec=spec, mapping=mapping, every_pair=every_pair)
