from datetime import date, datetime, time

import pytest
from openpyxl import load_workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.support.spreadsheets import read, read_and_warned, rewritten, workbook, written

ACCOUNTING = '_ "¥"* #,##0.00_ ;_ "¥"* \\-#,##0.00_ ;_ "¥"* "-"??_ ;_ @_ '


def formatted(path, cases, from_1904=False):
    def formats(book):
        if from_1904:
            book.epoch = CALENDAR_MAC_1904
        for number, (_value, code, *_) in enumerate(cases, 2):
            book["S"].cell(number, 1).number_format = code or "General"

    return workbook(path, formats, S=[["query"], *([case[0]] for case in cases)])


@pytest.mark.parametrize(
    "cases",
    [
        [
            *[(1, None, "1"), (1.0, None, "1"), (0.1 + 0.2, None, "0.3"), (0, None, "0"), (False, None, "FALSE")],
            *[("007", None, "007"), ("None", None, "None"), ("7412345678901234567", None, "7412345678901234567")],
            *[(1e-7, None, "0.0000001"), (123456789012345, None, "123456789012345"), (12.5, "@", "12.5")],
            (1 / 3, None, "0.333333333333333"),
        ],
        [
            *[(7, "000", "007"), (-5, "000", "-005"), (0.15, "0%", "15%"), (1.5, "0.00", "1.50")],
            *[(5, '0" days"', "5 days"), (199, '0"元"', "199元"), (12.5, 'General"元"', "12.5元")],
            *[(12, 'G/通用格式"元"', "12元"), (1, '"是";;"否"', "是"), (0, '[=1]"男";[=0]"女"', "女")],
            *[(1234.5, '"¥"#,##0.00', "¥1,234.50"), (5, "[$€-407]#,##0.00", "€5.00"), (5, "[$-804]0.0", "5.0")],
            *[(13800000000, "000-0000-0000", "138-0000-0000"), (1.5, "# ?/?", "1 1/2"), (-3, "0_);(0)", "(3)")],
            *[("杭州", '@"市"', "杭州市"), (" a", ACCOUNTING, " a"), (6.02e23, "0.00E+00", "6.02E+23")],
        ],
        [
            *[(0, ACCOUNTING, "0"), (4, ";;;", "4"), (-3, "0.00;[Red]0.00", "-3.00"), (3, "0 kg", "3")],
            *[(0, '#"个"', "0"), (-3, '0"元";[Red]0"元"', "-3元")],
            *[(13812345678, "0.00E+00", "13812345678"), (123, "[DBNum1][$-804]General", "123")],
        ],
        [
            (date(2025, 4, 14), None, "2025-04-14"),
            (datetime(2025, 4, 14, 9, 30), "yyyy/m/d h:mm", "2025-04-14 09:30"),
            *[(45761, 'yyyy"年"m"月"d"日"', "2025-04-14"), (45761, "[$-F800]dddd, mmmm dd, yyyy", "2025-04-14")],
            *[(45761.99999999, "yyyy-mm-dd hh:mm:ss", "2025-04-15 00:00:00"), (45748, "mmm-yy", "2025-04")],
            *[(time(9, 30), "h:mm AM/PM", "09:30"), (1.5, "[h]:mm", "36:00"), (106.3 / 86400, "mm:ss.0", "00:01:46.3")],
            *[(45761, "aaaa", "星期一"), (45761, '[$-804]"周"aaa;@', "周一"), (45767, "[$-804]dddd", "星期日")],
            *[(45761, "dddd", "Monday"), (45761, "yyyy/m/d aaaa", "2025-04-14"), (-1, "yyyy-mm-dd", "-1")],
        ],
    ],
    ids=["general", "as shown", "where showing would lose the number", "dates"],
)
def test_cells_read_as_the_user_sees_them(tmp_path, cases):
    cases = [(value, "d/m/yy" if type(value) is date else code, text) for value, code, text in cases]
    found, warnings = read_and_warned(formatted(tmp_path / "a.xlsx", cases))
    assert [row[2] for row in found] == [text for _value, _code, text in cases]
    assert "numbers_rounded" not in warnings


def test_the_1904_calendar(tmp_path):
    path = formatted(tmp_path / "a.xlsx", [(44299, "yyyy/m/d"), (44299, "aaaa")], from_1904=True)
    assert [row[2] for row in read(path)] == ["2025-04-14", "星期一"]


@pytest.mark.parametrize("format_id", [27, 31, 36, 50, 55, 57, 58])
def test_chinese_excels_own_date_formats(tmp_path, format_id):
    path = formatted(tmp_path / "a.xlsx", [(45761, "mm-dd-yy")])
    rewritten(path, "xl/styles.xml", b'numFmtId="14"', b'numFmtId="%d"' % format_id)
    assert read(path)[0][2] == "2025-04-14"


def test_digits_that_a_format_hides_are_pointed_out(tmp_path):
    cases = [(3.14159, "0.00"), (1 / 3, "0.0%"), (2.5, "0.00"), (0.3, "?/?"), (123456, '0\\.0,"万"'), (0.004, "0")]
    found, warnings = read_and_warned(formatted(tmp_path / "a.xlsx", cases))
    assert [row[2] for row in found] == ["3.14", "33.3%", "2.50", "2/7", "12.3万", "0"]
    assert "3.14159 is “3.14”: row 2–3, 5–7." in warnings["numbers_rounded"]


def test_an_id_that_excel_has_cut_is_pointed_out(tmp_path):
    found, warnings = read_and_warned(formatted(tmp_path / "a.xlsx", [(7.41234567890123e18, None)]))
    assert found[0][2] == "7412345678901230000" and "row 2." in warnings["digits_lost"]
    _, warnings = read_and_warned(written(tmp_path / "a.csv", "query,id\na,1E+5\nb,7.41235E+18\n"), name="CSV")
    assert "7.41235E+18: row 3." in warnings["digits_lost"]


def test_a_workbook_that_says_what_excel_shows(data):
    path = data.parent / "faults" / "files" / "formats.xlsx"
    assert [row[3] for row in read(path)] == [cell.value for cell in load_workbook(path).active["C"][1:]]
