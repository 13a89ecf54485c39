"""What an import's preview adds for a log or another tool's file: its format, what to keep, and its chats."""

from datetime import date
from typing import Any

import streamlit as st

from core import sets
from core.translations import _, n_
from pages.sets import parts
from pages.sets.work import Work
from pages.widgets import pagination, timeline
from pages.widgets.text import escaped

CHATS_A_PAGE = 2
USUAL_SAMPLE = 100
MOST_VALUES = 20


def options(work: Work, preview: sets.Preview | None) -> None:
    """Draw one line: what the files were read as, and the options that they call for."""
    names = ", ".join(map(str, preview.formats.values())) if preview else ""
    selected = work.selected
    offers_mask = work.mask or work.personal or selected is not None
    if not (names or offers_mask or work.as_table):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        facts = [f"**{escaped(names)}**"] if names else []
        if selected and preview:
            count = len({case.session_id or id(case) for case in preview.cases})
            facts.append(n_("{n} conversation", "{n} conversations", count))
        if facts:
            st.markdown(" · ".join(facts), width="stretch")
        if offers_mask:
            hint = _("Replaces phone numbers, e-mail addresses, card and ID numbers before anything is stored.")
            _reading_switch(work, "mask", _("Mask personal data"), hint)
        if work.as_table or any(isinstance(sheet, sets.ConvertedSheet) for sheet in work.sheets):
            _reading_switch(work, "as_table", _("Read as a plain table"), None)
        if selected:
            with st.popover(_("Keep only some"), icon=":material/filter_alt:", key=f"{work.key}:keep"):
                _selection(work, selected)


def _reading_switch(work: Work, option: str, label: str, hint: str | None) -> None:
    key = f"{work.key}:{option}"

    def changed() -> None:
        setattr(work, option, st.session_state[key])
        work.stale = True
        if option == "as_table":
            work.choices, work.selection = {}, sets.Selection()

    st.session_state[key] = getattr(work, option)
    st.checkbox(label, key=key, help=hint, on_change=changed)


def _selection(work: Work, selected: sets.SelectionCounts) -> None:
    def box(widget: Any, field: str, label: str, value: Any, **more: Any) -> None:
        key = f"{work.key}:keep:{field}"

        def changed() -> None:
            given = st.session_state[key]
            if field == "sampled":
                work.select(sample=min(USUAL_SAMPLE, selected.conversations) if given else None)
            else:
                work.select(**{field: tuple(given) if field == "feedback" else given})
            pagination.rewind("preview")

        st.session_state[key] = value
        widget(label, key=key, on_change=changed, **more)

    wanted = work.selection
    if selected.first_day and selected.last_day:
        days = {"min_value": date(1970, 1, 1), "max_value": date.max, "format": "YYYY-MM-DD", "width": 150}
        with st.container(horizontal=True):
            box(st.date_input, "since", _("First day"), wanted.since or selected.first_day, **days)
            box(st.date_input, "until", _("Last day"), wanted.until or selected.last_day, **days)
    if selected.feedback:
        names = {"up": _("Thumbs up"), "down": _("Thumbs down")}
        values = dict.fromkeys([*dict(selected.feedback.most_common(MOST_VALUES)), *wanted.feedback])
        labels = {value: escaped(f"{names.get(value, value[:30])} · {selected.feedback[value]:,}") for value in values}
        choices = {"options": labels, "format_func": labels.__getitem__, "selection_mode": "multi"}
        box(st.pills, "feedback", _("With this feedback"), list(wanted.feedback), **choices)
    box(st.toggle, "sampled", _("Take a random sample"), wanted.sample is not None)
    if wanted.sample:
        with st.container(horizontal=True):
            box(st.number_input, "sample", _("Conversations"), wanted.sample, min_value=1, width=150)
            box(
                st.number_input,
                "seed",
                _("Seed"),
                wanted.seed,
                step=1,
                width=150,
                help=_("The same seed draws the same sample."),
            )


def chats(work: Work, index: int, source: sets.ParsedSheet) -> None:
    """Draw a page of the sheet's conversations, each of which can be dropped."""
    found = sets.by_conversation(source.cases)
    offset, dropped = pagination.window("preview", len(found), CHATS_A_PAGE).offset, work.choice(index).dropped_rows

    def drop(rows: frozenset[int]) -> None:
        work.choose(index, dropped_rows=rows)

    timeline.style()
    for column, turns in zip(st.columns(CHATS_A_PAGE), found[offset : offset + CHATS_A_PAGE], strict=False):
        with column.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                facts = [_("Row {n}", n=source.line(turns[0].row)), turns[0].session_id]
                st.caption(escaped(" · ".join(filter(None, [*facts, n_("{n} turn", "{n} turns", len(turns))]))))
                more, key = dropped.union(case.row for case in turns), f"{work.key}:{index}:drop:{turns[0].row}"
                st.button(_("Drop"), key=key, on_click=drop, args=(more,), type="tertiary", icon=":material/close:")
            with st.container(height=300, border=False):
                timeline.show(
                    *(
                        parts.chat_turn(
                            case.turn or 1, case.query, case.reference, case.cells, case.attachments, source.sheet.spool
                        )
                        for case in turns[:100]
                    )
                )
    with st.container(horizontal=True, vertical_alignment="center"):
        if dropped:
            label = n_("Bring back {n} dropped row", "Bring back {n} dropped rows", len(dropped))
            st.button(label, key=f"{work.key}:{index}:rows:undo", on_click=drop, args=(frozenset(),))
        pagination.pager("preview", len(found), CHATS_A_PAGE)
