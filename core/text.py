"""Helpers that normalise, shorten and format text."""

import json
import unicodedata
from typing import Any


def folded(text: str) -> str:
    """Normalise text, dropping letter case, the width of its characters, and white space at either end."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def shortened(text: str, characters: int = 80) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def in_a_line(text: str, characters: int = 80) -> str:
    return shortened(" ".join(text.split()), characters)


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def as_json(value: Any, indent: int | None = None) -> str:
    """Format a value as JSON for people to read. An empty value gives no text."""
    return json.dumps(value, ensure_ascii=False, indent=indent) if value else ""
