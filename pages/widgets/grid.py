"""A grid that loses no edit.

The browser keeps each edit, through reloads, and sends it again until the server has acknowledged it. The server's
rows are the truth: the grid shows them with its unacknowledged edits on top, so a refused edit reverts by itself.
Keep one key for a grid across pages, filters and sort orders, and put in it what the rows belong to ("cases:3").
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st
from st_aggrid import AgGrid, JsCode, StAggridTheme

from core import caller
from core.translations import _
from pages.widgets import edits
from pages.widgets.edits import Edit as Edit
from pages.widgets.text import escaped

_MAIN, _TYPING, _PASTE = (
    Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8") for name in ("grid", "grid_typing", "grid_paste")
)
SCRIPT = JsCode(f"(ready) => ({_MAIN})(ready, {_TYPING}, {_PASTE})")
ROW_HEIGHT, HEADER_HEIGHT = 40, 34
#: The height that shows ten rows.
TEN_ROWS = 440
MOST_REFUSALS = 20


@dataclass(frozen=True)
class GridColumn:
    field: str
    header: str
    #: Pixels. Without it the column shares the room that is left.
    width: int | None = None
    editable: bool = False
    #: Edited in a box of several lines.
    long: bool = False
    #: Stored value to label. An editable one is a drop-down list, or takes a value's first letter.
    #: None may be listed as "".
    choices: Mapping[str, str] | None = None
    #: Stored value to "good", "bad" or "muted".
    tones: Mapping[str, str] | None = None
    numeric: bool = False
    #: The page does the sorting, in SQL: see `sorting`.
    sortable: bool = False
    pinned: bool = False
    #: Shown as a link. A click on it is reported by `opened`.
    opens: bool = False
    #: Its values are lists from `attachments.items`.
    attachments: bool = False


class Sort(NamedTuple):
    field: str
    descending: bool


def grid(
    key: str,
    rows: Sequence[Mapping[str, Any]],
    columns: Sequence[GridColumn],
    *,
    save: edits.Save | None = None,
    add: edits.Add | None = None,
    more: bool = False,
    selectable: bool = False,
    height: int = TEN_ROWS,
) -> list[str]:
    """Draw one page of rows, each with an "id", and give the selected ids. `save` refuses by raising AssayError.

    `save` runs before the page does, so figures above the grid follow an edit. It must not call Streamlit.
    Nor must `add`, which takes the rows of a pasted block that reach past the last row, by field. They are refused
    without it, or if `more` says that a next page follows.
    """
    inbox = edits.inbox(key)
    sent = st.session_state.get(key) or {}
    inbox.open(key, save, add)
    if inbox.receive(sent.get("edits", [])):
        # The callback was skipped, so the rows were read before these edits were saved.
        st.rerun()
    state = {
        "key": key,
        "owner": edits.owner(),
        "language": caller.current().language,
        "adds": add is not None,
        "more": more,
        "rows": [{**row, "id": str(row["id"])} for row in rows],
        "columns": [asdict(column) for column in columns],
        "acknowledged": edits.acknowledged(sent.get("edits", [])),
        "selectionRound": inbox.selection_round,
        # For a frame that has just been drawn afresh.
        "sort": sorting(key),
        "hasSelection": bool(sent.get("selected")),
        "texts": {"empty": _("Nothing to show"), "saving": _("Saving…")},
    }
    selection = {"rowSelection": {"mode": "multiRow", "enableClickSelection": False}} if selectable else {}
    AgGrid(
        # These never change, because a change would close an open editor.
        gridOptions={"onGridReady": SCRIPT, "getRowId": JsCode("p => p.data.id")} | selection | OPTIONS,
        # The one argument that the component hands to the browser and never acts on again.
        pro_assets=[{"assay": state}],
        key=key,
        height=min(height, HEADER_HEIGHT + 18 + ROW_HEIGHT * max(len(rows), 4 if save else 2)),
        theme=StAggridTheme(base="quartz"),
        update_on=[],
        data_return_mode="CUSTOM",
        custom_jscode_for_grid_return=JsCode("() => null"),
        callback=lambda response: inbox.receive((response.raw_data or {}).get("edits", [])),
        allow_unsafe_jscode=True,
        use_json_serialization=False,
    )
    _show_refusals(key, inbox)
    shown = {str(row["id"]) for row in rows}
    current = sent.get("selectionRound") == inbox.selection_round
    return [row_id for row_id in sent.get("selected", []) if row_id in shown and current]


def sorting(key: str) -> Sort | None:
    """Return the sort order of the header that was clicked. Read it before reading the rows."""
    sent, inbox = st.session_state.get(key) or {}, edits.inbox(key)
    if inbox.save:
        # An interrupted run may still be saving, and the rows must not be read before it has.
        inbox.receive(sent.get("edits", []))
    sort = sent.get("sort")
    return Sort(sort["field"], sort["descending"]) if sort else None


def opened(key: str) -> str | None:
    """Return the id of the row whose link was clicked. Like a button, it says so once."""
    inbox, click = edits.inbox(key), (st.session_state.get(key) or {}).get("opened")
    if not click or click["id"] == inbox.last_opened:
        return None
    inbox.last_opened = click["id"]
    return str(click["row"])


def clear_selection(key: str) -> None:
    edits.inbox(key).selection_round += 1


OPTIONS = {
    "columnDefs": [],
    # It may be drawn before the first rows and texts arrive, so a style fills it in.
    "overlayNoRowsTemplate": '<span id="empty"></span>',
    "rowHeight": ROW_HEIGHT,
    "headerHeight": HEADER_HEIGHT,
    "stopEditingWhenCellsLoseFocus": True,
    "enterNavigatesVerticallyAfterEdit": True,
    "suppressFieldDotNotation": True,
    "suppressMultiSort": True,
    "suppressScrollOnNewData": True,
    "suppressDragLeaveHidesColumns": True,
    "enableCellTextSelection": True,
    "ensureDomOrder": True,
    "animateRows": False,
    "tooltipShowDelay": 700,
    "selectionColumnDef": {"pinned": "left", "width": 44},
}


def _show_refusals(key: str, inbox: edits.Inbox) -> None:
    """Show refused edits, with what was typed, until dismissed, so that quick typing can't hide or lose one."""
    refused = inbox.refused[edits.owner()]
    if refused and refused[-1] is not inbox.announced:
        # Under a full grid they are off the screen.
        st.toast(_("Something wasn't saved. The reason is under the grid."), icon=":material/undo:", duration="long")
        inbox.announced = refused[-1]
    for reason, typed in refused[:MOST_REFUSALS]:
        st.error(escaped(_("Not saved: {reason}", reason=reason)), icon=":material/undo:")
        if typed:
            st.code(typed, language=None, wrap_lines=True, height=80)

    def dismiss() -> None:
        del refused[:MOST_REFUSALS]

    if len(refused) > MOST_REFUSALS:
        st.caption(_("Others that weren't saved: {n:,}. Dismiss these to see them.", n=len(refused) - MOST_REFUSALS))
    if refused:
        st.button(_("Dismiss"), key=f"{key}:dismiss", on_click=dismiss)
