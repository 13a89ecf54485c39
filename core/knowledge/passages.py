"""Cuts a document into passages along its headings, paragraphs and tables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

#: In UTF-8: about 300 tokens of English or of Chinese, so that a model with a small context can read several.
PASSAGE_BYTES = 1200
LONGEST_HEADING = 120

_BREAKS = (r"(?<=\n)", r"(?<=[。！？；])|(?<=[.!?;] )", r"(?<=[，、\s])", r"(?<=.)")


@dataclass(frozen=True)
class DocumentPassage:
    document: str
    #: The headings above it, outermost first.
    heading: str
    text: str

    @property
    def headed(self) -> str:
        return f"{self.heading}\n{self.text}" if self.heading else self.text


class Heading(NamedTuple):
    level: int
    text: str


class DocumentTable(NamedTuple):
    rows: list[list[str]]


Block = Heading | DocumentTable | str


def cut(document: str, blocks: Iterable[Block]) -> list[DocumentPassage]:
    """Cut blocks into passages. None crosses a heading, and each part of a long table starts with its first row."""
    return [
        DocumentPassage(document, heading, text)
        for heading, body in _sections(blocks)
        for text in _packed((piece for block in body for piece in _pieces(block)), "\n")
    ]


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[str, list[DocumentTable | str]]]:
    above: list[Heading] = []
    body: list[DocumentTable | str] = []
    for block, following in pairwise([*blocks, Heading(0, "")]):
        if not isinstance(block, Heading):
            body.append(block)
        elif len(block.text) > LONGEST_HEADING or (isinstance(following, Heading) and following.level <= block.level):
            # With nothing under it, it is a line of a list, and would otherwise be in no passage.
            body.append(block.text)
        else:
            yield _path(above), body
            above, body = [*(heading for heading in above if heading.level < block.level), block], []
    yield _path(above), body


def _path(headings: list[Heading]) -> str:
    return " › ".join(heading.text for heading in headings)


def _pieces(block: DocumentTable | str) -> list[str]:
    if isinstance(block, str):
        return _split(block)
    first, *rest = [" | ".join(" ".join(cell.split()) for cell in row) for row in block.rows if any(row)] or [""]
    if not rest or _size(first) > PASSAGE_BYTES // 3:
        return _split("\n".join([first, *rest]))
    room = PASSAGE_BYTES - _size(first) - 1
    return [f"{first}\n{rows}" for rows in _split("\n".join(rest), room)]


def _split(text: str, room: int = PASSAGE_BYTES) -> list[str]:
    return _packed(_fitting(text, room, _BREAKS), "", room)


def _fitting(text: str, room: int, breaks: tuple[str, ...]) -> Iterator[str]:
    """Split text to fit the room: at lines if that will do, or else at sentences, words or characters."""
    if _size(text) <= room:
        yield text
    else:
        for part in re.split(breaks[0], text):
            yield from _fitting(part, room, breaks[1:])


def _packed(pieces: Iterable[str], joint: str, room: int = PASSAGE_BYTES) -> list[str]:
    groups: list[list[str]] = [[]]
    used = 0
    for piece in pieces:
        if used + _size(piece) > room:
            groups.append([])
            used = 0
        groups[-1].append(piece)
        used += _size(piece) + len(joint)
    return [text for group in groups if (text := joint.join(group).strip())]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
