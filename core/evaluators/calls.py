"""Reading tool calls, as an agent reports them or a case expects them."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from core.errors import AssayError
from core.evaluators import structured, text
from core.evaluators.references import without_process_marker
from core.text import folded, shortened
from core.translations import msg

_ARROW = re.compile("→|->|=>")
_NO_TOOLS = ("none", "无")


class Call(NamedTuple):
    name: str
    #: None where they aren't given.
    arguments: Any = None
    error: str | None = None


def read(given: str | list[Any]) -> list[Call]:
    """Parse tool calls: JSON in any usual shape, or names with commas or arrows between them."""
    if isinstance(given, list):
        return [_call(item) for item in given]
    given = without_process_marker(given).strip()
    if not given.startswith(("[", "{")):
        names = [] if folded(given) in _NO_TOOLS else text.items(_ARROW.sub(",", given))
        return [Call(name) for name in names]
    try:
        parsed = structured.parse(given)
    except structured.NotJson:
        raise _unreadable(given) from None
    return read(parsed if isinstance(parsed, list) else [parsed])


def _call(item: Any) -> Call:
    match item:
        case str():
            return Call(item)
        case {"function": dict() as function}:
            return _call(function)
        case {"name": str() as name}:
            arguments = next((item[key] for key in ("arguments", "args", "parameters", "input") if key in item), None)
            if isinstance(arguments, str):
                with suppress(structured.NotJson):
                    arguments = structured.parse(arguments or "{}")
            return Call(name, arguments, str(item["error"]) if item.get("error") not in (None, False) else None)
        case dict() if len(item) == 1 and isinstance(arguments := next(iter(item.values())), dict):
            return Call(next(iter(item)), arguments)
    raise _unreadable(str(item))


def _unreadable(given: str) -> AssayError:
    problem = msg(
        "“{value}” is not a list of tool calls. Give names with commas between them, or JSON such as {example}.",
        value=shortened(given),
        example='[{"name": "search", "arguments": {"city": "Paris"}}]',
    )
    return AssayError("invalid_tool_calls", problem)
