"""Users' regular expressions, run so that none can stall the process."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from core.errors import AssayError
from core.evaluators.text import TextComparison
from core.text import shortened
from core.translations import msg

SECONDS = 1
# Compiling writes out every counted repeat, and no timeout covers that.
MOST_REPEATS = 10_000

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(\d+)\s*(?:,\s*\d*\s*)?\}|\S", re.DOTALL)
_WIDE = re.compile(r"\\\\|\\?([^\x00-\x7f])")

AS_TYPED = TextComparison(match_case=True, match_width=True, spaces="keep")


def search(pattern: str, text: str, comparison: TextComparison = AS_TYPED) -> str | None:
    """Search a text and return what matched. This may take a second, so call it from a thread."""
    text = comparison._replace(match_case=True).form(text)
    try:
        found = compiled(pattern, comparison).search(text, timeout=SECONDS, concurrent=True)
    except (TimeoutError, MemoryError):
        slow = msg("The pattern “{pattern}” took too long. Avoid a repeat inside a repeat.", pattern=shortened(pattern))
        raise AssayError("pattern_too_slow", slow) from None
    return None if found is None else str(found[0])


@lru_cache(maxsize=256)
def compiled(pattern: str, comparison: TextComparison = AS_TYPED) -> Any:
    import regex

    if _repeats(pattern) > MOST_REPEATS:
        large = msg("The pattern's repeat counts multiply past {limit}. Use smaller ones.", limit=f"{MOST_REPEATS:,}")
        raise AssayError("invalid_pattern", large)
    try:
        narrowed = pattern if comparison.match_width else _WIDE.sub(_narrow, pattern)
        return regex.compile(narrowed, 0 if comparison.match_case else regex.IGNORECASE)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        invalid = msg("The pattern “{pattern}” is not valid: {detail}", pattern=shortened(pattern), detail=str(error))
        raise AssayError("invalid_pattern", invalid) from None


def _narrow(found: re.Match[str]) -> str:
    """Make a character half-width and escape it: a full-width bracket must match that form, not open a group."""
    return re.escape(unicodedata.normalize("NFKC", found[1])) if found[1] else found[0]


def _repeats(pattern: str) -> int:
    """Return the largest product of nested repeat counts."""
    groups, last = [1], 1
    for piece in _PIECE.finditer(pattern):
        if piece[1]:
            last *= max(1, int(piece[1].lstrip("0")[:9] or 0))
        elif piece[0] == "(":
            groups.append(last := 1)
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
        groups[-1] = max(groups[-1], last)
        if last > MOST_REPEATS:
            return last
    return max(groups)
