"""Finds the column of a set that a task names."""

from collections.abc import Sequence

from core.errors import AssayError, suggesting
from core.text import folded
from core.translations import msg


def guess_column(name: str, headers: Sequence[str]) -> str | None:
    """Return the one column with this name, ignoring letter case and width."""
    alike = [header for header in headers if folded(header) == folded(name)]
    return name if name in headers else alike[0] if len(alike) == 1 else None


def named_column(name: str, headers: Sequence[str]) -> str:
    if found := guess_column(name, headers):
        return found
    raise no_column(name, headers)


def no_column(name: str, headers: Sequence[str]) -> AssayError:
    listed = ", ".join(headers) or "–"
    missing = msg("The set has no custom column “{name}”. It has: {headers}.", name=name, headers=listed)
    return AssayError("unknown_column", suggesting(missing, name, headers, likeness=0.5))
