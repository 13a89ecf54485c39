"""An annotated workbook: what it would change, and applying that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from core import caller, tasks
from core.access import requires
from core.annotation import edits, labels, loader, marked, own_part, results
from core.annotation.marked import MarkedRow, Problem
from core.annotation.shapes import Annotation, Label, ResultView
from core.batches import batches
from core.caller import Role
from core.errors import AssayError
from core.sets.sheets import Upload
from core.settings import Language
from core.store.database import reading, writing
from core.tasks import Plan
from core.translations import _, msg
from core.verdicts import majority


@dataclass(frozen=True, slots=True)
class Change:
    """One cell that differs both from what was downloaded and from the uploader's own annotation."""

    row: int
    result_id: int
    place: int
    query: str
    variant: int
    field: str
    #: What a download would show now.
    now: str | None
    new: str
    #: Who has set this field to something else since the download. Anybody makes it a conflict.
    changed_by: tuple[str, ...]
    #: The result's revision at the preview.
    revision: int


@dataclass(frozen=True)
class UploadPreview:
    rows: int
    changes: list[Change]
    conflicts: list[Change]
    problems: list[Problem]


@requires(Role.ANNOTATOR)
def preview_upload(task_id: int, file: Upload) -> UploadPreview:
    """Show what a workbook would change, storing nothing. A cell that is blank or as downloaded is no change."""
    person, task = edits.person_named(caller.current().name), tasks.get(task_id)
    rows, problems = marked.read(task, file)
    found: dict[tuple[int, str], list[tuple[MarkedRow, Change]]] = defaultdict(list)
    with reading() as session:
        for batch in batches([row for row in rows if row.cells or row.final], loader.BATCH):
            ids = results.own(session, task_id, [row.id.result_id for row in batch])
            views = {view.id: view for view in loader.views(session, task.plan, ids)}
            histories = loader.annotations(session, ids, history=True)
            for row in batch:
                if (view := views.get(row.id.result_id)) is None:
                    problems.append(Problem(row.sheet, row.number, edits.gone().message))
                    continue
                if _typed_over_final(row, view, histories[view.id]):
                    misplaced = msg("“Final verdict” can't be set directly. Put your verdict in “Annotated verdict”.")
                    problems.append(Problem(row.sheet, row.number, misplaced))
                for field in row.cells:
                    try:
                        if change := _change(task.plan, person, row, field, view, histories[view.id]):
                            found[view.id, field].append((row, change))
                    except AssayError as error:
                        problems.append(Problem(row.sheet, row.number, error.message))
    changes = []
    for (row, change), *copies in found.values():
        if other := next((copy for copy, its in copies if its.new != change.new), None):
            differing = msg("Row {row} is the same result, and says something else.", row=other.number)
            problems.append(Problem(row.sheet, row.number, differing))
        else:
            changes.append(change)
    return UploadPreview(
        len(rows),
        [change for change in changes if not change.changed_by],
        [change for change in changes if change.changed_by],
        sorted(problems, key=lambda problem: (problem.sheet, problem.row)),
    )


@requires(Role.ANNOTATOR)
def apply_upload(task_id: int, changes: Sequence[Change]) -> int:
    """Save previewed changes as the caller's, all or none, and say how many results changed."""
    person, by_result = edits.me(), defaultdict(list)
    for change in changes:
        by_result[change.result_id].append(change)

    def revised(result_id: int, label: Label) -> Label:
        return labels.changed(plan, label, {each.field: each.new for each in by_result[result_id]})

    with writing() as session:
        plan = loader.plan_of(session, task_id)
        for ids in batches(sorted(by_result), loader.BATCH):
            current, histories = (
                set(edits.lock(session, task_id, ids)),
                loader.annotations(session, ids, history=True),
            )
            for result_id in ids:
                history, own = histories[result_id], by_result[result_id]
                if result_id not in current or any(_changed_by(history, c.revision, c.field, c.new) for c in own):
                    overtaken = msg("Some of these results changed after the preview. Look at it again, then apply.")
                    raise AssayError("edit_conflict", overtaken)
        judged = [change.result_id for change in changes if change.field == "verdict"]
        edits.revise(session, task_id, plan, person, list(by_result), revised, judged, source="workbook")
    return len(by_result)


def _change(
    plan: Plan, person: str, row: MarkedRow, field: str, view: ResultView, history: Sequence[Annotation]
) -> Change | None:
    said = _at_download(row, history)
    downloaded = labels.combined(said)
    if any(_stands(row.cells[field], labels.text_of(downloaded, name)) for name in _written_as(plan, field)):
        return None
    new = labels.text_of(labels.changed(plan, Label(), {field: row.cells[field]}), field)
    if new is None or new == labels.text_of(downloaded, field):
        return None
    if field in ("note", "tags"):
        new = (own_part.note if field == "note" else own_part.tags)(new, said, person)
        if not new or _stands(new, labels.text_of(_own(said, person), field)):
            return None
    if new == labels.text_of(_own(history, person), field):
        return None
    now = labels.text_of(labels.combined(view.annotations), field)
    changed_by = _changed_by(history, row.id.revision, field, new)
    result = (view.id, view.place, view.query[:200], view.variant)
    return Change(row.number, *result, field, now, new, changed_by, view.revision)


def _at_download(row: MarkedRow, history: Sequence[Annotation]) -> list[Annotation]:
    return loader.standing(each for each in history if each.id <= row.id.revision)


def _typed_over_final(row: MarkedRow, view: ResultView, history: Sequence[Annotation]) -> bool:
    """Return whether the final verdict differs from the downloaded one, the current one and the row's annotated one."""
    said = [each.label for each in _at_download(row, history)]
    votes = [label.verdict for label in said if label.verdict]
    if not votes and any(label.scores for label in said) and view.revision != row.id.revision:
        # What the scores of that time came to isn't stored.
        return False
    downloaded = majority(votes) or labels.verdict_in(row.machine) or view.machine
    annotated = labels.verdict_in(row.cells.get("verdict", ""))
    return labels.verdict_in(row.final) not in (None, downloaded, view.verdict, annotated)


def _written_as(plan: Plan, field: str) -> list[str]:
    """List the fields that a column may have held, as re-scoring may have put another evaluator under its name."""
    if (index := labels.evaluator_of(field)) is None:
        return [field]
    name = plan.evaluators[index].name
    return [labels.score_field(other) for other, each in enumerate(plan.evaluators) if each.name == name]


def _stands(cell: str, downloaded: str | None) -> bool:
    """Return whether the cell is what was downloaded, but for what a spreadsheet does to text."""
    if downloaded is None:
        return False
    cell, downloaded = own_part.flat(cell), own_part.flat(downloaded)
    if len(cell) < len(downloaded) and cell.endswith("]"):
        for language in get_args(Language):
            with caller.speaking(language):
                mark = _("… [cut: the whole text is in the .jsonl download]")
            if cell.endswith(mark) and downloaded.startswith(cell.removesuffix(mark)):
                return True
    return cell == downloaded


def _changed_by(history: Sequence[Annotation], revision: int, field: str, new: str) -> tuple[str, ...]:
    before = [each for each in history if each.id <= revision]
    return tuple(
        person
        for person in dict.fromkeys(each.person for each in history if each.id > revision)
        if labels.text_of(_own(history, person), field) not in (new, labels.text_of(_own(before, person), field))
    )


def _own(history: Sequence[Annotation], person: str) -> Label:
    return next((each.label for each in reversed(history) if each.person == person), Label())
