"""Paths into a reply: JSONPath, and `|json` to go on into a string that itself holds JSON."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from core.errors import AssayError
from core.llm.frames import parsed
from core.text import json_text
from core.translations import msg

Place = tuple[str | int, ...]

_PLAIN = re.compile(r"(\.[^\W\d]\w*|\[\d+\])*")

_QUOTED = r"""'[^']*'|"[^"]*"|"""
_DOTTED_INDEX = re.compile(_QUOTED + r"[ <>=]-?\d+\.\d+|\.(\d+)\b")
_WIDE_NAME = re.compile(_QUOTED + r"(?:(\.\.)|\.)(\w*[^\W\x00-\x7f]\w*)")


class Path:
    def __init__(self, text: str) -> None:
        first, *rest = re.split(r"\s*\|\s*json\b", text.strip())
        steps = [first if first.startswith("$") else f"${'' if first[:1] in '[.' else '.'}{first}"]
        self._steps = [_step(step) for step in steps + [f"${step}" for step in rest]]
        if None in self._steps:
            unreadable = msg("“{path}” isn't a path. One looks like $.data.items[0].text", path=text)
            raise AssayError("invalid_path", unreadable)
        self._place = self._steps[0] if not rest and isinstance(self._steps[0], tuple) else None

    def find(self, data: Any) -> list[Any]:
        """List the values that the path finds. A null counts as nothing."""
        if self._place is not None:
            return [] if (value := at(data, self._place)) is None else [value]
        found = [data]
        for number, step in enumerate(self._steps):
            if number:
                found = [parsed(item) if isinstance(item, str) else item for item in found]
            found = [match for item in found for match in _matches(step, item) if match is not None]
        return found


compiled = lru_cache(maxsize=1024)(Path)


def _step(text: str) -> Any:
    """Compile a step, or return None. A plain one is walked directly, since a stream has a frame for every word."""
    text = _DOTTED_INDEX.sub(lambda found: f"[{found[1]}]" if found[1] else found[0], text)
    if _PLAIN.fullmatch(text, 1):
        return tuple(name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", text))
    import jsonpath

    # The library stumbles on a Chinese name after a dot.
    quoted = _WIDE_NAME.sub(lambda found: f"{found[1] or ''}['{found[2]}']" if found[2] else found[0], text)
    try:
        return jsonpath.compile(quoted)
    except jsonpath.JSONPathError:
        return None


def _matches(step: Any, data: Any) -> list[Any]:
    if isinstance(step, tuple):
        return [at(data, step)]
    import jsonpath

    try:
        # The library would parse a string as JSON.
        return list(step.findall(data)) if isinstance(data, dict | list) else []
    except jsonpath.JSONPathError:
        return []


def at(data: Any, place: Place) -> Any:
    for part in place:
        if isinstance(data, dict):
            data = data.get(part)
        elif isinstance(data, list) and isinstance(part, int) and part < len(data):
            data = data[part]
        else:
            return None
    return data


def place_of(path: str, data: Any) -> Place | None:
    """Find where a path leads in a request's body."""
    import jsonpath

    try:
        match = jsonpath.match(path, data) if isinstance(data, dict | list) else None
    except jsonpath.JSONPathError:
        return None
    return tuple(match.parts) if match else None


def replaced(data: Any, place: Place, value: Any) -> Any:
    if not place:
        return value
    copy = data.copy()
    copy[place[0]] = replaced(data[place[0]], place[1:], value)
    return copy


def walk(data: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield every value with its place, containers included, parents first."""
    yield place, data
    if isinstance(data, dict | list) and len(place) < 20:
        for part, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from walk(item, (*place, part))


def spelled(place: Place) -> str:
    return "$" + "".join(
        f".{part}" if isinstance(part, str) and part.isidentifier() else f"[{json_text(part)}]" for part in place
    )
