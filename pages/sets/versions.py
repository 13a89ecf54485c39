"""A set's versions: committing one, comparing any two, and restoring one."""

from collections.abc import Iterator

import streamlit as st

from core import attachments, sets
from core.translations import _
from pages.sets import parts
from pages.widgets import dialogs, pagination, refusals
from pages.widgets.confirm import confirm
from pages.widgets.forms import Form
from pages.widgets.history import version_table
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped

PAGE_SIZE = 50
_DRAFT = 0


def show(summary: sets.SetSummary) -> None:
    versions = sets.versions(summary.id)
    if not versions:
        st.info(_("There is no version yet. Commit the draft to make one: tasks run on versions, which never change."))
        return
    numbers = [version.number for version in versions]
    left, right = st.columns([2, 3], gap="medium")
    with left:
        version_table(versions)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            key = f"versions:{summary.id}:{len(numbers)}"
            number = st.selectbox(_("Version"), numbers, format_func=_name, key=key, width=100)
            parts.download_menu(summary, number, _("Download"))
            if not parts.read_only() and st.button(_("Restore into the draft")):
                _restore(summary, number)
    with right:
        _compare(summary, [_DRAFT, *numbers])


def commit(summary: sets.SetSummary) -> None:
    if summary.latest_version and not summary.pending:
        st.toast(_("Nothing has changed since v{n}.", n=summary.latest_version))
    else:
        dialogs.show(_("Commit v{n}", n=summary.latest_version + 1), _commit, summary.id)


def _commit(set_id: int) -> None:
    with Form(f"set:{set_id}:commit") as form:
        if latest := sets.get(set_id).latest_version:
            _summarise(sets.difference(set_id, latest, None, limit=0))
        with st.form(form.key("form"), border=False):
            note = form.field(st.text_input, "note", _("Note"), placeholder=_("What changed, and why"))
            if st.form_submit_button(_("Commit"), type="primary"):
                with refusals.shown():
                    sets.commit(set_id, note)
                    form.clear()
                    dialogs.close()


def _name(number: int) -> str:
    return f"v{number}" if number else _("Draft")


def _restore(summary: sets.SetSummary, number: int) -> None:
    what_goes = _("The draft becomes what v{n} holds. No version changes.", n=number)
    if summary.pending:
        what_goes += "\n" + _("The draft's uncommitted changes are lost. To keep them, commit first.")
    confirm(_("Restore v{n}?", n=number), what_goes, lambda: sets.restore(summary.id, number), verb=_("Restore"))


def _compare(summary: sets.SetSummary, numbers: list[int]) -> None:
    newer = 0 if summary.pending or len(numbers) == 2 else 1
    key = f"compare:{summary.id}:{len(numbers)}:{newer}"
    with st.container(horizontal=True):
        before, after = (
            st.selectbox(
                label,
                numbers,
                index,
                _name,
                f"{key}:{index}",
                width=140,
                on_change=pagination.rewind,
                args=("changes",),
            )
            for label, index in ((_("From version"), newer + 1), (_("To version"), newer))
        )
    counts = sets.difference(summary.id, before or None, after or None, limit=0).counts
    total = counts["added"] + counts["changed"] + counts["removed"]
    offset, limit = pagination.window("changes", total, PAGE_SIZE)
    difference = sets.difference(summary.id, before or None, after or None, offset=offset, limit=limit)
    _summarise(difference)
    if total:
        kinds = {"added": "+ " + _("Added"), "changed": "~ " + _("Changed"), "removed": "− " + _("Removed")}
        query, changes = role_labels(summary.scenarios)["query"], _rows(difference, summary.scenarios)
        headers = {"kind": " ", "query": query, "before": _name(before), "after": _name(after)}
        rows = [dict.fromkeys(headers, "") | row | {"kind": kinds[row["kind"]]} for row in changes]
        widths = {"kind": 90, "query": 200, "before": 210, "after": 210}
        columns = {name: st.column_config.TextColumn(label, width=widths[name]) for name, label in headers.items()}
        st.dataframe(rows, column_config=columns, hide_index=True, row_height=54, height=min(310, 38 + 54 * len(rows)))
        pagination.pager("changes", total, PAGE_SIZE)


def _summarise(difference: sets.VersionDifference) -> None:
    lines = [_("Cases: {added:,} added, {changed:,} changed, {removed:,} removed.", **difference.counts)]
    if difference.counts["moved"]:
        lines.append(_("The order of the cases may differ."))
    before, after = ({c.id: c for c in side} for side in (difference.columns_before, difference.columns_after))
    for column_id, column in (before | after).items():
        if column_id not in before:
            lines.append(_("Column “{header}” added.", header=column.header))
        elif column_id not in after:
            lines.append(_("Column “{header}” removed.", header=column.header))
        elif (old := before[column_id].header) != column.header:
            lines.append(_("Column “{old}” renamed “{header}”.", old=old, header=column.header))
        elif before[column_id] != column:
            lines.append(_("Column “{header}” has a new description.", header=column.header))
    st.markdown(escaped(" ".join(lines)))


def _rows(difference: sets.VersionDifference, scenarios: bool) -> Iterator[dict[str, str]]:
    """Yield the table rows of a difference. A changed case has a row for each cell that differs."""
    old_labels, labels = (
        parts.labels(each, scenarios) for each in (difference.columns_before, difference.columns_after)
    )
    for change in difference.changes:
        before, after = change.before, change.after
        if before and after:
            for field, label in labels.items():
                if before.text(field) != after.text(field):
                    old, new = (f"{label}: {_text(case, field)}" for case in (before, after))
                    yield {"kind": "changed", "query": after.query, "before": old, "after": new}
        elif after:
            yield {"kind": "added", "query": after.query, "after": _rest(after, labels)}
        elif before:
            yield {"kind": "removed", "query": before.query, "before": _rest(before, old_labels)}


def _text(case: sets.SetCase, field: str) -> str:
    if field != attachments.COLUMN:
        return case.text(field) or ""
    # A file may be replaced by another of its name.
    return ", ".join(each.url or f"{each.name} ({(each.sha256 or '')[:6]})" for each in case.attachments)


def _rest(case: sets.SetCase, labels: dict[str, str]) -> str:
    return "\n".join(
        f"{label}: {text}" for field, label in labels.items() if field != "query" and (text := _text(case, field))
    )
