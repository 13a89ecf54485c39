"""Parses Word, PDF, Markdown and text files into passages."""

import logging
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import PurePath
from typing import Any

from core import limits
from core.encodings import decode
from core.errors import AssayError, within
from core.knowledge.passages import Block, DocumentPassage, DocumentTable, Heading, cut
from core.store.columns import clean
from core.translations import msg

_NUMERAL = "[一二三四五六七八九十百\\d]+"
#: Headings that are typed and not styled, from the outermost in.
_TYPED_HEADINGS = (
    rf"第{_NUMERAL}(章|部分|篇)|(?i:chapter|part) \d+\b",
    rf"第{_NUMERAL}节|[一二三四五六七八九十]+、|\d{{1,2}}\.? [A-Z]",
    r"[（(][一二三四五六七八九十]+[）)]|\d{1,2}\.\d{1,2} +[A-Z\u4e00-\u9fff]",
)
# PDFs often hold radicals that only look like the ordinary characters.
_RADICALS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
_WRAPPED_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff，、])\n(?=[\u4e00-\u9fff])")


@dataclass(frozen=True)
class Document:
    name: str
    passages: tuple[DocumentPassage, ...]

    @property
    def characters(self) -> int:
        return sum(len(passage.text) for passage in self.passages)


def read(name: str, content: bytes) -> Document:
    """Parse a file into a document of passages. A refusal names the file."""
    name = clean(name)
    with within(name):
        limits.check("max_upload_mb", len(content) / 2**20, msg("Megabytes in a file"))
        if not (reader := _READERS.get(PurePath(name).suffix.lower().lstrip("."))):
            raise AssayError("unsupported_type", msg("A document must be a .docx, .pdf, .md or .txt file."))
        if not (passages := cut(name, _within_limit(reader(content))) if content else []):
            raise AssayError("no_text", msg("It holds no text. A scan needs text recognition (OCR) first."))
    return Document(name, tuple(passages))


def _within_limit(blocks: Iterator[Block]) -> Iterator[Block]:
    characters = 0
    try:
        for block in blocks:
            if isinstance(block, DocumentTable):
                characters += sum(len(cell) for row in block.rows for cell in row)
            else:
                characters += len(block if isinstance(block, str) else block.text)
            limits.check("max_document_characters", characters, msg("Characters in a document"))
            yield block
    except AssayError:
        raise
    except Exception as error:
        # The parsers raise nearly anything on bytes that aren't what they claim to be.
        unreadable = msg("It is damaged, has a password, or isn't what its name says. Open it and save a new copy.")
        raise AssayError("file_damaged", unreadable) from error


def _word(content: bytes) -> Iterator[Block]:
    import docx
    from docx.table import Table as WordTable

    with zipfile.ZipFile(BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check("max_unpacked_mb", unpacked / 2**20, msg("Megabytes in a file, unpacked"))
    document = docx.Document(BytesIO(content))
    levels = {style.style_id: _style_level(style) for style in document.styles}
    # By path, because python-docx passes over content controls and tracked insertions.
    for element in document.element.body.xpath("./w:p | ./w:tbl | ./w:sdt/w:sdtContent/*[self::w:p or self::w:tbl]"):
        if element.tag.endswith("tbl"):
            yield DocumentTable(
                [[_word_text(cell._tc) for cell in row.cells] for row in WordTable(element, document).rows]
            )
        elif text := _word_text(element):
            level = _outline_level(element) or levels.get(element.style)
            yield Heading(level, text) if level else _typed_heading(text) or text


def _word_text(element: Any) -> str:
    paragraphs = element.xpath("self::w:p | self::w:tc//w:p")
    runs = (
        paragraph.xpath("./w:r | ./*[not(self::w:moveFrom)]//w:r[not(ancestor::w:del)]") for paragraph in paragraphs
    )
    return "\n".join("".join(run.text for run in line) for line in runs).strip()


def _style_level(style: Any) -> int | None:
    """Return a style's heading level. The title is level 1, so that it stands above the first level of headings."""
    if named := re.fullmatch(r"title|(?:heading|标题) ?(\d)", (style.name or "").lower()):
        return int(named[1] or 0) + 1
    return _outline_level(style.element)


def _outline_level(element: Any) -> int | None:
    levels = [int(level) for level in element.xpath("./w:pPr/w:outlineLvl/@w:val")]
    return levels[0] + 2 if levels and levels[0] < 9 else None


def _pdf(content: bytes) -> Iterator[Block]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    for page in PdfReader(BytesIO(content)).pages:
        for block in _paragraphs(clean(page.extract_text()).translate(_RADICALS).splitlines()):
            yield " ".join(_WRAPPED_CHINESE.sub("", block).split()) if isinstance(block, str) else block


def _markdown(content: bytes) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    text = _decoded(content)
    limits.check("max_document_characters", len(text), msg("Characters in a document"))
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    lines, rows = re.split(r"\r\n?|\n", text), list[list[str]]()
    for number, token in enumerate(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(tokens[number + 1].content)
        elif token.type == "table_close":
            yield DocumentTable(rows)
            rows = []
        elif token.level or not token.map or token.type in ("table_open", "hr"):
            continue
        elif token.type == "heading_open":
            yield Heading(int(token.tag[1]), tokens[number + 1].content)
        else:
            yield "\n".join(lines[slice(*token.map)])


def _text(content: bytes) -> Iterator[Block]:
    yield from _paragraphs(_decoded(content).splitlines())


def _paragraphs(lines: Iterable[str]) -> Iterator[Block]:
    held: list[str] = []
    for line in [*map(str.strip, lines), ""]:
        heading = _typed_heading(line)
        if line and not heading:
            held.append(line)
            continue
        if held:
            yield "\n".join(held)
        held = []
        if heading:
            yield heading


def _typed_heading(line: str) -> Heading | None:
    if len(line.encode()) > 60 or line.endswith(tuple(".。;；,，")):
        return None
    # Below every styled heading.
    levels = (level for level, pattern in enumerate(_TYPED_HEADINGS, 20) if re.match(pattern, line))
    return next((Heading(level, line) for level in levels), None)


def _decoded(content: bytes) -> str:
    text, decoding = decode(content)
    decoding.require_sure()
    return clean(text)


_READERS: dict[str, Callable[[bytes], Iterator[Block]]] = {"docx": _word, "pdf": _pdf, "md": _markdown, "txt": _text}
EXTENSIONS = tuple(_READERS)
