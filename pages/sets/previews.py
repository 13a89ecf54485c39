"""What an import has understood of each sheet, and the user's corrections to that."""

from functools import partial
from typing import Any

import streamlit as st

from core import sets
from core.encodings import ENCODINGS
from core.text import shortened
from core.translations import _, n_
from pages.sets import logs
from pages.sets.work import Work
from pages.widgets import attachments, grid, pagination
from pages.widgets.download import download_button
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped

PAGE_SIZE = 50
MOST_LISTED = 1000
#: Characters of a custom cell.
SHOWN = 2000
SERIOUS = (
    *("encoding_unsure", "numbers_rounded", "digits_lost", "characters_lost", "already_in_set"),
    *("answer_is_output", "queries_are_json", "cells_cut", "time_unreadable", "not_converted"),
    *("attachments_are_text", "pictures_left_out", "pictures_among_answers", "files_unused", "attachments_unmasked"),
)


def findings(work: Work, preview: sets.Preview) -> None:
    for fault in preview.faults:
        if fault.row is None:
            st.error(escaped(fault.located), icon=":material/error:")
    if faults := [fault for fault in preview.faults if fault.row]:
        title = n_(
            "{n} fault. Mend the file and upload it again, or import the valid rows.",
            "{n} faults. Mend the file and upload it again, or import the valid rows.",
            len(faults),
        )
        with st.expander(title, expanded=True, icon=":material/warning:", key=f"{work.key}:faults:open"):
            left, right = st.columns([5, 1])
            with left.container(height=110 if len(faults) > 4 else "content", border=False):
                st.text("\n".join(str(fault.located) for fault in faults[:MOST_LISTED]))
            with right:
                make, name = partial(sets.faults_as_csv, faults), sets.file_name(_("Import faults"), "csv")
                download_button(_("All faults"), make, name, f"{work.key}:faults", width="stretch")
    if held := sum(len(source.in_set) for source in preview.sources):
        label = n_("Skip the {n} case that the set already has", "Skip the {n} cases that the set already has", held)
        _switch(work, "skip_existing", label)
    if preview.shared_sessions:
        renames = [f"{old} → {new[0]}" for old, new in preview.shared_sessions.items()]
        label = _(
            "Rename the sessions whose ids are already used: {renames}", renames=shortened(", ".join(renames), 120)
        )
        _switch(work, "rename_sessions", label)
    if work.duplicates:
        title = n_("{n} likely duplicate", "{n} likely duplicates", len(work.duplicates))
        with st.expander(title, icon=":material/content_copy:", key=f"{work.key}:duplicates:open"):
            with st.container(height=110 if len(work.duplicates) > 4 else "content", border=False):
                st.text("\n".join(str(duplicate.message) for duplicate in work.duplicates[:MOST_LISTED]))
            st.button(_("Drop the duplicates"), key=f"{work.key}:duplicates", on_click=_drop_duplicates, args=(work,))
    _remarks(work)


def _switch(work: Work, option: str, label: str) -> None:
    key = f"{work.key}:{option}"

    def changed() -> None:
        setattr(work, option, st.session_state[key])

    st.checkbox(escaped(label), getattr(work, option), key=key, on_change=changed)


def _remarks(work: Work) -> None:
    """Show the import's warnings. Those that may change a score stand out, and one that doubts rows can drop them."""

    def drop(index: int, rows: tuple[int, ...]) -> None:
        work.choose(index, dropped_rows=work.choice(index).dropped_rows.union(rows))

    quiet = []
    for index, remarks in enumerate(work.remarks):
        for remark in remarks:
            if not remark.rows and remark.code not in SERIOUS:
                quiet.append(str(remark))
                continue
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":orange[:material/warning:] {escaped(remark)}", width="stretch")
                if remark.rows:
                    label = n_("Drop this row", "Drop these {n} rows", len(remark.rows))
                    st.button(label, key=f"{work.key}:{index}:{remark.code}", on_click=drop, args=(index, remark.rows))
    if quiet:
        st.caption(escaped("\n".join(quiet)))


