"""Measures of retrieval, as trec_eval defines them for passages that are relevant or not."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from core import quotations
from core.answers import Passage
from core.errors import AssayError
from core.evaluators import literals, recorded
from core.evaluators.text import TextComparison
from core.evaluators.variables import NotApplicable
from core.note_headers import NOTE_HEADERS, UNANSWERABLE
from core.text import shortened
from core.translations import Message, msg, verbatim

RetrievalMeasure = Literal["hit", "recall", "precision", "mrr", "ndcg"]
RETRIEVAL_NAMES: dict[RetrievalMeasure, Message] = {
    "hit": msg("Hit"),
    "recall": msg("Recall"),
    "precision": msg("Precision"),
    "mrr": verbatim("MRR"),
    "ndcg": verbatim("nDCG"),
}

_MEANT_AS_A_LIST = re.compile(r"""\[\s*["'{“].*|\[[^\n\]]*\]|\{.*\}""", re.DOTALL)
_SEPARATORS = re.compile(r"\s*[,;|，；、]\s*")


class Relevant(NamedTuple):
    """One thing that should have been retrieved."""

    name: str
    matches: Callable[[Passage], bool]


@dataclass(frozen=True)
class Ranking:
    #: For each passage in turn, how many of the items it is the first to match.
    firsts: Sequence[int]
    missing: Sequence[str]

    @staticmethod
    def of(passages: Sequence[Passage], relevant: Sequence[Relevant]) -> "Ranking":
        firsts, left = [], list(relevant)
        for passage in passages:
            before, left = len(left), [item for item in left if not item.matches(passage)]
            firsts.append(before - len(left))
        return Ranking(firsts, [item.name for item in left])

    @property
    def ranks(self) -> list[int]:
        return [rank for rank, count in enumerate(self.firsts, 1) if count]

    @property
    def found(self) -> Literal["none", "some", "all"]:
        """Say how many of the items came, at whatever rank."""
        return "all" if not self.missing else "some" if self.ranks else "none"

    def score(self, measure: RetrievalMeasure, k: int | None) -> float:
        ranks = [rank for rank in self.ranks if k is None or rank <= k]
        if not ranks:
            return 0.0
        match measure:
            case "hit":
                return 1.0
            case "recall":
                return sum(self.firsts[:k]) / (sum(self.firsts) + len(self.missing))
            case "precision":
                return len(ranks) / (k or len(self.firsts))
            case "mrr":
                return 1 / ranks[0]
        # A passage that holds several items is one relevant passage.
        ideal = range(1, len(self.ranks) + len(self.missing) + 1)[:k]
        return _gain(ranks) / _gain(ideal)

    def finding(self) -> Message:
        sentence = {
            "none": msg("Passages: {count}. Not retrieved: “{missing}”"),
            "some": msg("Passages: {count}. Relevant at rank: {ranks}. Not retrieved: “{missing}”"),
            "all": msg("Passages: {count}. Relevant at rank: {ranks}."),
        }[self.found]
        return msg(
            sentence.template,
            count=len(self.firsts),
            ranks=shortened(", ".join(map(str, self.ranks)), 100),
            missing=shortened(" | ".join(shortened(name) for name in self.missing), 300),
        )


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def passages_in(value: Any) -> list[Passage] | None:
    """Read the variable `context`. Return None if it is mapped to a cell that holds no list."""
    if isinstance(value, list):
        return [Passage(**each) for each in value]
    try:
        found: list[Passage] | None = recorded.read_part("context", str(value))
    except ValueError:
        return None
    return found


def items_in(text: str) -> list[str]:
    """Read a list in JSON or as Python prints it, or else one item a line."""
    if not isinstance(given := literals.within(text), list):
        if _MEANT_AS_A_LIST.fullmatch(text.strip()):
            raise _no_list(text)
        given = text.splitlines()
    items = [_item(each, text) for each in given]
    return [item for item in items if item]


def _item(given: Any, text: str) -> str:
    if isinstance(given, dict):
        given = next((given[key] for key in ("id", "text", "content", "page_content", "source") if key in given), None)
    if not isinstance(given, str | int | float):
        raise _no_list(text)
    return str(given).strip()


def _no_list(text: str) -> AssayError:
    wrong = msg(
        "“{value}” is no list of relevant passages. Write one a line, or JSON such as {example}.",
        value=shortened(text),
        example='["faq-1", "faq-7"]',
    )
    return AssayError("invalid_rule", wrong)


def listed(text: str, passages: Sequence[Passage], comparison: TextComparison) -> list[Relevant]:
    """Read the relevant items of a case. Each is a passage's id, its source, or a part of its text."""

    def form(each: str) -> str:
        return comparison.form(each if comparison.spaces == "keep" else " ".join(each.split()))

    names = {passage: {form(name) for name in (passage.id, passage.source) if name} for passage in passages}
    texts = {passage: form(passage.text) for passage in passages}

    def relevant(wanted: str, item: str) -> Relevant:
        def matches(passage: Passage) -> bool:
            return wanted in names[passage] or _holds(texts[passage], wanted)

        parts = set(_SEPARATORS.split(wanted))
        whole = any(map(matches, passages))
        if not whole and len(parts) > 1 and any(parts & {*names[each], texts[each]} for each in passages):
            raise _no_list(item)
        return Relevant(item, matches)

    if not (items := {form(item): item for item in items_in(text)}):
        raise NotApplicable(msg("The list of items is empty for this case."))
    return [relevant(*each) for each in items.items()]


def _holds(text: str, part: str) -> bool:
    """Say whether a text contains another without cutting a number, so that “doc10” doesn't hold “doc1”."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        cuts = (start and text[start - 1 : start + 1].isdigit()) or (
            end < len(text) and text[end - 1 : end + 1].isdigit()
        )
        if not cuts:
            return True
        start = text.find(part, start + 1)
    return False


def generated(columns: Mapping[str, str | None], passages: Sequence[Passage]) -> list[Relevant] | None:
    """Return what a generated case was written from, or None if its set wasn't generated.

    That is its quotation, since the agent cuts documents in its own way. One that wasn't verified gives way to the
    document's name.
    """
    cells = {header.lower(): text or "" for header, text in columns.items()}
    if not cells.keys() & {*NOTE_HEADERS["source"], *NOTE_HEADERS["quotation"]}:
        return None
    kind, source, quotation, origin = (
        next((text for header in NOTE_HEADERS[note] if (text := cells.get(header, "").strip())), "")
        for note in ("kind", "source", "quotation", "passage")
    )
    if kind.lower() in UNANSWERABLE or not (source or quotation):
        raise NotApplicable(msg("The case has no source."))
    if quotations.locate(quotation, origin or quotation):
        return [Relevant(quotation, lambda passage: quotations.locate(quotation, passage.text) is not None)]
    return listed(source, passages, TextComparison())
