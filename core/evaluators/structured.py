"""JSON in answers and in rules: reading it, comparing it, and checking it against a schema."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from core import placeholders
from core.errors import AssayError
from core.evaluators import patterns
from core.evaluators.text import TextComparison
from core.text import folded, json_text, shortened
from core.translations import msg

_FENCED = re.compile(r"```[A-Za-z]*\s(.*)```", re.DOTALL)
_STEP = re.compile(r"\[[^\]]*\]|(\.)?\.((?:\{\{[^{}]*\}\}|[^.\[*])+)")
#: In a value, what could be read as a path's own syntax.
_SYNTAX = re.compile(r"[^\w .\-\x80-\U0010ffff]")

#: Stands for a key or an item that one side lacks.
ABSENT = object()


class NotJson(ValueError):
    pass


def parse(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise NotJson(str(error)) from None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [map_strings(item, change) for item in value]
        case dict():
            return {key: map_strings(item, change) for key, item in value.items()}
    return value


class Mismatch(NamedTuple):
    path: str
    #: Either may be ABSENT.
    expected: Any
    actual: Any


def mismatches(
    expected: Any, actual: Any, comparison: TextComparison, *, partial: bool = False, at: tuple[str | int, ...] = ()
) -> Iterator[Mismatch]:
    """Yield where two JSON values differ. 6 equals 6.0, but true doesn't equal 1.

    With `partial`, an object at any depth may have more keys than expected. A list must still have the same items.
    """
    parts: Iterable[tuple[str | int, tuple[Any, Any]]] = ()
    match expected, actual:
        case dict(), dict():
            keys = expected if partial else expected | actual
            parts = ((key, (expected.get(key, ABSENT), actual.get(key, ABSENT))) for key in keys)
        case list(), list():
            parts = enumerate(zip_longest(expected, actual, fillvalue=ABSENT))
        case str(), str() if comparison.form(expected) == comparison.form(actual):
            pass
        case _ if isinstance(expected, bool) != isinstance(actual, bool) or expected != actual:
            yield Mismatch(json_path(at), expected, actual)
    for step, (wanted, found) in parts:
        yield from mismatches(wanted, found, comparison, partial=partial, at=(*at, step))


def json_path(steps: Iterable[str | int]) -> str:
    """Write keys and indexes as a path, such as `flights[0].date`. With none, it is `$`."""
    written = (
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{json_text(step)}]" for step in steps
    )
    return "".join(written).removeprefix(".") or "$"


def same(first: Any, second: Any, comparison: TextComparison) -> bool:
    return not any(mismatches(first, second, comparison))


def equals_text(field: Any, typed: str, comparison: TextComparison) -> bool:
    """Say whether a field equals a text. A cell holds only text, so `18` stands for both number and string."""
    if isinstance(field, str) and same(field, typed, comparison):
        return True
    try:
        return same(field, parse(folded(typed) if isinstance(field, bool) else typed), comparison)
    except NotJson:
        return False


@lru_cache(maxsize=256)
def compiled_path(path: str) -> Any:
    import jsonpath

    try:
        # The filter functions that take patterns would run them with no time limit.
        environment = jsonpath.JSONPathEnvironment(strict=True)
        for name in ("match", "search"):
            del environment.function_extensions[name]
        return environment.compile(_in_brackets(path))
    except jsonpath.JSONPathError:
        raise invalid_path(path) from None


def invalid_path(path: str) -> AssayError:
    return AssayError(
        "invalid_path", msg("“{path}” is not a valid path. Write it like $.order.items[0].name.", path=path)
    )


def filled_path(path: str, value_of: Callable[[str], str]) -> str:
    """Fill in a path's variables. A value stays one name or one literal, whatever characters it holds."""
    if not placeholders.variables(path):
        return path
    return placeholders.fill(
        _in_brackets(path), lambda name: _SYNTAX.sub(lambda found: f"\\u{ord(found[0]):04x}", value_of(name).strip())
    )


def _in_brackets(path: str) -> str:
    rooted = path.strip() if path.lstrip().startswith("$") else f"$.{path.strip()}".replace("$.[", "$[", 1)
    return _STEP.sub(_bracketed, rooted)


def _bracketed(step: re.Match[str]) -> str:
    """Put a step in brackets, where the library takes any name. After a dot it takes no Chinese, hyphen or space."""
    return step[0] if step[2] is None else f"{'..' if step[1] else ''}[{json_text(step[2])}]"


def fields(document: Any, path: str) -> list[Any]:
    # The library would parse a string as a document of its own.
    if isinstance(document, str):
        return [document] if path.strip() == "$" else []
    return list(compiled_path(path).findall(document))


@lru_cache(maxsize=64)
def compiled_schema(text: str) -> tuple[Any, Any]:
    """Parse and check a schema, and return it with the class that validates against it."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    try:
        schema = parse(text)
        named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
        draft: Any = validators.validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator
        draft.check_schema(schema, format_checker=None)
    except (NotJson, SchemaError) as error:
        detail = shortened(error.message if isinstance(error, SchemaError) else str(error), 200)
        raise AssayError("invalid_schema", msg("The JSON Schema is not valid: {detail}", detail=detail)) from None
    return schema, _with_timed_patterns(draft)


def schema_problem(document: Any, schema_text: str) -> str | None:
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    schema, validator = compiled_schema(schema_text)
    try:
        # With an empty registry, a $ref to another address is never fetched.
        error = next(validator(_tamed(schema, document), registry=Registry()).iter_errors(document), None)
    except Unresolvable as missing:
        outside = msg("The schema refers to “{address}”, which is not part of it.", address=str(missing.ref))
        raise AssayError("invalid_schema", outside) from None
    return None if error is None else f"{error.json_path}: {shortened(error.message, 200)}"


@cache
def _with_timed_patterns(draft: Any) -> Any:
    from jsonschema import ValidationError, validators

    def pattern(_validator: Any, wanted: str, instance: Any, _schema: Any) -> Iterator[ValidationError]:
        if isinstance(instance, str) and patterns.search(wanted, instance) is None:
            yield ValidationError(f"{shortened(instance)!r} does not match {wanted!r}")

    return validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]


def _tamed(schema: Any, document: Any) -> Any:
    """Return the schema with no way left to reach the standard `re` module's untimed matching.

    A `$schema` would switch back to the stock validator. Three keywords read `patternProperties`, so each of its
    patterns is replaced by the list of the document's keys that it matches.
    """
    if isinstance(schema, list):
        return [_tamed(item, document) for item in schema]
    if not isinstance(schema, dict):
        return schema
    tamed = {
        key: _tamed(item, document) for key, item in schema.items() if not (key == "$schema" and isinstance(item, str))
    }
    if isinstance(by_pattern := tamed.get("patternProperties"), dict):
        keys, tamed["patternProperties"] = set(_keys(document)), {}
        for number, (pattern, item) in enumerate(by_pattern.items()):
            matching = [re.escape(key) for key in keys if patterns.search(pattern, key) is not None]
            tamed["patternProperties"][rf"(?#{number})\A(?:{'|'.join(matching or ['(?!)'])})\Z"] = item
    return tamed


def _keys(document: Any) -> Iterator[str]:
    if isinstance(document, dict):
        yield from document
        document = list(document.values())
    if isinstance(document, list):
        for item in document:
            yield from _keys(item)
