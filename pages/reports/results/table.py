"""The results as an editable grid."""

import streamlit as st

from core import annotation, tasks
from core.annotation import results
from core.annotation.results import ResultFilter, ResultView
from core.tasks import Task
from core.text import shortened
from core.translations import _
from core.verdicts import VERDICT_NAMES
from pages.reports.results import bulk, person, place, words
from pages.widgets import grid, pagination

PAGE_SIZE = 50
#: Of a text that is only read here. The case has all of it.
SHOWN_CHARACTERS = 600
#: Pixels: of a window 1,366 wide, what the columns get; and what query, reference and output take together.
IN_VIEW, LEAST_TEXT, MOST_TEXT = 1220, 420, 600
TONES = {"pass": "good", "fail": "bad", "unscored": "muted", "": "muted"}
_MINE = "my:"


def show(task: Task, wanted: ResultFilter) -> None:
    key, kept = f"results:{task.id}", place.kept(task.id, wanted)
    sort = grid.sorting(key)
    total = results.count(task.id, wanted, keep=kept)
    offset = pagination.window(place.PAGE, total, PAGE_SIZE).offset
    page = results.page(task.id, wanted, sort=sort, offset=offset, limit=PAGE_SIZE, keep=kept)

    def save(edit: grid.Edit) -> None:
        annotation.annotate(task.id, [int(edit.row_id)], {edit.field.removeprefix(_MINE): edit.new})
        if any(result.id == int(edit.row_id) for result in page):
            kept.add(int(edit.row_id))

    rows = [_row(task, result) for result in page]
    selected = grid.grid(key, rows, _columns(task), save=save, selectable=bulk.allowed(), height=grid.TEN_ROWS + 12)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(horizontal=True, vertical_alignment="center"):
            bulk.bar(task, wanted, key, [int(row_id) for row_id in selected], total)
        with st.container(width=540 if total > PAGE_SIZE else "content"):
            pagination.pager(place.PAGE, total, PAGE_SIZE)
    if opened := grid.opened(key):
        place.move(view="case", result=int(opened))
        st.rerun()


def _columns(task: Task) -> list[grid.GridColumn]:
    """List the grid's columns. None sorts by what an edit changes, or the row would jump from under the cursor."""
    plan, editable = task.plan, person.may_annotate()
    verdicts = {verdict.value: str(name) for verdict, name in VERDICT_NAMES.items()}
    own = {"pass": verdicts["pass"], "fail": verdicts["fail"], "": ""}
    verdicts[""] = _("Scoring…")
    before = [grid.GridColumn("place", "#", 58, sortable=True, pinned=True, opens=True)]
    if len(plan.variants) > 1:
        before.append(grid.GridColumn("variant", _("Variant"), 88, sortable=True))
    if plan.repeats > 1:
        before.append(grid.GridColumn("repeat", _("Repeat"), 70, sortable=True, numeric=True))
    scores = {annotation.score_field(index): evaluator.name for index, evaluator in plan.scoring.items()}
    outcome = [
        grid.GridColumn("machine", _("Machine"), 82, choices=verdicts, tones=TONES, sortable=True),
        *(grid.GridColumn(field, name, 92, sortable=True, numeric=True) for field, name in scores.items()),
        grid.GridColumn(f"{_MINE}verdict", _("My verdict"), 104, editable, choices=own, tones=TONES),
        grid.GridColumn("verdict", _("Final verdict"), 102, choices=verdicts, tones=TONES),
    ]
    # The texts take the room that the verdicts and scores leave.
    room = min(max(IN_VIEW - sum(each.width or 0 for each in (*before, *outcome)), LEAST_TEXT), MOST_TEXT)
    names = annotation.field_names(plan)
    columns = [
        *before,
        grid.GridColumn("query", _("Query"), room * 33 // 100, sortable=True),
        grid.GridColumn("reference", _("Reference"), room * 22 // 100, sortable=True),
        grid.GridColumn("output", _("Output"), room * 45 // 100, sortable=True),
        *outcome,
        grid.GridColumn(f"{_MINE}tags", _("Tags"), 110, editable),
        grid.GridColumn(f"{_MINE}note", _("Annotation note"), 170, editable, long=True),
        grid.GridColumn("others", _("Other people"), 170),
        *(grid.GridColumn(_MINE + field, str(names[field]), 170, editable, numeric=True) for field in scores),
    ]
    columns.append(grid.GridColumn(f"{_MINE}corrected_output", _("Corrected answer"), 220, editable, long=True))
    if task.conversations < task.cases:
        columns += [
            grid.GridColumn("session_id", _("Session"), 100, sortable=True),
            grid.GridColumn("turn", _("Turn"), 70, sortable=True, numeric=True),
        ]
    outputs = plan.output_columns
    columns += [
        grid.GridColumn(f"column:{each}", each, 130, sortable=True) for each in plan.headers if each not in outputs
    ]
    if plan.connections:
        columns.append(grid.GridColumn("latency_ms", _("Latency (ms)"), 112, sortable=True, numeric=True))
    return [*columns, grid.GridColumn("assignee", _("Assigned to"), 110)]


def _row(task: Task, result: ResultView) -> dict[str, object]:
    def brief(text: str | None) -> str | None:
        return text and shortened(text, SHOWN_CHARACTERS)

    mine = result.label_of(person.name())
    error = result.error_kind and f"⚠ {tasks.ERROR_NAMES.get(result.error_kind, '')}: {result.error}"
    others = [words.annotation(task, each) for each in result.annotations if each.person != person.name()]
    return {
        "id": result.id,
        "place": result.place + 1,
        "variant": task.plan.variants[result.variant].name,
        "repeat": result.repeat,
        "session_id": result.session_id,
        "turn": result.turn,
        "query": brief(result.query),
        "reference": brief(result.reference),
        "output": brief(error or result.output),
        "machine": result.machine or "",
        "verdict": _("{verdict} (disputed)", verdict=words.verdict(result.verdict))
        if result.disputed
        else result.verdict or "",
        "others": brief("\n".join(others)),
        "latency_ms": None if result.latency_ms is None else round(result.latency_ms),
        "assignee": result.assignee,
        **{annotation.score_field(index): words.score(score) for index, score in result.scores.items()},
        **{_MINE + field: annotation.text_of(mine, field) for field in annotation.field_names(task.plan)},
        **{f"column:{header}": text and shortened(text, 200) for header, text in result.columns.items()},
    }
