"""Searches columns for text, in any letter case."""

from typing import Any

from sqlalchemy import ColumnElement

from core.store.database import is_sqlite


def contains(column: Any, text: str) -> ColumnElement[bool]:
    """Match text in any case. SQLite's LIKE already ignores ASCII case, far quicker than lowering every row."""
    found: ColumnElement[bool] = (column.contains if is_sqlite() else column.icontains)(text, autoescape=True)
    return found
