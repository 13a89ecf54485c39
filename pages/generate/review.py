"""Each generated case beside its passage, to accept, edit or reject; and what the cases cover."""

import html

import streamlit as st

from core import generation, sets
from core.text import shortened
from core.translations import _, msg, n_
from pages.generate import commit, parts
from pages.generate.corrections import Correction
from pages.widgets import links, pagination, refusals
from pages.widgets.confirm import confirm
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped, plain

PAGE = 10
STATES = {
    "unreviewed": (msg("Unreviewed"), "gray"),
    "accepted": (msg("Accepted"), "green"),
    "edited": (msg("Edited"), "green"),
}
FLAGS = {
    "quotation": msg("The quotation is not in the source"),
    "invented": msg("The reference seems to invent an answer"),
    "repeated": msg("It repeats the turn before"),
    "given_away": msg("The brief seems to give away the outcome"),
    "missing_fact": msg("The outcome names something that the brief lacks"),
    "unsaid": msg("The brief names something that the conversation lacks"),
}


def show(summary: sets.SetSummary) -> None:
    counts = generation.review_counts(summary.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(escaped(_("Review “{name}”", name=summary.name)), anchor=False, width="stretch")
        links.link(_("Open the set"), "sets", icon=":material/table_rows:", set=summary.id)
        committing = False
        if not parts.read_only():
            # Never disabled: a correction that is still being typed makes a change too.
            committing = st.button(
                _("Commit version"), key="review:commit", type="primary" if summary.pending else "secondary"
            )
            ready = not (summary.pending or counts["unreviewed"])
            if st.button(_("New task"), icon=":material/add:", type="primary" if ready else "secondary"):
                links.go("tasks", new=1, set=summary.id)
    with st.container(), refusals.shown():
        if committing:
            commit.begin(summary.id)
        if counts["all"]:
            _notices(summary, counts["unreviewed"])
    if not counts["all"]:
        st.info(_("This set has no generated cases."))
        return
    lists = {"unreviewed": _("Unreviewed"), "flagged": _("Flagged"), "all": _("All generated")}
    view = _view({name: f"{lists[name]} {cases}" for name, cases in counts.items()} | {"coverage": _("Coverage")})
    if view == "coverage":
        _coverage(generation.coverage(summary.id))
        return
    shown: generation.Show = "flagged" if view == "flagged" else "all" if view == "all" else "unreviewed"
    offset, limit = pagination.window("page", counts[shown], PAGE)
    for generated in generation.to_review(summary.id, shown, offset, limit):
        _card(summary.id, generated)
    if not counts[shown]:
        st.caption(_("Nothing to show"))
    pagination.pager("page", counts[shown], PAGE)


def _view(labels: dict[str, str]) -> str:
    def moved() -> None:
        st.query_params["show"] = st.session_state["review:show"]
        pagination.rewind("page")

    asked = st.query_params.get("show", "")
    st.session_state["review:show"] = view = asked if asked in labels else "unreviewed"
    st.segmented_control(
        _("Show"),
        labels,
        format_func=labels.__getitem__,
        key="review:show",
        required=True,
        on_change=moved,
        label_visibility="collapsed",
    )
    return view


def _notices(summary: sets.SetSummary, unreviewed: int) -> None:
    last = generation.latest(summary.id)
    if unreviewed:
        notice = _("A model wrote these cases, and they may be wrong. Review them before you rely on them.")
        if last and last.task_id:
            notice += " " + _("Check that no right outcome repeats a mistake of the agent.")
        elif summary.scenarios:
            notice += " " + _("Names and numbers in the briefs may be made up: use records that your agent can find.")
        lines = [notice, *(f"- {escaped(warning)}" for warning in (last.warnings if last else ()))]
        st.warning("\n".join(lines), icon=":material/warning:")
    elif summary.pending:
        st.info(_("Every case is reviewed. Commit a version, so that tasks use the result."), icon=":material/info:")
    else:
        st.success(_("Every case is reviewed."), icon=":material/check_circle:")
    if last and last.status == "completed":
        st.caption(str(last.tokens))


def _card(set_id: int, generated: generation.GeneratedCase) -> None:
    case = generated.case
    with st.container(border=True, key=f"review-card-{set_id}-{case.case_id}"):
        left, right = st.columns(2, gap="medium")
        with left:
            _labels(generated)
            labels = role_labels(generated.is_scenario)
            names = (labels["query"], labels["reference"])
            if parts.read_only():
                _texts(case, names)
            else:
                _boxes(Correction.of(set_id, case), names)
        with right:
            _evidence(generated)


def _texts(case: sets.SetCase, names: tuple[str, str]) -> None:
    for label, text in zip(names, (case.query, case.reference), strict=True):
        st.caption(label)
        plain(text or "")


def _boxes(correction: Correction, names: tuple[str, str]) -> None:
    case, outdated = correction.case, correction.is_outdated()
    with correction.form as form:
        form.field(st.text_area, "query", names[0], case.query, height="content")
        form.field(st.text_area, "reference", names[1], case.reference or "", height="content")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            _("Accept mine instead") if outdated else _("Accept"),
            # A click that was made before the other person's edit showed must not pass over it.
            form.key("replace" if outdated else "accept"),
            on_click=refusals.guarded(correction.accept),
            icon=":material/check:",
            type="primary",
        )
        if st.button(_("Reject"), form.key("reject"), icon=":material/close:"):
            _reject(correction)
        if outdated:
            st.button(_("Load the other person's edit"), form.key("load"), on_click=form.clear)
        elif form.changed:
            st.caption(_("Accept saves your correction."), width="content")
    if outdated:
        st.warning(_("Someone else has edited this case meanwhile. It now reads:"), icon=":material/warning:")
        _texts(case, names)


