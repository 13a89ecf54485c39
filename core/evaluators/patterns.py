"""Regular expressions that follow a rule's way of comparing texts."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from core import patterns
from core.evaluators.text import TextComparison

_WIDE = re.compile(r"\\\\|\\?([^\x00-\x7f])")

AS_TYPED = TextComparison(match_case=True, match_width=True, spaces="keep")


def search(pattern: str, text: str, comparison: TextComparison = AS_TYPED) -> str | None:
    """Search a text and return what matched. This may take a second, so call it from a thread."""
    return patterns.search(compiled(pattern, comparison), comparison._replace(match_case=True).form(text), pattern)


@lru_cache(maxsize=256)
def compiled(pattern: str, comparison: TextComparison = AS_TYPED) -> Any:
    narrowed = pattern if comparison.match_width else _WIDE.sub(_narrow, pattern)
    return patterns.compiled(narrowed, ignore_case=not comparison.match_case, typed=pattern)


def _narrow(found: re.Match[str]) -> str:
    """Make a character half-width and escape it: a full-width bracket must match that form, not open a group."""
    return re.escape(unicodedata.normalize("NFKC", found[1])) if found[1] else found[0]
