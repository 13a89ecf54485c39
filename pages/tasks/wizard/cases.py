"""Step 2: the set versions, and optionally a filter or a sample."""

from contextlib import suppress

import streamlit as st

from core import generation, sets, tasks
from core.errors import AssayError, NotFound
from core.reports.nouns import Nouns
from core.text import shortened
from core.translations import _, msg
from pages.sets.imports import import_panel, under_way
from pages.tasks.wizard.state import Wizard
from pages.widgets import links, refusals
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped

USUAL_SAMPLE = 50


def show(wizard: Wizard) -> None:
    known = {summary.id: summary for summary in sets.listed()}
    versions = {}
    for version_id in wizard.entered.set_version_ids:
        with suppress(NotFound):
            version = sets.version(version_id)
            versions[version.set_id] = version
    chosen = [set_id for set_id in (*versions, *wizard.uncommitted) if set_id in known]
    if known:
        chosen = st.multiselect(
            _("Sets"),
            known,
            chosen,
            lambda set_id: known[set_id].name,
            key=wizard.key("sets"),
            placeholder=_("Choose up to five"),
            select_all=False,
        )
    picked = {set_id: _one_set(wizard, known[set_id], versions.get(set_id)) for set_id in chosen}
    wizard.enter(set_version_ids=tuple(version.id for version in picked.values() if version))
    wizard.uncommitted = [set_id for set_id, version in picked.items() if version is None]
    with st.expander(_("Upload a new set"), icon=":material/upload:", key="wizard:upload") if known else st.container():
        if set_id := import_panel(panel := "wizard:import"):
            wizard.enter(set_version_ids=(*wizard.entered.set_version_ids, sets.commit(set_id).id))
            wizard.redraw()
    if under_way(panel):
        wizard.unsaved = _("The uploaded file needs “Import” first.")
    if wizard.entered.set_version_ids:
        with refusals.shown():
            _narrow(wizard, tasks.headers(wizard.entered))


def check(wizard: Wizard) -> None:
    for set_id in wizard.uncommitted:
        name = sets.get(set_id).name
        raise AssayError("set_required", msg("“{name}” has no version yet. Commit its draft first.", name=name))
    if not wizard.entered.set_version_ids:
        raise AssayError("set_required", msg("Choose a set. An uploaded file needs “Import” first."))
    tasks.check(wizard.entered, wizard.task_id, "sets")


def _one_set(wizard: Wizard, summary: sets.SetSummary, was: sets.SetVersion | None) -> sets.SetVersion | None:
    versions = {version.id: version for version in sets.versions(summary.id)}
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{escaped(summary.name)}** :gray[{escaped(summary.description)}]", width="stretch")
            version_id = st.selectbox(
                _("Version"),
                versions,
                list(versions).index(was.id) if was and was.id in versions else 0,
                lambda id_: shortened(f"v{versions[id_].number} {versions[id_].note}", 30),
                key=wizard.key(f"version:{summary.id}"),
                label_visibility="collapsed",
                placeholder=_("No version yet"),
                width=200,
            )
            st.link_button(_("Open set"), f"sets?set={summary.id}", icon=":material/open_in_new:", type="tertiary")
        version = versions.get(version_id)
        if version:
            st.caption(escaped(_about(version)))
            if unreviewed := generation.unreviewed(version.id):
                st.warning(
                    _("Generated cases that nobody has reviewed: {n:,}. They may be wrong.", n=unreviewed),
                    icon=":material/warning:",
                )
                links.link(_("Review them"), "generate", review=summary.id, icon=":material/fact_check:")
        if summary.pending or not versions:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f":orange[:material/edit: {_('The draft has changes that no version holds yet.')}]", width="content"
                )
                if st.button(_("Commit the draft and use it"), key=wizard.key(f"commit:{summary.id}"), size="small"):
                    with refusals.shown():
                        others = [id_ for id_ in wizard.entered.set_version_ids if id_ not in versions]
                        wizard.enter(set_version_ids=(*others, sets.commit(summary.id).id))
                        wizard.uncommitted = [id_ for id_ in wizard.uncommitted if id_ != summary.id]
                        wizard.redraw()
    return version


def _about(version: sets.SetVersion) -> str:
    labels, size = role_labels(version.scenarios), Nouns.of_cases(version.scenarios).n_cases(version.cases)
    columns = ", ".join([labels["query"], labels["reference"], *(column.header for column in version.columns)])
    return f"{size} · " + _("{label}: {value}", label=_("Columns"), value=columns)


def _narrow(wizard: Wizard, headers: list[str]) -> None:
    kept, sample, key = wizard.entered.filter, wizard.entered.sample, wizard.key
    st.session_state.setdefault(key("narrowed"), bool(kept or sample))
    with st.expander(
        _("Run only some of the cases"),
        key=key("narrow"),
        expanded=st.session_state[key("narrowed")],
        icon=":material/filter_alt:",
    ):
        st.caption(_("Conversations stay whole: one is kept if any of its turns matches."))
        kept = choose_values(
            wizard, "filter", kept, headers, _("Filter by a column"), _("No filter"), _("Keep these values")
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if st.toggle(_("Take a random sample"), sample is not None, key=key("sampled")):
                size = st.number_input(
                    _("Cases, with all their trials") if wizard.entered.trials else _("Conversations"),
                    1,
                    value=sample.conversations if sample else USUAL_SAMPLE,
                    key=key("size"),
                    width=170,
                )
                seed = st.number_input(
                    _("Seed"),
                    value=sample.seed if sample else 0,
                    key=key("seed"),
                    width=170,
                    help=_("The same seed draws the same sample."),
                )
                sample = tasks.Sample(conversations=size, seed=seed)
            else:
                sample = None
    wizard.enter(filter=kept, sample=sample)


def choose_values(
    wizard: Wizard,
    name: str,
    was: tasks.CaseFilter | None,
    headers: list[str],
    label: str,
    unset: str,
    values_label: str,
) -> tasks.CaseFilter | None:
    """Ask for a column, and for some of its values."""
    left, right = st.columns(2)
    # A select box can be cleared only if it is made with no index.
    st.session_state.setdefault(wizard.key(name), was.column if was and was.column in headers else None)
    if not (column := left.selectbox(label, headers, None, key=wizard.key(name), placeholder=unset)):
        return None
    counts = {value or "": count for value, count in tasks.column_values(wizard.entered, column)}
    before = [value or "" for value in was.values] if was and was.column == column else []
    values = right.multiselect(
        values_label,
        dict.fromkeys([*counts, *before]),
        before,
        lambda value: f"{shortened(value, 60) or _('(blank)')} · {counts.get(value, 0):,}",
        key=wizard.key(f"{name}:values:{column}"),
        placeholder=_("Choose"),
        select_all=False,
    )
    return tasks.CaseFilter(column=column, values=tuple(value or None for value in values))
