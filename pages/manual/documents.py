"""Read the manual's Markdown files: their HTML, headings and links."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.settings import ROOT, Language

FOLDER = ROOT / "docs"
INDEXES: dict[Language, str] = {"en": "README.md", "zh": "README.zh.md"}

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


@dataclass(frozen=True)
class ManualPage:
    html: str
    #: Each heading's text by its anchor, from the title on.
    headings: dict[str, str]
    #: By the heading above them: the text and target of each link.
    links: dict[str, list[tuple[str, str]]]

    @property
    def title(self) -> str:
        return next(iter(self.headings.values()))

    @property
    def steps(self) -> dict[int, str]:
        """The anchors of the headings that start with a number, by that number."""
        numbered = ((re.match(r"(\d+)\. ", text), anchor) for anchor, text in self.headings.items())
        return {int(number[1]): anchor for number, anchor in numbered if number}


@cache
def files() -> frozenset[str]:
    return frozenset(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.*"))


@cache
def read(name: str) -> ManualPage:
    tokens = _MARKDOWN.parse((FOLDER / name).read_text(encoding="utf-8"))
    headings: dict[str, str] = {}
    links: dict[str, list[tuple[str, str]]] = {}
    seen, heading = Counter[str](), ""
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            heading = "".join(child.content for child in inline.children or ())
            opening.attrs["id"] = anchor = _anchor(heading, seen)
            headings[anchor] = heading
        if found := _links(inline):
            links.setdefault(heading, []).extend(found)
    return ManualPage(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}), headings, links)


def twin(name: str) -> tuple[Language, str] | None:
    """Return a page's language and its name in the other one. The reference is in English alone, and has no twin."""
    pairs: tuple[tuple[Language, Language], ...] = (("en", "zh"), ("zh", "en"))
    for own, other in pairs:
        if name == INDEXES[own]:
            return own, INDEXES[other]
        if name.startswith(f"guides/{own}/"):
            return own, name.replace(f"/{own}/", f"/{other}/")
    return None


def _anchor(heading: str, seen: Counter[str]) -> str:
    """Make the anchor that GitHub makes, so that a link works in both places."""
    anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
    seen[anchor] += 1
    return anchor if seen[anchor] == 1 else f"{anchor}-{seen[anchor] - 1}"


def _links(inline: Token) -> list[tuple[str, str]]:
    children = pairwise(inline.children or ())
    return [(text.content, str(link.attrs["href"])) for link, text in children if link.type == "link_open"]
