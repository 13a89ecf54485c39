"""Users' regular expressions, run so that none can stall the process."""

import re
from functools import lru_cache
from typing import Any

from core.errors import AssayError
from core.text import shortened
from core.translations import msg

SECONDS = 1
# Compiling writes out every counted repeat, and no timeout covers that.
MOST_REPEATS = 10_000

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(\d+)\s*(?:,\s*\d*\s*)?\}|\S", re.DOTALL)


def search(expression: Any, text: str, typed: str) -> str | None:
    """Return what a compiled pattern matches in a text. This may take a second, so call it from a thread."""
    try:
        found = expression.search(text, timeout=SECONDS, concurrent=True)
    except (TimeoutError, MemoryError):
        slow = msg("The pattern “{pattern}” took too long. Avoid a repeat inside a repeat.", pattern=shortened(typed))
        raise AssayError("pattern_too_slow", slow) from None
    return None if found is None else str(found[0])


@lru_cache(maxsize=256)
def compiled(pattern: str, *, ignore_case: bool = False, typed: str = "") -> Any:
    """Compile a pattern, or refuse it. `typed` is what the user wrote, if the pattern was made from that."""
    import regex

    if _repeats(pattern) > MOST_REPEATS:
        large = msg("The pattern's repeat counts multiply past {limit}. Use smaller ones.", limit=f"{MOST_REPEATS:,}")
        raise AssayError("invalid_pattern", large)
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        shown = shortened(typed or pattern)
        invalid = msg("The pattern “{pattern}” is not valid: {detail}", pattern=shown, detail=str(error))
        raise AssayError("invalid_pattern", invalid) from None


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
