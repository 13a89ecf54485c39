"""Reads the JSON that people type, and says where it is wrong."""

import json
import re
from collections.abc import Mapping
from typing import Any

from core import placeholders
from core.agents import paths
from core.agents.variables import VARIABLES, unknown_among
from core.errors import AssayError, suggesting
from core.translations import Message, msg

_STRING_OR_VARIABLE = re.compile(r'"(?:[^"\\\n]|\\.)*"|(\{\{[^{}"\n]+\}\})')
_PROBLEMS = {
    "Expecting ',' ": msg("a comma or a closing bracket is missing"),
    "Expecting ':' ": msg("a colon is missing"),
    "Expecting property": msg("a name in double quotes should stand here, and no comma after the last field"),
    "Illegal trailing": msg("a name in double quotes should stand here, and no comma after the last field"),
    "Unterminated": msg("a closing quote is missing"),
    "Invalid control": msg("a closing quote is missing"),
    "Invalid \\": msg("a backslash must be doubled"),
    "Extra data": msg("there is text after the end"),
}


def read_json(text: str, what: Message) -> Any:
    """Parse typed JSON, in which a variable may stand without quotes. Return None for a blank text."""
    if not text.strip():
        return None
    try:
        # A stand-in of the same length keeps the columns true.
        json.loads(_STRING_OR_VARIABLE.sub(lambda found: "0".ljust(len(found[0])) if found[1] else found[0], text))
        return json.loads(_STRING_OR_VARIABLE.sub(lambda found: json.dumps(found[0]) if found[1] else found[0], text))
    except json.JSONDecodeError as error:
        known = (problem for start, problem in _PROBLEMS.items() if error.msg.startswith(start))
        problem = next(known, msg("a value should stand here, with text in double quotes"))
        if (character := text[error.pos : error.pos + 1]) and character in "“”‘’，：｛｝":
            problem = msg("{character} is a full-width character: type the English one", character=character)
        raise AssayError("invalid_json", _at(what, text, error.pos, problem)) from None
    except (RecursionError, ValueError):
        raise AssayError(
            "invalid_json", _at(what, text, 0, msg("it is nested too deeply, or a number is too long"))
        ) from None


def read_fields(text: str, what: Message) -> dict[str, Any]:
    fields = read_json(text, what)
    if fields is not None and not isinstance(fields, dict):
        raise AssayError("invalid_json", msg("{what} must be a JSON object, in curly brackets.", what=what))
    return fields or {}


def read_body(text: str, inputs: tuple[str, ...]) -> Any:
    """Parse a body template, and refuse a variable that isn't known."""
    body = read_json(text, what := msg("Body"))
    for found in placeholders.VARIABLE.finditer(text):
        if unknown_among([found[1]], inputs) and '"' not in found[1]:
            raise AssayError("unknown_variable", _at(what, text, found.start(), unknown_variable(found[1], inputs)))
    return body


def unknown_variable(name: str, inputs: tuple[str, ...]) -> Message:
    unknown = msg("“{name}” is no known variable. Correct it, or declare it as an input field.", name=name)
    return suggesting(unknown, name, (*VARIABLES, *inputs, "secret"))


def _at(what: Message, text: str, position: int, problem: Message) -> Message:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return msg("{what}, line {line}, column {column}: {problem}", what=what, line=line, column=column, problem=problem)


def read_pairs(text: str, what: Message) -> dict[str, str]:
    """Parse lines of `name: value`."""
    pairs = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, *value = re.split("[:：]", line, maxsplit=1)
        if line.strip() and not (name.strip() and value):
            raise AssayError(
                "invalid_line", msg("{what}, line {line}: write it as “name: value”.", what=what, line=number)
            )
        if value:
            pairs[name.strip()] = value[0].strip()
    return pairs


def write_pairs(pairs: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in pairs.items())


def body_fields(body: Any) -> list[str]:
    """List the paths to the constants of a body, which a task could override."""
    leaves = ((place, value) for place, value in paths.walk(body) if place and not isinstance(value, dict | list))
    return [paths.spelled(place) for place, value in leaves if not placeholders.VARIABLE.fullmatch(str(value))]
