import json
import zipfile

import pytest

from core import caller, sets
from core.errors import AssayError
from tests.support.spreadsheets import imported, read, refusal, rewritten, rows, workbook, written

CLEAN = [
    (None, None, "退货, 可以吗？", "可以\n三十天内", {"note": "007"}),
    (None, None, "几点上班", None, {"note": "NA"}),
]
CSV = 'query,reference,note\n"退货, 可以吗？","可以\n三十天内",007\n几点上班,,NA\n'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CSV, "utf-8"),
        (CSV, "utf-8-sig"),
        (CSV, "utf-16"),
        (CSV, "utf-16-le"),
        (CSV, "gbk"),
        (f"Here it is:\n```csv\n{CSV}```\nShall I add more, or not, or what, then?", "utf-8"),
        (CSV.replace("\n", "\r\n"), "utf-8"),
        ('query;reference;note\n退货, 可以吗？;"可以\n三十天内";007\n几点上班;;NA', "utf-8"),
        ('sep=;\nquery;reference;note\n退货, 可以吗？;"可以\n三十天内";007\n几点上班;;NA', "utf-8"),
        ('query\treference\tnote\n退货, 可以吗？\t"可以\n三十天内"\t007\n几点上班\t\tNA', "utf-8"),
        ('query, reference, note\n"退货, 可以吗？", "可以\n三十天内", 007\n几点上班, , NA\n', "utf-8"),
        ("Refund questions\nmade in April, by us\n\n" + CSV + ",,\n\n", "utf-8"),
        (CSV.replace("query,reference", " ＱＵＥＳＴＩＯＮ* ,Expected Output"), "utf-8"),
        (CSV.replace("query,reference", "question(问题),标准答案（选填）"), "utf-8"),
        (CSV.replace("query,reference,note", "问题（必填*）,答案（选填）,\n问题,答案,note"), "utf-8"),
        (CSV.replace("几点", "query,reference,note\n几点"), "utf-8"),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert read(written(tmp_path / "a.csv", text, encoding)) == CLEAN


def test_a_single_column_is_not_split(tmp_path):
    found = read(written(tmp_path / "a.csv", "问题\n你好，在吗\na;b\nc;d\n"))
    assert [row[2] for row in found] == ["你好，在吗", "a;b", "c;d"]


def test_the_preferred_header_takes_a_role_and_all_others_are_kept(tmp_path):
    path = written(tmp_path / "a.csv", "prompt,问题,answer,expected,x,x,,request_id,case_id\na,b,c,d,e,f,g,h,TC-1\n")
    cells = {
        "prompt": "a",
        "answer": "c",
        "x": "e",
        "x (2)": "f",
        "Column G": "g",
        "request_id": "h",
        "case_id": "TC-1",
    }
    assert read(path) == [(None, None, "b", "d", cells)]


def test_a_formula_gives_its_saved_value_or_a_fault(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S=[["query", "reference"], ["sum", "=1+1"]])
    assert refusal(path).code == "formula_without_value"
    assert read(rewritten(path, "xl/worksheets/sheet1.xml", b"<v></v>", b"<v>2</v>"))[0][3] == "2"


@pytest.mark.parametrize("value", ["#N/A", "#DIV/0!", "#REF!"])
def test_an_error_cell_is_a_fault_of_its_row(tmp_path, value):
    path = workbook(tmp_path / "a.xlsx", S=[["query", "reference"], ["a", "N/A"], ["b", value], [value]])
    assert [(fault.code, str(fault.message)) for fault in refusal(path).faults] == [
        ("cell_error", f"Row 3: cell B3 holds the error {value}"),
        ("cell_error", f"Row 4: cell A4 holds the error {value}"),
    ]
    assert [row[2:4] for row in read(path, skip_invalid=True)] == [("a", "N/A")]


def test_a_strict_workbook_is_refused_by_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S=[["query"], ["a"]])
    usual, strict = b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"
    assert "Strict Open XML" in str(refusal(rewritten(path, "xl/workbook.xml", usual, strict)))


def test_merged_cells_count_for_every_row(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        lambda book: [book["S"].merge_cells(cells) for cells in ("A1:B1", "A3:A4")],
        S=[["Our questions"], ["会话ID", "问题"], ["s1", "a"], [None, "b"], [None, "c"]],
    )
    assert [row[:3] for row in read(path)] == [("s1", 1, "a"), ("s1", 2, "b"), (None, None, "c")]


