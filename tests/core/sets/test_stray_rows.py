import pytest

from tests.support.spreadsheets import imported, read, read_and_warned, workbook, written

TABLE = "id,query,reference,score\n" + "".join(f"{n},Question {n},Answer {n},4\n" for n in range(1, 21))


def merging(*areas):
    return lambda book: [book["S"].merge_cells(area) for area in areas]


def test_code_fences_are_left_out_but_not_from_inside_a_cell(tmp_path):
    text = '```csv\nquery,reference\n"```py\nx\n```",a\n```\nMore:\n```\nquery,reference\nb,c\n```\n'
    found, warnings = read_and_warned(written(tmp_path / "a.csv", text))
    assert [row[2] for row in found] == ["```py\nx\n```", "b"]
    assert "row 4–6, 9 (“```”)" in warnings["rows_left_out"]


@pytest.mark.parametrize("header", [["问题", "答案", "备注"], ["序号", "问题", "答案"]])
def test_a_row_merged_across_the_columns_is_left_out(tmp_path, header):
    path = workbook(
        tmp_path / "a.xlsx", merging("A2:C2", "A4:C4"), S=[header, ["退款"], list("aaa"), ["换货"], list("bbb")]
    )
    found, warnings = read_and_warned(path)
    assert [row[2] for row in found] == ["a", "b"]
    assert "row 2, 4 (“退款”)" in warnings["rows_left_out"]


def test_a_wide_query_column_is_no_banner(tmp_path):
    path = workbook(tmp_path / "a.xlsx", merging("A1:B1", "A2:B2"), S=[["问题", None, "答案"], ["a"]])
    assert [row[2] for row in read(path)] == ["a"]


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        (TABLE + ",Average,,4.0\n,Pass rate,,80%\n,Note: run on Monday,,\n", (22, 23, 24)),
        (TABLE + "\n,平均得分,,4\n,第二轮比第一轮好,,\n,模型 A,,3.9\n", (23, 24, 25)),
        (TABLE + "合计,20,20,80\n".replace("合计,20", "21,合计：20 条"), (22,)),
        (TABLE + "Total,20,,\n", (22,)),
        (TABLE.replace("5,Question 5", ",小计,,16\n,退款问题,,\n5,Question 5", 1), (6, 7)),
        (
            "问题,答案\n一、退款类,\n怎么退款,订单页\n【换货】,\n怎么换货,找客服\n几点上班,\n备注：周一测的,\n",
            (2, 4, 7),
        ),
        ("问题,答案,类别\nquestion,gold,kind\n怎么退款,订单页,售后\n", (2,)),
        (TABLE + "21,Total cost of two tickets,40,4\n22,Average?,4,4\n23,平均要等几天,三天,4\n,Why?,,\n", ()),
        ("query\nWrite a poem\n\nTell a joke\n", ()),
    ],
)
def test_rows_that_look_like_no_cases_are_pointed_out(tmp_path, text, doubted):
    remarks = imported(written(tmp_path / "a.csv", text)).remarks
    assert [(remark.code, remark.rows) for remark in remarks] == [("rows_unlike_cases", doubted)] * bool(doubted)


GROUPED = [["问题", "答案", "标签", None], [None, None, "一级", "二级"], ["q", "r", "a", "b"]]
JOINED = [(None, None, "q", "r", {"标签 / 一级": "a", "标签 / 二级": "b"})]


@pytest.mark.parametrize("areas", [("A1:A2", "B1:B2", "C1:D1"), ("C1:D1",), ()])
def test_two_header_rows_are_one_header(tmp_path, areas):
    found, warnings = read_and_warned(workbook(tmp_path / "a.xlsx", merging(*areas), S=GROUPED))
    assert (found, list(warnings)) == (JOINED, ["header_rows_joined"])


def test_two_header_rows_in_a_csv(tmp_path):
    assert read(written(tmp_path / "a.csv", "问题,答案,标签,\n,,一级,二级\nq,r,a,b\n")) == JOINED


def test_a_role_may_be_named_in_the_lower_row(tmp_path):
    cells = [["输入", None, "答案", None], ["背景", "问题", "实际", "参考答案"], ["c", "q", "o", "r"]]
    path = workbook(tmp_path / "a.xlsx", merging("A1:B1", "C1:D1"), S=cells)
    assert read(path) == [(None, None, "q", "r", {"输入 / 背景": "c", "答案 / 实际": "o"})]


def test_a_note_merged_down_beside_the_table_is_no_header(tmp_path):
    path = workbook(tmp_path / "a.xlsx", merging("C1:C3"), S=[["问题", "答案", "请勿修改"], ["a", "x"], ["b", "y"]])
    assert [row[2] for row in read(path)] == ["a", "b"]


def test_hidden_rows_and_columns_are_imported_and_pointed_out(tmp_path):
    def hide(book):
        book["S"].row_dimensions[3].hidden = True
        book["S"].column_dimensions.group("B", "C", hidden=True)

    found, warnings = read_and_warned(
        workbook(tmp_path / "a.xlsx", hide, S=[["query", "answer", "old"], list("abc"), list("def")])
    )
    assert [row[2:4] for row in found] == [("a", "b"), ("d", "e")]
    assert warnings["hidden_rows"].endswith("row 3.") and warnings["hidden_columns"].endswith("B (answer), C (old).")


def test_an_error_that_a_csv_holds_as_text_is_pointed_out(tmp_path):
    found, warnings = read_and_warned(written(tmp_path / "a.csv", "query,reference\na,N/A\nb,#N/A\n"))
    assert [row[3] for row in found] == ["N/A", "#N/A"] and warnings["error_values"].endswith("row 3.")


@pytest.mark.parametrize(
    ("name", "queries", "code"),
    [
        ("fenced.csv", ["How long do refunds take?"], "rows_left_out"),
        ("banner.xlsx", ["怎么退款"], "rows_left_out"),
        ("twoheader.xlsx", ["怎么退款", "怎么换货", "隐藏的行"], "hidden_rows"),
    ],
)
def test_files_that_were_misread(data, name, queries, code):
    found, warnings = read_and_warned(data.parent / "faults" / "files" / name)
    assert [row[2] for row in found] == queries and code in warnings
