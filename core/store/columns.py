"""Column types, and the cleaning that text gets on its way into the database."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Dialect, Text, TypeDecorator
from sqlmodel import Field

# PostgreSQL refuses NUL, and no database takes half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def now() -> datetime:
    return datetime.now(UTC)


def clean(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def to_json(value: Any) -> str:
    """Serialise to JSON, unescaped so that Chinese can be searched. NaN and the infinities become null."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if "\\u0000" in text or "NaN" in text or "Infinity" in text:
        text = json.dumps(_storable(value), ensure_ascii=False, separators=(",", ":"))
    return clean(text)


def _storable(value: Any) -> Any:
    match value:
        case str():
            return clean(value)
        case float() if not math.isfinite(value):
            return None
        case dict():
            return {_storable(key): _storable(item) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item) for item in value]
    return value


class CleanText(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else clean(value)


def text_field(**options: Any) -> Any:
    return Field(sa_type=CleanText, **options)


def json_field(**options: Any) -> Any:
    """Return a JSON field. Assign a new value to change it: changes made in place are not noticed."""
    return Field(sa_type=JSON(none_as_null=True), **options)  # type: ignore[call-overload,unused-ignore]