def _drop_duplicates(work: Work) -> None:
    for index in range(len(work.sheets)):
        rows = {duplicate.row for duplicate in work.duplicates if duplicate.sheet == index}
        work.choose(index, dropped_rows=work.choice(index).dropped_rows | rows)


def sheets(work: Work) -> None:
    sources = work.sources()
    listed = [index for index, source in enumerate(sources) if source.sheet.rows or source.included]
    listed += [index for index, source in enumerate(sources) if source.sheet.refusal and index not in listed]
    if len(listed) > 1:
        _include(work, sources, listed)
    if not (
        shown := [
            index
            for index in listed
            if sources[index].included and (sources[index].layout or sources[index].sheet.decoding)
        ]
    ):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        index = shown[0]
        if len(shown) > 1:
            titles = {index: sources[index].title for index in shown}
            index = st.selectbox(
                _("Sheet"),
                shown,
                format_func=titles.__getitem__,
                key=f"{work.key}:sheet",
                on_change=pagination.rewind,
                args=("preview",),
                width=260,
            )
        source = sources[index]
        _encoding(work, index, source.sheet)
        chatty = source.is_log or (source.format and any(case.session_id for case in source.cases))
        as_chats = bool(chatty and not source.refusal) and _view(work, source) == "chats"
        if source.layout and not as_chats:
            _layout(work, index, source.sheet, source.layout)
    if as_chats:
        logs.chats(work, index, source)
    elif source.layout:
        _rows(work, index, source, source.layout)


def _view(work: Work, source: sets.ParsedSheet) -> str | None:
    """Ask how to show a log. A table opens as rows, since its columns may need mapping."""
    views, converted = {"chats": _("Chats"), "rows": _("Rows")}, isinstance(source.sheet, sets.ConvertedSheet)
    return st.segmented_control(
        _("View"),
        views,
        default="chats" if converted else "rows",
        required=True,
        format_func=views.__getitem__,
        key=f"{work.key}:view:{converted}",
        label_visibility="collapsed",
        on_change=pagination.rewind,
        args=("preview",),
    )


def _encoding(work: Work, index: int, sheet: sets.Sheet) -> None:
    """Draw the choice of a file's encoding. A Unicode file leaves nothing to choose, and gets no box."""
    if not sheet.decoding:
        return
    key, used = f"{work.key}:{index}:encoding", sheet.decoding.encoding
    if used.lower().startswith(("utf", "ascii")) and sheet.file not in work.encodings:
        return

    def changed() -> None:
        work.encodings[sheet.file], work.stale = st.session_state[key], True
        # Headers that were chosen in one encoding don't exist in another.
        work.choose(index, mapping={})

    st.session_state[key] = used or None
    names = list(dict.fromkeys(filter(None, [*ENCODINGS, used])))
    st.selectbox(_("Encoding"), names, key=key, on_change=changed, placeholder="—", width=170)


def _include(work: Work, sources: list[sets.ParsedSheet], listed: list[int]) -> None:
    key = f"{work.key}:included:{len(listed)}"

    def changed() -> None:
        for index in listed:
            work.choose(index, include=index in st.session_state[key])

    titles = {index: escaped(sources[index].title) for index in listed}
    st.session_state[key] = [index for index in listed if sources[index].included]
    st.pills(
        _("Sheets to import"),
        listed,
        selection_mode="multi",
        format_func=titles.__getitem__,
        key=key,
        on_change=changed,
    )


