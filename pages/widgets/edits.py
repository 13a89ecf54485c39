"""The server's half of a grid's queue of edits: each is saved once, in order, even after its grid has left the page.

An edit names the person who made it, and waits in the browser while anyone else is at that tab.
"""

import csv
import io
import logging
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from core import caller, form_drafts
from core.errors import AssayError
from core.text import folded
from core.translations import _
from pages.widgets import refusals, visitor

log = logging.getLogger("assay.pages")

REMEMBERED_EDITS = 50_000
REMEMBERED_GRIDS = 100
_COURIER = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_INBOXES = "grid:inboxes"


class Edit(NamedTuple):
    """An edit of one cell. A blank cell is None. `old` is what this person saw."""

    row_id: str
    field: str
    old: Any
    new: str | None


class RefusedEdit(NamedTuple):
    reason: str
    #: What was typed or pasted, where that is worth copying.
    typed: str = ""


Save = Callable[[Edit], object]
Add = Callable[[list[dict[str, str]]], object]


@dataclass
class Inbox:
    """Receives a grid's edits. It is a plain object, as Streamlit may stop a run at any touch of its own state."""

    save: Save | None = None
    add: Add | None = None
    #: The refusals that are on show, by owner.
    refused: defaultdict[str, list[RefusedEdit]] = field(default_factory=lambda: defaultdict(list))
    #: The last of them that a toast has pointed to.
    announced: RefusedEdit | None = None
    selection_round: int = 0
    last_opened: str | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def open(self, key: str, save: Save | None, add: Add | None) -> None:
        self.save, self.add, mine = save, add, (owner(), key)
        with _grids_lock:
            _grids.pop(mine, None)
            if save:
                _grids[mine] = save, add
            if len(_grids) > REMEMBERED_GRIDS:
                _grids.popitem(last=False)

    def receive(self, edits: Sequence[Mapping[str, Any]]) -> bool:
        """Save this person's edits that are new, in order, and say whether there were any."""
        me = owner()
        # An interrupted run overlaps with the next one.
        with self.lock:
            fresh = [edit for edit in edits if edit["id"] not in _saved and edit.get("owner") == me]
            for item in fresh:
                self.refused[me] += self._take_rest(item["rest"]) if "rest" in item else self._take_edit(item)
                _saved[item["id"]] = None
                if len(_saved) > REMEMBERED_EDITS:
                    _saved.popitem(last=False)
        return bool(fresh)

    def _take_edit(self, item: Mapping[str, Any]) -> list[RefusedEdit]:
        edit = Edit(item["row"], item["field"], item["old"], item["new"])
        reason = _refusal(partial(self.save, edit)) if self.save else _("This grid can't be edited now.")
        return [RefusedEdit(reason, edit.new if edit.new and len(edit.new) > 12 else "")] if reason else []

    def _take_rest(self, rest: Mapping[str, Any]) -> list[RefusedEdit]:
        """Add or refuse the part of a pasted block that found no cell."""
        if rest.get("tooLarge"):
            return [RefusedEdit(_("This is too much to paste. Paste it in parts, or upload it as a file."))]
        refused, below, reason = [], rest["below"], None
        if skipped := rest["skipped"]:
            no_cell = _(
                "Pasted cells that fell outside the columns you can edit, or aren't among a column's choices: {n:,}.",
                n=len(skipped),
            )
            refused.append(RefusedEdit(no_cell, _as_block([[text] for text in skipped])))
        if below and rest["more"]:
            reason = _("Pasted rows past the end of this page: {n:,}. Copy them to the next page.", n=len(below))
        elif below and self.add:
            rows = [{name: text for name, text in zip(rest["fields"], row, strict=False) if name} for row in below]
            if problem := _refusal(partial(self.add, rows)):
                reason = _("Pasted rows that couldn't be added: {n:,}. {problem}", n=len(below), problem=problem)
        elif below:
            reason = _("Pasted rows past the last one shown: {n:,}. Rows can't be added here.", n=len(below))
        return [*refused, RefusedEdit(reason, _as_block(below))] if reason else refused


# For the whole process, so that an edit sent again after a reload isn't applied twice.
_saved: OrderedDict[str, None] = OrderedDict()
# By owner and key, so that a person who has signed in again needn't open the grid for its edits to be saved.
_grids: OrderedDict[tuple[str, str], tuple[Save, Add | None]] = OrderedDict()
_grids_lock = threading.Lock()


def owner() -> str:
    """Return an id for the person at this tab. Without sign-in, that is this browser and the name given in it."""
    return form_drafts.id_of(st.session_state[visitor.OWNER], f"edits of {folded(caller.current().name)}")


def acknowledged(edits: Sequence[Mapping[str, Any]]) -> list[str]:
    """List the ids of the edits that were saved or refused."""
    return [edit["id"] for edit in edits if edit["id"] in _saved]


def inbox(key: str) -> Inbox:
    inboxes: dict[str, Inbox] = st.session_state.setdefault(_INBOXES, {})
    return inboxes.setdefault(key, Inbox())


def courier() -> None:
    """Bring in the edits that a grid still held when it left the screen. This runs on every page."""
    sent, me = (st.session_state.get("grid:courier") or {}).get("queues") or {}, owner()
    inboxes: dict[str, Inbox] = st.session_state.setdefault(_INBOXES, {})
    with _grids_lock:
        inboxes |= {key: Inbox(*how) for (whose, key), how in _grids.items() if whose == me and key not in inboxes}
    done = []
    for key, queue in sent.items():
        if key in inboxes:
            known = len(inboxes[key].refused[me])
            inboxes[key].receive(queue)
            done += acknowledged(queue)
            for refusal in inboxes[key].refused[me][known:]:
                refusals.toast_next(_("Not saved: {reason}", reason=refusal.reason), icon=":material/undo:")
    st.components.v2.component("assay_courier", js=_COURIER)(
        key="grid:courier",
        data={"owner": me, "grids": [key for key, each in inboxes.items() if each.save], "acknowledged": done},
        on_queues_change=lambda: None,
        width="content",
    )


def _refusal(store: Callable[[], object]) -> str | None:
    try:
        store()
    except AssayError as error:
        return str(error)
    except Exception:
        log.exception("an edit could not be saved")
        return _("Something went wrong inside Assay. The log has the details.")
    return None


def _as_block(rows: Sequence[Sequence[str]]) -> str:
    """Write rows as a spreadsheet would copy them, so that they can be pasted again."""
    text = io.StringIO()
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(rows)
    return text.getvalue()