def test_sheets_of_notes_and_hidden_ones_are_left_out_unless_named(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        lambda book: setattr(book["Old"], "sheet_state", "hidden"),
        Notes=[["Read me"]],
        A=[["query"], ["a"]],
        B=[["问题"], ["b"]],
        Old=[["query"], ["c"]],
    )
    result = imported(path)
    assert [row[2] for row in rows(result.version.set_id)] == ["a", "b"]
    assert [str(remark).split(":")[0] for remark in result.remarks] == ["a.xlsx › Notes", "a.xlsx › Old"]
    assert [row[2] for row in read(path, name="Some", sheets=["b", "Old"])] == ["b", "c"]
    with pytest.raises(AssayError, match="The sheets are: Notes, A, B, Old"):
        imported(path, name="None", sheets=["C"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", "%s\n\n%s\n"),
        ("a.json", "[%s, %s]"),
        ("a.json", '{"data": [%s, %s]}'),
        ("a.json", "%s\n%s"),
        ("a.jsonl", "```jsonl\r\n%s\r\n%s\r\n```\r\n"),
        ("a.json", "```json\n[%s, %s]\n```"),
    ],
)
def test_json(tmp_path, name, text):
    records = '{"query": "a\\u0000", "reference": 1.50, "tags": ["退"]}', '{"id": 7412345678901234567, "query": 0}'
    assert read(written(tmp_path / name, text % records)) == [
        (None, None, "a\ufffd", "1.50", {"tags": '["退"]'}),
        (None, None, "0", None, {"id": "7412345678901234567"}),
    ]


def test_a_zip_gives_its_index_or_else_all_its_sheets(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("one.csv", "query\na")
        archive.write(workbook(tmp_path / "b.xlsx", S=[["query"], ["b"]]), "two/b.xlsx")
        archive.writestr("__MACOSX/._one.csv", b"\0\5")
    assert [row[2] for row in read(tmp_path / "a.zip")] == ["a", "b"]
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("export/index.csv", CSV)
    assert read(tmp_path / "a.zip", name="Indexed") == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.pdf", b"%PDF", "unsupported_type"),
        ("a.xlsx", b"PK\x03\x04 half a file", "file_damaged"),
        ("a.xls", b"<html>", "file_damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "file_damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "file_protected"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "file_damaged"),
        ("a.csv", b"", "no_rows"),
        ("a.csv", b"query,reference\n,\n", "no_rows"),
        ("a.csv", b"How are you?,Fine\nAnd now?,Good\n", "no_header"),
        ("a.csv", b'query,reference\n"never closed,a\nb,c\n', "bad_quotes"),
        ("a.json", b'[{"query": "a"},\n{"query"]', "invalid_json"),
        ("a.json", b"[" * 100_000, "invalid_json"),
        ("a.jsonl", b'{"query": "a"}\nnonsense\n', "invalid_json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, name, content, code):
    (tmp_path / name).write_bytes(content)
    error = refusal(tmp_path / name)
    assert (error.code, str(error).split(":")[0]) == (code, name)


@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("MAX_UPLOAD_MB", 0.00001),
        ("MAX_UNPACKED_MB", 0.00001),
        ("MAX_CASES", 1),
        ("MAX_COLUMNS", 1),
        ("MAX_QUERY_CHARACTERS", 2),
        ("MAX_REFERENCE_CHARACTERS", 2),
        ("MAX_CELL_CHARACTERS", 2),
        ("MAX_TURNS", 1),
        ("MAX_SETS", 1),
        ("MAX_SET_NAME_CHARACTERS", 2),
    ],
)
def test_each_limit_names_its_setting(tmp_path, configure, setting, limit):
    sets.create("Other")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "session_id,query,reference,x,y\ns,abc,abc,abc,abc\ns,abc,abc,abc,abc\n")
    configure(**{f"ASSAY_{setting}": limit})
    error = refusal(tmp_path / "a.zip")
    assert error.code == "limit_exceeded"
    assert f"ASSAY_{setting}" in str(error)


def test_all_faults_are_listed_by_the_rows_that_the_user_sees(tmp_path):
    path = written(tmp_path / "a.csv", 'Title\nquery,reference\n"two\nlines",a\n\nb,c,d\n,e\nf\n')
    faults = refusal(path).faults
    assert [(fault.row, fault.code) for fault in faults] == [(5, "ragged_row"), (6, "query_required")]
    assert str(faults[1].message) == "Row 6: query is required"
    assert "a.csv,,6,query is required" in sets.faults_as_csv(faults).decode()
    assert [row[2] for row in read(path, skip_invalid=True)] == ["two\nlines", "f"]