def _layout(work: Work, index: int, sheet: sets.Sheet, layout: sets.Layout) -> None:
    """Draw the boxes for the header row and roles as core understood them. A change in one becomes a choice."""
    key = f"{work.key}:{index}"

    def header_changed() -> None:
        work.choose(index, header_row=st.session_state[f"{key}:header"], mapping={})

    def role_changed(role: str) -> None:
        roles = {**layout.roles, role: st.session_state[f"{key}:{layout.header_row}:{role}"]}
        mapping = {
            name: layout.headers[column] if (column := roles.get(name, -1)) >= 0 else None for name in sets.ROLES
        }
        # A column has one role, so the role that had it lets go.
        mapping |= {name: None for name in mapping if name != role and mapping[name] == mapping[role]}
        if role == "session_id" and role not in layout.roles and mapping["turn"] is None:
            # Without sessions no turn column was looked for.
            del mapping["turn"]
        work.choose(index, header_row=layout.header_row, mapping=mapping)

    if layout.header_row:
        st.session_state[f"{key}:header"] = layout.header_row
        numbers = [row.number for row in sheet.rows[:100]]
        st.selectbox(_("Header row"), numbers, key=f"{key}:header", on_change=header_changed, width=110)
    usable = sorted([*layout.roles.values(), *layout.custom])
    headers = {-1: "—"} | {column: shortened(layout.headers[column], 40) for column in usable}
    roles = ["query", "reference", "session_id", "turn"]
    if isinstance(sheet, sets.ConvertedSheet):
        # A format's reader has settled the others.
        roles = roles[:2] if sheet.format.maps_query else ["reference"]
    for role in roles:
        box = f"{key}:{layout.header_row}:{role}"
        st.session_state[box] = layout.roles.get(role, -1)
        label = role_labels(layout.scenarios)[role]
        st.selectbox(label, headers, format_func=headers.__getitem__, key=box, on_change=role_changed, args=(role,))


def _rows(work: Work, index: int, source: sets.ParsedSheet, layout: sets.Layout) -> None:
    key, dropped = f"{work.key}:{index}:rows", work.choice(index).dropped_rows
    columns = [grid.GridColumn("line", _("Row"), 64, numeric=True, pinned=True)]
    if source.refusal:
        # With no query there are no cases yet, so the rows are shown as they stand.
        under = [row for row in source.sheet.rows if row.number > layout.last_header_row]
        total, offset = len(under), pagination.window("preview", len(under), PAGE_SIZE).offset
        rows: list[dict[str, Any]] = [
            {"id": row.number, "line": source.line(row.number)}
            | {f"c{column}": text for column, text in enumerate(row.cells)}
            for row in under[offset : offset + PAGE_SIZE]
        ]
        usable = sorted([*layout.roles.values(), *layout.custom])[:60]
        columns += [grid.GridColumn(f"c{column}", layout.headers[column]) for column in usable]
    else:
        total, offset = len(source.cases), pagination.window("preview", len(source.cases), PAGE_SIZE).offset
        faults = {fault.case_row: fault.problem for fault in reversed(source.faults)}
        rows = [
            {"id": case.row, "line": source.line(case.row), "fault": str(faults.get(case.row, ""))}
            | {role: getattr(case, role) for role in sets.ROLES}
            | {"attachments": attachments.items(case.attachments, source.sheet.spool)}
            | {
                f"c{column}": shortened(case.cells.get(header, ""), SHOWN)
                for column, header in enumerate(source.headers)
            }
            for case in source.cases[offset : offset + PAGE_SIZE]
        ]
        if faults:
            columns.append(grid.GridColumn("fault", _("Fault"), 240, tones={row["fault"]: "bad" for row in rows}))
        if "session_id" in layout.roles:
            columns += [grid.GridColumn("session_id", _("Session"), 110), grid.GridColumn("turn", _("Turn"), 70)]
        columns += [grid.GridColumn(role, role_labels(layout.scenarios)[role]) for role in ("query", "reference")]
        if source.sheet.attached:
            columns.append(grid.GridColumn("attachments", _("Attachments"), 180, attachments=True))
        columns += [grid.GridColumn(f"c{column}", header) for column, header in enumerate(source.headers)]
    selected = grid.grid(key, rows, columns, selectable=True, height=318)

    def drop(numbers: frozenset[int]) -> None:
        work.choose(index, dropped_rows=numbers)
        grid.clear_selection(key)

    with st.container(horizontal=True, vertical_alignment="center"):
        more = dropped | set(map(int, selected))
        st.button(_("Drop selected rows"), key=f"{key}:drop", on_click=drop, args=(more,), disabled=not selected)
        if dropped:
            label = n_("Bring back {n} dropped row", "Bring back {n} dropped rows", len(dropped))
            st.button(label, key=f"{key}:undo", on_click=drop, args=(frozenset(),))
        pagination.pager("preview", total, PAGE_SIZE)
