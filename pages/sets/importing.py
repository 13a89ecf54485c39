"""Upload, preview and import."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core import sets
from core.errors import AssayError
from core.settings import settings
from core.translations import _, n_
from pages.sets import parts, previewing
from pages.sets.previewing import Work
from pages.widgets import links, refusals
from pages.widgets.text import escaped


def show(into: sets.SetSummary | None) -> None:
    if into:
        links.link(escaped(into.name), "sets", icon=":material/arrow_back:", set=into.id)
    else:
        links.link(_("All sets"), "sets", icon=":material/arrow_back:")
    st.title(_("Import files"), anchor=False)
    if set_id := import_panel(f"import:{into.id if into else 'new'}", into=into, wait=False):
        links.go("sets", set=set_id)


def import_panel(key: str, *, into: sets.SetSummary | None = None, wait: bool = True) -> int | None:
    """Import a new set, or into one. Like a button, it gives the set's id once, and is then empty again.

    A large import runs in the background. With `wait`, the panel shows its progress and gives the id at the end.
    """
    if waited := st.session_state.get(f"{key}:waiting"):
        return _waiting(key, waited)
    with st.container(horizontal=True, vertical_alignment="center"):
        # Any type and size is let through, so that core's refusal can say what to do.
        files = st.file_uploader(
            _(
                "Excel, CSV, TSV, JSON, JSON Lines or zip, with a column of queries. Up to {megabytes:g} MB a file.",
                megabytes=settings().max_upload_mb,
            ),
            accept_multiple_files=True,
            key=_uploader(key),
            disabled=parts.read_only(),
        )
        parts.template_button(f"{key}:template")
    if not files:
        st.session_state.pop(f"{key}:work", None)
        return None
    with refusals.shown():
        if set_id := _review(key, files, into):
            st.session_state.pop(f"{key}:work")
            st.session_state[f"{key}:round"] = st.session_state.get(f"{key}:round", 0) + 1
            if not wait:
                return set_id
            st.session_state[f"{key}:waiting"] = set_id
            st.rerun()
    return None


def under_way(key: str) -> bool:
    return bool(st.session_state.get(_uploader(key)))


def _uploader(key: str) -> str:
    return f"{key}:files:{st.session_state.get(f'{key}:round', 0)}"


def _waiting(key: str, set_id: int) -> int | None:
    del st.session_state[f"{key}:waiting"]
    status = sets.get(set_id).status
    if status.busy:
        st.session_state[f"{key}:waiting"] = set_id
        parts.progress(set_id)
    elif status.state == "failed":
        st.error(escaped(parts.status_text(status)), icon=":material/error:")
        st.button(_("Dismiss"), key=f"{key}:dismiss")
    return set_id if status.state == "ready" else None


def _review(key: str, files: list[UploadedFile], into: sets.SetSummary | None) -> int | None:
    work = _work(key, files)
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        target = _target(work, files, into)
    outcome = st.container()
    preview = work.preview(into if target.mode == "append" else None)
    with outcome:
        if into and into.cases and target.mode == "overwrite":
            st.caption(
                _("The files replace all of the draft. What it holds now stays as a version, so nothing is lost.")
            )
        if isinstance(preview, AssayError):
            refusals.show(preview)
        else:
            previewing.findings(work, preview)
    previewing.sheets(work)
    if isinstance(preview, AssayError):
        return None
    blocked = not preview.cases or any(fault.row is None for fault in preview.faults)
    count = len(preview.cases)
    label = n_("Import {n} case", "Import {n} cases", count)
    if preview.faults and not blocked:
        label = n_("Import the {n} valid row", "Import the {n} valid rows", count)
    if not bar.button(label, key=f"{work.key}:import", type="primary", disabled=blocked):
        return None
    options = work.options().model_copy(update={"skip_invalid": bool(preview.faults)})
    with outcome, refusals.shown(), st.spinner(_("Importing")):
        if count > sets.INLINE_ROWS:
            return sets.start_import([sets.Upload(file.name, file) for file in files], target, options)
        return sets.import_sheets(work.sheets, target, options).version.set_id
    return None


def _work(key: str, files: list[UploadedFile]) -> Work:
    """Reading is slow, so it is done once for these files and their encodings."""
    ids = [file.file_id for file in files]
    work: Work | None = st.session_state.get(f"{key}:work")
    place = st.empty()
    if work is None or work.file_ids != ids or work.stale:
        place.progress(0.0, _("Reading the files"))

        def tell(share: float) -> None:
            place.progress(min(share, 1.0), _("Reading the files"))

        # Adding a file keeps what was chosen for the ones before it.
        same = work if work and work.file_ids == ids[: len(work.file_ids)] else Work("", [], [], {})
        read = sets.read_files([sets.Upload(file.name, file) for file in files], same.options(), tell)
        work = Work(f"{key}:{ids[0]}", ids, read, same.choices, same.rename_sessions, same.encodings)
        st.session_state[f"{key}:work"] = work
        place.empty()
    return work


def _target(work: Work, files: list[UploadedFile], into: sets.SetSummary | None) -> sets.Target:
    if into is None:
        suggested = sets.free_name(sets.name_for(files[0].name))
        name = st.text_input(_("Name"), suggested, key=f"{work.key}:name", width=320)
        return sets.Target(name=name, description=st.text_input(_("Description"), key=f"{work.key}:description"))
    modes: dict[sets.Mode, str] = {"append": _("Append to the set"), "overwrite": _("Overwrite the set")}
    # A set's own export, appended, would double it.
    exported = any(source.layout and source.layout.id_column is not None for source in work.sources())
    mode = st.radio(
        _("How"), list(modes), int(exported), modes.__getitem__, f"{work.key}:mode", horizontal=True, width="stretch"
    )
    return sets.Target(into.id, mode)
