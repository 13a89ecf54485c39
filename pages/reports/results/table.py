"""The results as an editable grid."""

import streamlit as st

from core import annotation
from core.annotation import results
from core.annotation.results import ResultFilter
from core.tasks import Task
from core.translations import _
from core.verdicts import VERDICT_NAMES
from pages.reports.results import bulk, person, place, rows, unit
from pages.reports.results.rows import MINE
from pages.widgets import grid, pagination
from pages.widgets.role_labels import role_labels

PAGE_SIZE = 50
#: Pixels: of a window 1,366 wide, what the columns get; and what query, reference and output take together.
IN_VIEW, LEAST_TEXT, MOST_TEXT = 1220, 420, 600
TONES = {"pass": "good", "fail": "bad", "unscored": "muted", "": "muted", rows.LEFT_TO_THE_WHOLE: "muted"}


def show(task: Task, wanted: ResultFilter) -> None:
    joined, whole = unit.joined(task, wanted), unit.whole(task, wanted)
    # Each list has its own key, or an edit of a turn that is still on its way would be saved for the conversation.
    key, kept = f"results:{task.id}{':conversations' * joined}", place.kept(task.id, wanted)
    sort = grid.sorting(key)
    total = results.count(task.id, wanted, keep=kept)
    offset = pagination.window(place.PAGE, total, PAGE_SIZE).offset
    page = results.page(task.id, wanted, sort=sort, offset=offset, limit=PAGE_SIZE, keep=kept)

    def save(edit: grid.Edit) -> None:
        annotation.annotate(task.id, [int(edit.row_id)], {edit.field.removeprefix(MINE): edit.new}, whole=whole)
        if any(result.id == int(edit.row_id) for result in page):
            kept.add(int(edit.row_id))

    if joined:
        shown = [rows.of_run(task, run) for run in annotation.conversations(task.id, [each.id for each in page])]
    else:
        shown = [rows.of_result(task, result) for result in page]
    columns = _columns(task, joined, whole)
    selected = grid.grid(key, shown, columns, save=save, selectable=bulk.allowed(), height=grid.TEN_ROWS + 12)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(horizontal=True, vertical_alignment="center"):
            bulk.bar(task, wanted, key, [int(row_id) for row_id in selected], total)
        with st.container(width=540 if total > PAGE_SIZE else "content"):
            pagination.pager(place.PAGE, total, PAGE_SIZE)
    if opened := grid.opened(key):
        runs = results.turn_ids(task.id, [int(opened)]) if joined and not whole else []
        place.move(view="case", result=runs[0][0] if runs else int(opened))
        st.rerun()


def _columns(task: Task, joined: bool, whole: bool) -> list[grid.GridColumn]:
    """List the grid's columns. None sorts by what an edit changes, or the row would jump from under the cursor."""
    plan, editable = task.plan, person.may_annotate()
    # Where rates count turns, a conversation has no label of its own.
    offered = [] if joined and not whole else unit.fields(task, whole)
    verdicts = {verdict.value: str(name) for verdict, name in VERDICT_NAMES.items()}
    own = {"pass": verdicts["pass"], "fail": verdicts["fail"], "": ""}
    verdicts |= {"": _("Scoring…"), rows.LEFT_TO_THE_WHOLE: "–"}
    before = [grid.GridColumn("place", "#", 58, sortable=True, pinned=True, opens=True)]
    if len(plan.variants) > 1:
        before.append(grid.GridColumn("variant", _("Variant"), 88, sortable=True))
    if plan.repeats > 1:
        before.append(grid.GridColumn("repeat", _("Repeat"), 70, sortable=True, numeric=True))
    scores = {annotation.score_field(index): index for index in plan.scoring}
    outcome = [
        *([grid.GridColumn("ended", _("How it ended"), 150)] if plan.user else []),
        grid.GridColumn("machine", _("Machine"), 82, choices=verdicts, tones=TONES, sortable=True),
        *(
            grid.GridColumn(
                field, plan.evaluators[index].name, 92, sortable=not joined or unit.of_whole(task, index), numeric=True
            )
            for field, index in scores.items()
        ),
        grid.GridColumn(f"{MINE}verdict", _("My verdict"), 104, editable, choices=own, tones=TONES),
        grid.GridColumn("verdict", _("Final verdict"), 102, choices=verdicts, tones=TONES),
    ]
    # The texts take the room that the verdicts and scores leave.
    files = [grid.GridColumn("attachments", _("Attachments"), 124, attachments=True)] if plan.has_attachments else []
    room = min(max(IN_VIEW - sum(each.width or 0 for each in (*before, *files, *outcome)), LEAST_TEXT), MOST_TEXT)
    names = annotation.field_names(plan)
    query, reference = (role_labels(bool(plan.user))[role] for role in ("query", "reference"))
    columns = [
        *before,
        grid.GridColumn("query", query, room * (55 if joined else 33) // 100, sortable=True),
        *files,
        *([] if joined else [grid.GridColumn("reference", reference, room * 22 // 100, sortable=True)]),
        grid.GridColumn(
            "output", _("Last answer") if joined or plan.user else _("Output"), room * 45 // 100, sortable=True
        ),
        *outcome,
        grid.GridColumn(f"{MINE}tags", _("Tags"), 110, editable),
        grid.GridColumn(f"{MINE}note", _("Annotation note"), 170, editable, long=True),
        grid.GridColumn("others", _("Other people"), 170),
        *(grid.GridColumn(MINE + field, str(names[field]), 170, editable, numeric=True) for field in scores),
        grid.GridColumn(f"{MINE}corrected_output", _("Corrected answer"), 220, editable, long=True),
    ]
    if unit.has_turns(task):
        columns.append(grid.GridColumn("session_id", _("Session"), 100, sortable=True))
    if joined or plan.user:
        columns.append(grid.GridColumn("turn", _("Turns taken"), 106, sortable=joined, numeric=True))
    elif unit.has_turns(task):
        columns.append(grid.GridColumn("turn", _("Turn"), 70, sortable=True, numeric=True))
    outputs = plan.output_columns
    columns += [
        grid.GridColumn(f"column:{each}", each, 130, sortable=not joined)
        for each in plan.headers
        if each not in outputs
    ]
    if plan.timed:
        columns.append(grid.GridColumn("latency_ms", _("Latency (ms)"), 112, sortable=not joined, numeric=True))
    columns.append(grid.GridColumn("assignee", _("Assigned to"), 110))
    unfit = [MINE + field for field in names if field not in offered] + ([] if offered else ["others"])
    return [each for each in columns if each.field not in unfit]
