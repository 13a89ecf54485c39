"""A variant whose answers the set already holds: its column, what was recorded beside it, and trials."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from core import evaluators, tasks
from core.evaluators.recorded import OUTPUT, PART_NAMES, AnswerPart, columns_beside
from core.tasks import VariantDraft
from core.translations import _
from pages.tasks.wizard.state import BASELINE, Wizard
from pages.widgets.text import escaped


def choose(wizard: Wizard, row: int, was: VariantDraft | None, headers: Sequence[str]) -> VariantDraft | None:
    """Ask for the column of the baseline or of a further variant. The rest is folded away."""
    if not headers:
        st.info(_("This set has no custom column that could hold outputs."), icon=":material/info:")
        return None
    likely = headers if len(headers) == 1 else evaluators.likely_outputs(headers)
    usual = likely[0] if len(likely) == 1 else tasks.guess_column(OUTPUT, headers)
    if row != BASELINE and wizard.baseline and wizard.baseline.column == usual:
        usual = None
    start = was.column if was and was.column in headers else usual
    column = _column(st, _("Column with the outputs"), headers, start, wizard.key(f"{row}:column"), _("Choose"), 420)
    if column is None:
        return None
    variant = was if was and was.column == column else VariantDraft(name=column, column=column)
    with st.expander(_("Advanced"), key=wizard.key(f"{row}:advanced")):
        variant = _parts(wizard, f"{row}:{column}", variant, headers)
        if row == BASELINE:
            trials(wizard, headers)
    return variant


def trials(wizard: Wizard, headers: Sequence[str]) -> None:
    label, start = _("Trials of one case, by column"), wizard.entered.trials
    wizard.enter(trials=_column(st, label, headers, start, wizard.key("trials"), _("No trials"), 420))
    st.caption(_("If each case was run several times, choose the column that names the case. The report adds pass^k."))


def hint(wizard: Wizard) -> None:
    """Say what evaluators get of the baseline's recorded answers, if that is more than their text."""
    variant = wizard.baseline
    if not (variant and variant.column and wizard.entered.set_version_ids):
        return
    if columns := _columns(variant, tasks.headers(wizard.entered)):
        said = _(
            "The answers in “{header}” are scored, with what was recorded beside them: {parts}. "
            "Trials and failed tool calls are set in step 3, under “Advanced”.",
            header=variant.column,
            parts=" · ".join(str(PART_NAMES[part]) for part in columns),
        )
        st.caption(escaped(said))


def _columns(variant: VariantDraft, headers: Sequence[str]) -> dict[AnswerPart, str]:
    wanted = columns_beside(variant.column or "", headers) | variant.columns
    return {part: header for part, header in wanted.items() if header}


def _parts(wizard: Wizard, name: str, variant: VariantDraft, headers: Sequence[str]) -> VariantDraft:
    """Ask for the answer's further columns. The draft keeps those that differ from what their names give."""
    usual, before = columns_beside(variant.column or "", headers), _columns(variant, headers)
    chosen = {
        part: _column(place, str(label), headers, before.get(part), wizard.key(f"{name}:{part}"), _("Not recorded"))
        for place, (part, label) in zip(st.columns(len(PART_NAMES)), PART_NAMES.items(), strict=True)
    }
    pattern = ""
    if chosen["tool_calls"]:
        pattern = wizard.field(
            st.text_input,
            f"{name}:tool_error",
            _("A failed tool call's result"),
            variant.tool_error or "",
            placeholder="^Error",
            help=_("A regular expression. A call whose recorded result matches it has failed."),
            width=420,
        )
    columns = {part: header for part, header in chosen.items() if header != usual.get(part)}
    return variant.model_copy(update={"columns": columns, "tool_error": pattern or None})


def _column(
    place: Any, label: str, headers: Sequence[str], start: str | None, key: str, blank: str, width: Any = "stretch"
) -> str | None:
    """Draw a choice of a column. Streamlit lets it be cleared only if it is made with no index."""
    st.session_state.setdefault(key, tasks.guess_column(start, headers) if start else None)
    chosen: str | None = place.selectbox(label, headers, None, key=key, placeholder=blank, width=width)
    return chosen