def test_a_mapping_must_name_a_column(tmp_path):
    assert refusal(written(tmp_path / "a.csv", CSV), mapping={"reference": "gold"}).code == "column_not_found"


def test_likely_duplicates_are_pointed_out(tmp_path):
    with written(tmp_path / "a.csv", "query\nHow much?\nOther\nhow  much\n").open("rb") as file:
        preview = sets.preview(sets.read_files([sets.Upload("a.csv", file)]), sets.ImportOptions())
    assert [(duplicate.row, duplicate.first_row) for duplicate in preview.duplicates()] == [(4, 2)]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_template_imports(tmp_path, language):
    with caller.speaking(language):
        (tmp_path / "t.xlsx").write_bytes(sets.template())
    assert [(row[0], row[1], row[4]) for row in read(tmp_path / "t.xlsx")] == [
        ("s1", 1, {}),
        ("s1", 2, {}),
        (None, None, {}),
    ]


@pytest.mark.parametrize(
    ("name", "mapping", "cases", "headers"),
    [
        ("appbuilder_qa_demo.xlsx", {"query": "问题或相关句子"}, 4, ["段落"]),
        ("bisheng_template.csv", {}, 1, []),
        ("qianfan_eval_dataset.csv", {}, 86, ["input_prompt", "llm_output", "request_complete_latency"]),
        ("evalscope_mcq.csv", {}, 12, ["id", "category", "A", "B", "C", "D"]),
        ("youtu_sql.xlsx", {}, 3, ["howtofind"]),
        ("cozeloop_bom.csv", {}, 12, ["Output"]),
        ("cozeloop_excel_gbk.csv", {"query": "in"}, 2, ["out", "desc", "繁体", "符号"]),
        ("cozeloop_gb18030.csv", {"query": "姓名😼"}, 3, ["性别", "年龄", "生日", "职业"]),
    ],
)
def test_real_files(data, name, mapping, cases, headers):
    path = data / "spreadsheets" / name
    if mapping:
        assert ", ".join([mapping["query"], *headers]) in str(refusal(path))
    result = imported(path, mapping=mapping)
    version = result.version
    assert not [
        remark for remark in result.remarks if remark.code.startswith("rows_") and remark.code != "rows_above_header"
    ]
    assert (version.cases, [column.header for column in version.columns]) == (cases, headers)


def test_a_real_xls_with_second_header_rows(data):
    remarks = imported(data / "spreadsheets" / "decalogue_chat_context.xls", name="Whole").remarks
    assert [remark.rows for remark in remarks if remark.rows] == [(2,), (2,)]
    choices = dict.fromkeys((0, 1), sets.SheetChoice(dropped_rows={2}))
    found = read(data / "spreadsheets" / "decalogue_chat_context.xls", choices=choices)
    assert (len(found), found[0][4]["场景ID"], found[11][2]) == (11 + 17, "0", "理财产品")


def test_real_conversations(data, tmp_path):
    def lines(path):
        return map(json.loads, (data / path).read_text(encoding="utf-8").splitlines())

    dialogues = {str(line["question_id"]): line["turns"] for line in lines("mt_bench/question.jsonl")}
    for line in lines("crosswoz/test_first50.jsonl"):
        dialogues[f"w{line['id']}"] = [message["content"] for message in line["messages"][::2]]
    expected = [(name, turn, text) for name, texts in dialogues.items() for turn, text in enumerate(texts, 1)]
    path = workbook(tmp_path / "a.xlsx", S=[["会话ID", "问题"], *([name, text] for name, _turn, text in expected)])
    assert len(expected) == 160 + 416
    assert [row[:3] for row in read(path)] == expected


@pytest.mark.parametrize(
    ("headers", "said"),
    [
        ("query,refrence,city", ["Did you mean “reference”?"]),
        ("query,sesion_id,turn", ["Did you mean “session_id”?", "“turn” makes no conversations."]),
        ("query,Session,note", ["Did you mean “session_id”?"]),
        ("query,reference,references", []),
        ("query,preferences,section", []),
    ],
)
def test_a_mistyped_header_is_pointed_out(tmp_path, headers, said):
    (tmp_path / "a.csv").write_text(f"{headers}\nq,x,1\n")
    remarks = imported(tmp_path / "a.csv").remarks
    assert len(remarks) == len(said) and all(map(str.endswith, map(str, remarks), said))
