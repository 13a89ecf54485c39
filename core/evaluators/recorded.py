"""What a set's columns recorded of an answer beside its text: tool calls, passages, latency and tokens."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from assay.host.replies import ID_KEYS, SOURCE_KEYS
from core.answers import Passage, ToolCall
from core.errors import AssayError
from core.evaluators import calls, literals
from core.text import folded
from core.translations import Message, msg
from core.written import LARGEST

AnswerPart = Literal["tool_calls", "context", "latency_ms", "tokens"]

#: The column of a log's answers.
OUTPUT = "actual_output"
PART_NAMES: dict[AnswerPart, Message] = {
    "tool_calls": msg("Tool calls"),
    "context": msg("Passages"),
    "latency_ms": msg("Latency (ms)"),
    "tokens": msg("Tokens"),
}

#: The first that a set has wins. In DeepEval, `context` is what should have been retrieved.
_HEADERS: dict[AnswerPart, tuple[str, ...]] = {
    "tool_calls": ("tool_calls", "tools_called"),
    "context": ("retrieval_context", "retrieved_contexts", "contexts", "context"),
    "latency_ms": ("latency_ms",),
    "tokens": ("tokens",),
}
#: The columns that hold a part of an answer which may be as long as a live one.
LONG_HEADERS = frozenset({OUTPUT, *_HEADERS["tool_calls"], *_HEADERS["context"]})
#: How programs write a blank.
_BLANKS = ("", "null", "none", "nan")
_NUMBER = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?(?:e[+-]?\d+)?")


def columns_beside(output: str, headers: Iterable[str]) -> dict[AnswerPart, str]:
    """Return the columns that belong, by their names alone, to the answers in this one."""
    if folded(output) != OUTPUT:
        return {}
    known = {folded(header): header for header in headers}
    found = {part: [known[name] for name in names if name in known] for part, names in _HEADERS.items()}
    return {part: own[0] for part, own in found.items() if own}


def read_parts(row: Mapping[str, str | None], columns: Mapping[AnswerPart, str]) -> dict[str, Any]:
    """Read a case's cells as the fields of an Answer. One that can't be read is left out, and so is unknown."""
    parts: dict[str, Any] = {}
    for part, header in columns.items():
        with suppress(ValueError):
            parts[part] = read_part(part, row[header])
    return parts


def read_part(part: AnswerPart, cell: str | None) -> Any:
    """Return what a cell holds, or None for a blank. Raise ValueError if it can't be read."""
    text = (cell or "").strip()
    return None if text[:5].lower() in _BLANKS else _READERS[part](text)


def _items(text: str) -> list[Any]:
    value = literals.parse(text) if text.startswith(("[", "{", "(")) else None
    if not isinstance(value, list | dict):
        raise ValueError("not a list")
    return value if isinstance(value, list) else [value]


def _tool_calls(text: str) -> list[ToolCall]:
    try:
        found = [ToolCall(**call._asdict()) for call in calls.read(_items(text))]
    except (AssayError, RecursionError):
        raise ValueError("not tool calls") from None
    for call in found:
        # Arguments that are nested too deeply to be stored raise ValueError here.
        call.model_dump(mode="json")
    return found


def _passage(item: Any) -> Passage:
    given = item if isinstance(item, dict) else {"id" if type(item) is int else "text": item}
    given = (given["metadata"] if isinstance(given.get("metadata"), dict) else {}) | given

    def first(*keys: str) -> Any:
        return next((given[key] for key in keys if given.get(key) is not None), None)

    text, source = first("text", "content", "page_content", "context"), first(*SOURCE_KEYS)
    score = first("score", "relevance_score")
    names = {name: None if it is None else str(it) for name, it in (("source", source), ("id", passage_id(given)))}
    # A log of ids alone still has a ranking to score.
    return Passage(text="" if text is None and names["id"] else text, score=score, **names)


def passage_id(given: Mapping[str, Any]) -> Any:
    return next((given[key] for key in ID_KEYS if isinstance(given.get(key), str | int)), None)


def _number(text: str) -> float:
    number = float(text.replace(",", "")) if _NUMBER.fullmatch(text) else math.inf
    if number > LARGEST:
        raise ValueError("not a number")
    return number


def _tokens(text: str) -> int:
    if not (number := _number(folded(text))).is_integer():
        raise ValueError("not a whole number")
    return int(number)


_READERS: dict[AnswerPart, Callable[[str], Any]] = {
    "tool_calls": _tool_calls,
    "context": lambda text: [_passage(item) for item in _items(text)],
    "latency_ms": lambda text: _number(folded(text).removesuffix("ms").removesuffix("毫秒").strip()),
    "tokens": _tokens,
}
