import csv
import io

import openpyxl
import pytest

from core import annotation, caller
from core.annotation import Label, results
from core.caller import Caller, acting_as
from core.errors import AssayError
from core.reports import downloads
from core.sets import Upload
from tests.core.annotation.workbooks import download
from tests.support.tasks import numbered, run_task

VERDICT, SCORE, TAGS, NOTE = 1, 2, 3, 4


@pytest.fixture
def task(engine, tmp_path):
    with acting_as(Caller("Ann")):
        yield run_task(tmp_path, [case | {"output": case["query"], "Result ID": "7"} for case in numbered(6)])


def rows_of(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.iter_rows(values_only=True)]


def preview(task, rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return annotation.preview_upload(task.id, Upload("marked.xlsx", content))


def brief(changes):
    return [(change.place, change.field, change.new) for change in changes]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_only_changed_cells_apply_however_the_rows_were_moved(task, tmp_path, language):
    ids = results.ids(task.id)
    with acting_as(Caller("Bo")):
        annotation.annotate(
            task.id, ids[:2], {"verdict": "fail", "score:0": "0.1", "note": "=1+1\r\n\x07" + "😀" * 20_000}
        )
    with acting_as(Caller("Cy")):
        annotation.annotate(task.id, ids[1:2], {"note": "second", "tags": "x"})
    with caller.speaking(language):
        path = download(task, tmp_path / "d.xlsx")
    with path.open("rb") as file:
        assert annotation.preview_upload(task.id, Upload("d.xlsx", file)) == annotation.UploadPreview(6, [], [], [])

    header, *rows = rows_of(path)
    for row in rows[:2]:
        row[NOTE] = None
    rows[0][VERDICT], rows[1][VERDICT] = " pass ", "FAIL"
    rows[2][SCORE], rows[2][TAGS] = 0, "慢，错"
    moved = [["My review"], [], header[::-1], *(row[::-1] for row in reversed(rows[:4]))]
    found = preview(task, moved)
    assert sorted(brief(found.changes)) == [(0, "verdict", "pass"), (2, "score:0", "0"), (2, "tags", "慢, 错")]
    assert annotation.apply_upload(task.id, found.changes) == 2
    first, _, third = results.get(task.id, ids[:3])
    assert (first.disputed, first.label_of("Bo").verdict) == (True, "fail")
    assert (third.verdict, third.label_of("Ann")) == ("fail", Label(None, {0: 0}, ("慢", "错")))
    assert preview(task, moved) == annotation.UploadPreview(4, [], [], [])


def test_a_stale_cell_undoes_nothing_and_a_cell_changed_twice_is_a_conflict(task, tmp_path):
    ids = results.ids(task.id)
    annotation.annotate(task.id, ids[:2], {"note": "old"})
    header, *rows = rows_of(download(task, tmp_path / "d.xlsx"))
    annotation.annotate(task.id, ids[:2], {"note": "newer"})
    with acting_as(Caller("Bo")):
        annotation.annotate(task.id, ids[2:4], {"verdict": "pass"})
    rows[0][VERDICT], rows[1][NOTE], rows[2][VERDICT], rows[3][VERDICT] = "Fail", "offline", "Fail", "Pass"
    found = preview(task, [header, *rows])
    assert brief(found.changes) == [(0, "verdict", "fail"), (3, "verdict", "pass")]
    assert [(each.now, each.changed_by) for each in found.conflicts] == [("newer", ("Ann",)), ("pass", ("Bo",))]

    annotation.annotate(task.id, ids[3:4], {"verdict": "fail"})
    with pytest.raises(AssayError, match="after the preview"):
        annotation.apply_upload(task.id, found.changes)
    annotation.apply_upload(task.id, [found.changes[0], *found.conflicts])
    labels = [each.label_of("Ann") for each in results.get(task.id, ids[:3])]
    assert labels == [Label("fail", note="newer"), Label(note="offline"), Label("fail")]


def test_bad_rows_are_named_and_foreign_workbooks_refused(task, tmp_path):
    header, *rows = rows_of(download(task, tmp_path / "d.xlsx"))
    rows[0][VERDICT], rows[0][NOTE], rows[1][SCORE] = "maybe", "kept", 7
    rows[2][0], rows[2][NOTE] = rows[2][0].replace("-0-", "-1-"), "lost id"
    rows[3][VERDICT] = "Pass"
    found = preview(task, [header, *rows, [rows[3][0], "Fail"]])
    assert brief(found.changes) == [(0, "note", "kept")]
    assert [problem.row for problem in found.problems] == [2, 3, 4, 5]

    other = run_task(tmp_path, [case | {"output": "x", "Result ID": "7"} for case in numbered(2)])
    for target, sheet, code in [
        (other, [header, *rows], "other_task"),
        (task, [["query"], ["hi"]], "not_a_results_sheet"),
        (task, [[*header, header[NOTE]], *rows], "duplicate_header"),
    ]:
        with pytest.raises(AssayError) as caught:
            preview(target, sheet)
        assert caught.value.code == code


def test_a_verdict_typed_over_the_final_one_is_pointed_out(task):
    ids = results.ids(task.id)
    annotation.annotate(task.id, ids[:2], {"verdict": "fail"})
    rows = [
        list(row) for row in openpyxl.load_workbook(io.BytesIO(downloads.content(task.id, "xlsx")))["Results"].values
    ]
    final, annotated = rows[0].index("Final verdict"), rows[0].index("Annotated verdict")
    rows[1][final], rows[2][annotated], rows[3][final], rows[4][annotated] = "Pass", "Pass", "不通过", "Fail"
    rows[5][final] = rows[5][annotated] = "Fail"
    annotation.annotate(task.id, ids[5:], {"verdict": "fail"})
    found = preview(task, rows)
    assert [problem.row for problem in found.problems] == [2, 4]
    assert "Annotated verdict" in str(found.problems[0].message)
    assert [(change.row, change.new) for change in found.changes] == [(3, "pass"), (5, "fail"), (6, "fail")]


def test_a_csv_in_a_doubtful_encoding_is_refused_and_not_garbled(task, tmp_path):
    header, *rows = rows_of(download(task, tmp_path / "d.xlsx"))
    rows[0][NOTE] = "杭州"
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    with pytest.raises(AssayError, match="GB18030 would give “杭州”"):
        annotation.preview_upload(task.id, Upload("d.csv", io.BytesIO(text.getvalue().encode("gbk"))))
    found = annotation.preview_upload(task.id, Upload("d.csv", io.BytesIO(text.getvalue().encode())))
    assert [change.new for change in found.changes] == ["杭州"]


def test_a_score_is_not_rounded_by_its_cells_format(task, tmp_path):
    book, content = openpyxl.load_workbook(download(task, tmp_path / "d.xlsx")), io.BytesIO()
    cell = book.active.cell(2, SCORE + 1, 0.25)
    cell.number_format = "0.0"
    book.save(content)
    found = annotation.preview_upload(task.id, Upload("d.xlsx", content))
    assert [change.new for change in found.changes] == ["0.25"]


@pytest.mark.parametrize(
    ("notes", "cell", "mine"),
    [
        ({"Bo": "too long"}, "too long; and rude", "and rude"),
        ({"Bo": "too\r\nlong."}, "Rude.\ntoo\nlong.\nSlow.", "Rude.\nSlow."),
        ({"Bo": "答案不完整"}, "答案不完整还有错别字", "还有错别字"),
        ({"Bo": "太长"}, "太长，有错别字", "有错别字"),
        ({"Bo": "ok"}, "not ok", "not ok"),
        ({"Bo": "ok"}, "okay", "okay"),
        ({"Bo": "错"}, "错误很多", "错误很多"),
        ({"Ann": "mine"}, "mine, and more", "mine, and more"),
        ({"Ann": "mine", "Bo": "his"}, "Ann: mine\nBo: his\nmore", "mine\nmore"),
        ({"Bo": "his", "Cy": "hers"}, "Bo: his\nCy: hers and mine", "and mine"),
        ({"Ann": "mine", "Bo": "his"}, "Ann: mine", None),
        ({"Bo": "his", "Cy": "hers"}, "Bo: his", None),
    ],
)
def test_only_what_was_added_to_other_peoples_notes_and_tags_is_the_uploaders(task, tmp_path, notes, cell, mine):
    ids = results.ids(task.id)[:1]
    for person, note in notes.items():
        with acting_as(Caller(person)):
            annotation.annotate(task.id, ids, {"note": note, "tags": person})
    header, row, *_ = rows_of(download(task, tmp_path / "d.xlsx"))
    row[NOTE], row[TAGS] = cell, f"{row[TAGS]}，new"
    with acting_as(Caller(" ANN" if "Ann" in notes else "Ann")):
        found = preview(task, [header, row])
        annotation.apply_upload(task.id, found.changes)
        assert preview(task, [header, row]) == annotation.UploadPreview(1, [], [], [])
    tags = ("Ann", "new") if "Ann" in notes else ("new",)
    assert results.get(task.id, ids)[0].label_of("Ann") == Label(tags=tags, note=mine or notes.get("Ann"))


def test_a_second_upload_of_the_same_file_finds_nothing(task):
    ids = results.ids(task.id)
    annotation.annotate(task.id, ids[:1], {"verdict": "fail"})
    annotation.annotate(task.id, ids[1:3], {"score:0": "0"})
    rows = [
        list(row) for row in openpyxl.load_workbook(io.BytesIO(downloads.content(task.id, "xlsx")))["Results"].values
    ]
    verdict, score = rows[0].index("Annotated verdict"), rows[0].index("Corrected score: exact")
    rows[1][verdict], rows[2][verdict], rows[3][score], rows[4][verdict] = "Pass", "Pass", 1, "Fail"
    found = preview(task, rows)
    assert (annotation.apply_upload(task.id, found.changes), found.problems) == (4, [])
    assert preview(task, rows) == annotation.UploadPreview(6, [], [], [])
