"""Committing a review. It asks first about unsaved corrections, and then about unreviewed and flagged cases."""

from typing import NoReturn

import streamlit as st

from core import generation, sets
from core.text import shortened
from core.translations import _, msg, n_
from pages.generate import corrections
from pages.generate.corrections import Correction
from pages.widgets import dialogs
from pages.widgets.text import escaped

LISTED = 5


def begin(set_id: int) -> None:
    counts = generation.review_counts(set_id)
    if counts["unreviewed"] or counts["flagged"] or corrections.unsaved(set_id):
        dialogs.show(msg("Commit version"), _ask, set_id, width="medium")
    else:
        _commit(set_id)


def _ask(set_id: int) -> None:
    if typed := corrections.unsaved(set_id):
        _ask_about_corrections(typed)
        return
    counts, total, going = generation.review_counts(set_id), sets.get(set_id).cases, generation.not_accepted(set_id)
    st.markdown(
        _(
            "Cases in this version: {total:,}. Unreviewed: {unreviewed:,}. Flagged: {flagged:,}.",
            total=total,
            unreviewed=counts["unreviewed"],
            flagged=counts["flagged"],
        )
    )
    if can_drop := 0 < len(going) < total:
        st.caption(
            _("Keeping only the accepted takes the unreviewed cases out of the draft. Earlier versions keep them.")
        )
        if later := len(going) - counts["unreviewed"]:
            st.warning(
                n_(
                    "{n} accepted turn would go too, since it follows an unreviewed one.",
                    "{n} accepted turns would go too, since they follow unreviewed ones.",
                    later,
                )
            )
    with st.container(horizontal=True, horizontal_alignment="right"):
        if st.button(_("Cancel"), "commit:cancel"):
            dialogs.close()
        dropping = can_drop and st.button(_("Keep only the accepted ({n:,})", n=total - len(going)), "commit:accepted")
        everything = st.button(_("Commit all ({n:,})", n=total), "commit:all", type="primary")
    if dropping:
        generation.keep_accepted(set_id)
    if dropping or everything:
        _commit(set_id)


def _ask_about_corrections(typed: list[Correction]) -> None:
    told = n_(
        "You corrected {n} case and haven't accepted it:",
        "You corrected {n} cases and haven't accepted them:",
        len(typed),
    )
    queries = [f"- {escaped(shortened(' '.join(each.case.query.split()), 80))}" for each in typed[:LISTED]]
    st.warning("\n".join([told, *queries, *(["- …"] if len(typed) > LISTED else [])]), icon=":material/edit:")
    if outdated := next((each for each in typed if each.is_outdated()), None):
        query = shortened(outdated.case.query, 80)
        st.error(escaped(_("Someone else has edited “{query}” meanwhile. Settle that on its card first.", query=query)))
    with st.container(horizontal=True, horizontal_alignment="right"):
        if st.button(_("Cancel"), "commit:cancel"):
            dialogs.close()
        discarding = st.button(_("Discard my corrections"), "commit:discard")
        accepting = st.button(_("Accept my corrections"), "commit:accept", type="primary", disabled=bool(outdated))
    if accepting or discarding:
        for each in typed:
            (each.accept if accepting else each.form.clear)()
        st.rerun()


def _commit(set_id: int) -> NoReturn:
    version = sets.commit(set_id, _("Reviewed generated cases"))
    if left := generation.unreviewed(version.id):
        dialogs.close(
            _("Version {n} holds your review so far. Unreviewed cases in it: {m:,}.", n=version.number, m=left)
        )
    dialogs.close(_("Version {n} holds your review.", n=version.number))
