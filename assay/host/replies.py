"""Turns what a function returns into JSON: an answer, a score, or a hook's value."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import math
import numbers
import pathlib
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

_PARTS = ("output", "reasoning", "tool_calls", "context", "tokens", "tokens_in", "tokens_out", "truncated", "fields")


class Unusable(Exception):
    """A function can't be called, or what it returned can't be used. The message says all."""


#: Where a passage keeps its source and its id, the likeliest first. The engine reads recorded passages by these too.
SOURCE_KEYS = ("source", "document_name", "url", "title", "id")
#: Beside a chunk's id, a plain `id` is that of the record which cites it.
ID_KEYS = ("chunk_id", "segment_id", "passage_id", "id", "id_", "doc_id", "document_id")


def field(holder: Any, *names: str) -> Any:
    """Return the first of these keys or attributes that is set."""
    values = (holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None) for name in names)
    return next((value for value in values if value is not None), None)


def plain(value: Any, strict: bool = True) -> Any:
    """Return a value in JSON's types. An object that has no such form is refused or, unless `strict`, is its text."""
    if isinstance(value, enum.Enum):
        return plain(value.value, strict)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, (numbers.Real, decimal.Decimal)) and not isinstance(value, numbers.Integral):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item, strict) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [plain(item, strict) for item in value]
    if isinstance(value, (datetime.date, datetime.time, uuid.UUID, pathlib.PurePath)):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: plain(getattr(value, each.name), strict) for each in dataclasses.fields(value)}
    # pydantic's models, of either version, and NumPy's numbers and arrays.
    for name in ("model_dump", "dict", "tolist"):
        if callable(method := getattr(value, name, None)):
            return plain(method(), strict)
    if strict:
        raise Unusable(f"The function returned a {type(value).__name__}, which is neither text nor data for JSON.")
    return str(value)


def text(value: Any, strict: bool = False) -> str:
    data = plain(value, strict)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def answer(returned: Any) -> dict[str, Any]:
    """Read an answer: text, a dict of its parts, or data that is the output."""
    if returned is None:
        raise Unusable("The function returned None. Return the answer.")
    if not isinstance(returned, Mapping) or not returned.keys() & {"output", "tool_calls"}:
        return {"output": text(returned, strict=True)}
    given = dict(returned)
    output, calls, passages, tokens = (given.get(name) for name in ("output", "tool_calls", "context", "tokens"))
    further = {**{key: value for key, value in given.items() if key not in _PARTS}, **(given.get("fields") or {})}
    if output is None and (not calls or ("output" not in given and further)):
        raise Unusable(f"The function returned no “output”, only: {', '.join(map(str, given))}.")
    counts = {name: given.get(name) for name in ("tokens", "tokens_in", "tokens_out")}
    if tokens is not None and not isinstance(tokens, numbers.Number):
        counts = usage(tokens)
    return {
        "output": "" if output is None else text(output, strict=True),
        "reasoning": text(given["reasoning"]) if given.get("reasoning") else None,
        "tool_calls": None if calls is None else list(map(_tool_call, _listed(calls))),
        "context": None if passages is None else list(map(_passage, _listed(passages))),
        "fields": {str(name): None if value is None else text(value) for name, value in further.items()},
        **plain({**counts, "truncated": given.get("truncated")}),
    }


def usage(given: Any) -> dict[str, Any]:
    """Read token counts as the usual libraries name them. They write 0 for unknown."""
    return {
        "tokens_in": field(given, "input_tokens", "prompt_tokens", "request_tokens") or None,
        "tokens_out": field(given, "output_tokens", "completion_tokens", "response_tokens") or None,
        "tokens": field(given, "total_tokens") or None,
    }


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, (list, tuple)) else [value]


def _tool_call(given: Any) -> dict[str, Any]:
    inner = field(given, "function") or given
    name = given if isinstance(given, str) else field(inner, "name", "tool_name", "tool")
    if not isinstance(name, str):
        raise Unusable(f"A tool call has no name: {text(given)[:200]}")
    arguments = field(inner, "arguments", "args", "input", "parameters")
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments or "{}")
    result, error = field(given, "result", "output"), field(given, "error")
    return {
        "name": name,
        "arguments": plain(arguments, strict=False),
        "result": None if result is None else text(result),
        "error": text(error) if error else None,
    }


def _passage(given: Any) -> dict[str, Any]:
    content = given if isinstance(given, str) else field(given, "page_content", "text", "content")
    if not isinstance(content, str):
        raise Unusable(f"A passage has no text: {text(given)[:200]}")
    # Text has a method `title`.
    holders = [] if isinstance(given, str) else [given, field(given, "metadata") or {}]
    source, identifier = (
        next((value for key in keys for holder in holders if (value := field(holder, key)) is not None), None)
        for keys in (SOURCE_KEYS, ID_KEYS)
    )
    found = {"text": content, "source": None if source is None else text(source), "score": plain(field(given, "score"))}
    return found if identifier is None else {**found, "id": text(identifier)}


def score(returned: Any) -> dict[str, Any]:
    """Read a score: True or False, a number, or a dict with `score` and `reason`."""
    given = returned if isinstance(returned, Mapping) else {"score": returned}
    value, reason = plain(given.get("score"), strict=False), given.get("reason")
    if not isinstance(value, (int, float)):
        wanted = "Return True or False, a number, or a dict with “score” and “reason”."
        raise Unusable(f"The scorer returned {repr(returned)[:200]}. {wanted}")
    return {"score": value, "reason": None if reason is None else text(reason)}