def _reject(correction: Correction) -> None:
    set_id, case = correction.set_id, correction.case

    def reject() -> None:
        generation.reject(set_id, case.case_id)
        correction.form.clear()

    what_goes = _("“{query}” goes from the draft. Earlier versions keep it.", query=shortened(case.query, 80))
    if later := len(generation.rejected_with(set_id, case.case_id)) - 1:
        what_goes += " " + n_("{n} later turn goes with it.", "{n} later turns go with it.", later)
    confirm(_("Reject this case?"), what_goes, reject, verb=_("Reject"))


def _labels(generated: generation.GeneratedCase) -> None:
    name, colour = STATES.get(generated.review, (generated.review, "gray"))
    badges = [
        (colour, name),
        ("blue", parts.KIND_NAMES.get(generated.kind, generated.kind)),
        ("violet", generated.topic),
    ]
    st.markdown(" ".join(f":{colour}-badge[{escaped(text)}]" for colour, text in badges if text))
    if generated.follows:
        st.caption(escaped(_("Follows on from: {query}", query=shortened(generated.follows, 200))))


def _evidence(generated: generation.GeneratedCase) -> None:
    passage, place = generated.passage, generated.quoted_at
    flags = generated.flags
    for flag in flags:
        st.markdown(f":red-badge[:material/flag: {FLAGS[flag]}]")
    if "quotation" in flags:
        st.caption(escaped(f"“{generated.quotation}”" if generated.quotation else _("The model gave no quotation.")))
    elif place:
        st.markdown(f":green-badge[:material/check: {_('The quotation is in the source')}]")
    elif generated.kind == "unanswerable":
        st.caption(_("The right reply is to say that this isn't known. Check that no document answers it."))
    elif generated.kind == "handover":
        st.caption(_("The agent should pass this on. Check that it really can't help."))
    elif not passage:
        st.caption(_("Written from the description or the agent, with no passage to check it against."))
    if passage:
        start, end = place or (0, 0)
        before, quoted, after = map(html.escape, (passage[:start], passage[start:end], passage[end:]))
        st.caption(escaped(generated.source))
        st.html(f'<div class="assay-text" style="white-space: pre-wrap">{before}<mark>{quoted}</mark>{after}</div>')


def _coverage(coverage: generation.Coverage) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        _bars(_("Cases by topic"), coverage.topics)
    with right:
        _bars(_("Cases by document"), coverage.documents)
        _bars(_("Cases by kind"), {str(parts.KIND_NAMES.get(kind, kind)): n for kind, n in coverage.kinds.items()})


def _bars(title: str, counts: dict[str, int]) -> None:
    import plotly.graph_objects as go

    if not counts:
        return
    st.markdown(f"**{title}**")
    places, cases = list(range(len(counts))), list(counts.values())
    figure = go.Figure(go.Bar(x=cases, y=places, orientation="h", text=cases, textposition="outside", cliponaxis=False))
    # Plotly reads tags in its labels.
    names = [html.escape(shortened(name, 36), quote=False) for name in counts]
    figure.update_yaxes(tickvals=places, ticktext=names, autorange="reversed")
    figure.update_xaxes(visible=False)
    figure.update_layout(height=20 + 26 * len(counts), margin={"l": 0, "r": 30, "t": 0, "b": 0})
    st.plotly_chart(figure, key=f"coverage:{title}", config={"staticPlot": True})
