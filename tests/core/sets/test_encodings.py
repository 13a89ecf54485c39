import pytest

from core import sets
from tests.support.spreadsheets import read, read_and_warned, refusal, rows, written

ENGLISH = "query,reference\n" + "Where is my order?,It has been sent\n" * 40


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("plain", "ascii"),
        ("~{<:Ky2;S{#NpJ)l6HK!#~} +AGE-", "ascii"),
        ("<meta charset=gb2312> 杭州", "utf-8"),
        ("杭州", "utf-8-sig"),
        ("杭州", "utf-16"),
        ("Où est le café ? Près de l’hôtel – 5 €", "cp1252"),
    ],
)
def test_an_encoding_that_alone_fits_needs_no_word(tmp_path, text, encoding):
    found, warnings = read_and_warned(written(tmp_path / "a.csv", f"query\n{text}\n", encoding))
    assert (found[-1][2], warnings) == (text, {})


@pytest.mark.parametrize(
    ("content", "encoding", "text"),
    [
        ("杭州".encode("gbk"), "GBK", "杭州"),
        ("It’s".encode("gbk"), "gb2312", "It’s"),
        ("台北".encode("big5"), "big5", "台北"),
        ("运费".encode("gbk") + b"\x805", "cp936", "运费€5"),
        ("Где мой заказ".encode("cp1251"), "windows-1251", "Где мой заказ"),
    ],
)
def test_a_doubtful_encoding_is_told_and_can_be_chosen(tmp_path, content, encoding, text):
    path = tmp_path / "a.csv"
    path.write_bytes(ENGLISH.encode() + b"Which?," + content)
    assert "The file is read as" in read_and_warned(path)[1]["encoding_unsure"]
    found, warnings = read_and_warned(path, name="Chosen", encoding=encoding)
    assert (found[-1][3], warnings) == (text, {})


@pytest.mark.parametrize(("name", "text"), [("gbk_one_word", "杭州"), ("gbk_headers", "London"), ("gbk_euro", "€5")])
def test_what_chinese_excel_saves(data, name, text):
    path = data.parent / "faults" / "files" / f"{name}.csv"
    said = read_and_warned(path, name="Guessed")[1]["encoding_unsure"] if name == "gbk_one_word" else refusal(path)
    assert "The file is read as Windows-1252" in str(said)
    assert text in str(read(path, encoding="gb18030"))


@pytest.mark.parametrize(
    ("encoding", "code"),
    [
        ("utf-8", "wrong_encoding"),
        ("ansi", "unknown_encoding"),
        ("base64", "unknown_encoding"),
        ("a\0", "unknown_encoding"),
    ],
)
def test_a_wrong_choice_is_refused(tmp_path, encoding, code):
    assert refusal(written(tmp_path / "a.csv", "query\n杭州\n", "gbk"), encoding=encoding).code == code


def test_a_choice_that_garbles_a_utf8_file_is_told(tmp_path):
    _, warnings = read_and_warned(written(tmp_path / "a.csv", "query\n杭州\n"), encoding="gbk")
    assert "utf-8 would give “杭州”" in warnings["encoding_unsure"]


def test_each_file_may_have_its_own_encoding(tmp_path):
    paths = (
        written(tmp_path / "a.csv", "query\n杭州", "gbk"),
        written(tmp_path / "b.jsonl", '{"query": "台北"}', "big5"),
    )
    result = sets.import_files(paths, "FAQ", None, sets.ImportOptions(encoding="gbk", encodings={"b.jsonl": "big5"}))
    assert [row[2] for row in rows(result.version.set_id)] == ["杭州", "台北"]


def test_characters_that_were_lost_in_saving_are_pointed_out(tmp_path):
    _, warnings = read_and_warned(written(tmp_path / "a.csv", "query\nReally????\n??????\n"))
    assert "row 3." in warnings["characters_lost"]
