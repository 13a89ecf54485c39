import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from core import knowledge
from core.errors import AssayError
from core.knowledge.passages import PASSAGE_BYTES
from tests.core.knowledge.documents import as_pdf, as_word, handbook, markdown, saved


def read(name, content):
    return [(passage.heading, passage.text) for passage in knowledge.read(name, content).passages]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_word_and_markdown_give_the_same_passages(language):
    expected = [(passage.heading, passage.text) for passage in handbook(language).passages]
    assert read("a.DOCX", as_word(markdown(language))) == expected
    assert len(expected) == 24


def test_word_keeps_tables_in_their_place_and_text_that_python_docx_passes_over():
    document = docx.Document()
    document.add_heading("Fees", 1)
    document.add_paragraph("Before.")
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["City", "Fee", "Leeds", "5", "", "7"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    changed = document.add_paragraph("Within ")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>7</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>14 days.</w:t></w:r></w:ins>"))
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p><w:r><w:t>Boxed.</w:t></w:r></w:p></w:sdtContent></w:sdt>"
    changed.addnext(parse_xml(control))
    document.add_paragraph("一、例外")
    document.add_paragraph("没有。")
    assert read("a.docx", saved(document)) == [
        ("Fees", "Before.\nCity | Fee\nLeeds | 5\nLeeds | 7\nWithin 14 days.\nBoxed."),
        ("Fees › 一、例外", "没有。"),
    ]


def test_pdf_lines_are_joined_under_their_headings():
    content = as_pdf(["1. Fees", "A ride costs", "two dollars."], ["2. Theft", "Tell the police."])
    assert read("a.pdf", content) == [("1. Fees", "A ride costs two dollars."), ("2. Theft", "Tell the police.")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_text_as_windows_saves_it(encoding):
    text = "第一章 总则\r\n本办法适用于全体员工，即日施行。\r\n一、身份证\r\n二、学历证书\r\n第二章 假期\r\n年假十天。"
    assert read("a.txt", text.encode(encoding)) == [
        ("第一章 总则", "本办法适用于全体员工，即日施行。\n一、身份证\n二、学历证书"),
        ("第二章 假期", "年假十天。"),
    ]


def test_every_part_of_a_long_table_has_its_header():
    rows = [f"Town {number} | {number}" for number in range(300)]
    parts = [text.splitlines() for _, text in read("a.md", "\n".join(["Town | Fee", "---|---", *rows]).encode())]
    assert len(parts) > 3
    assert {part[0] for part in parts} == {"Town | Fee"}
    assert [row for part in parts for row in part[1:]] == rows


@settings(max_examples=40)
@given(st.lists(st.tuples(st.text("ab 。.\n中", min_size=1, max_size=9), st.integers(1, 500)), max_size=5))
def test_cutting_loses_nothing_and_keeps_to_the_size(repeats):
    blocks = [text * times for text, times in repeats]
    passages = knowledge.cut("a", blocks)
    assert "".join("".join(passage.text for passage in passages).split()) == "".join("".join(blocks).split())
    assert all(len(passage.text.encode()) <= PASSAGE_BYTES for passage in passages)


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.doc", b"text", "unsupported_type"),
        ("a.docx", b"text", "file_damaged"),
        ("a.pdf", b"%PDF-1.4 cut", "file_damaged"),
        ("a.pdf", as_pdf([]), "no_text"),
        ("a.txt", b"", "no_text"),
        ("a.md", b" \n", "no_text"),
        ("a.txt", b"word " * 300, "limit_exceeded"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_refusal_names_the_file(configure, name, content, code):
    configure(ASSAY_MAX_DOCUMENT_CHARACTERS=1000)
    with pytest.raises(AssayError, match=f"^{name}: ") as refused:
        knowledge.read(name, content)
    assert refused.value.code == code


def test_text_in_a_doubtful_encoding_is_refused_and_not_garbled():
    english = "Orders are sent on the day that they are paid.\n" * 40
    with pytest.raises(AssayError, match=r"^a.txt: .*GB18030 would give “杭州”.* UTF-8") as refused:
        knowledge.read("a.txt", f"{english}杭州".encode("gbk"))
    assert refused.value.code == "encoding_unsure"
    assert read("a.txt", "Où est le café ?".encode("cp1252"))[0][1] == "Où est le café ?"
