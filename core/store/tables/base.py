"""Base classes and helpers that the tables share."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Index, column
from sqlmodel import Field, SQLModel

from core import caller
from core.store.columns import now, text_field

# Alembic can only change a constraint that has a name.
SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}


def table_args(*constraints: Any) -> tuple[Any, ...]:
    """Return a table's arguments: its constraints, and the option that stops SQLite from reusing ids."""
    return (*constraints, {"sqlite_autoincrement": True})


def unique_where(name: str, condition: ColumnElement[Any], *columns: str) -> Index:
    return Index(name, *columns, unique=True, sqlite_where=condition, postgresql_where=condition)


def unique_name(table: str) -> Index:
    """Return an index that keeps names unique. Deleting an item frees its name."""
    return unique_where(f"uq_{table}_name", column("deleted_at").is_(None), "name")


def owner(table: str, **options: Any) -> Any:
    """Return a field for the id of the row that this one belongs to and is deleted with."""
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", **options)


class Row(SQLModel):
    # Rows aren't validated, and most tables are never dumped.
    model_config = {"defer_build": True}

    id: int = Field(default=None, primary_key=True)


class Authored(Row):
    created_at: datetime = Field(default_factory=now)
    created_by: str = text_field(default_factory=lambda: caller.current().name)


class Named(Authored):
    name: str = text_field()
    description: str = text_field(default="")
    updated_at: datetime = Field(default_factory=now)
    deleted_at: datetime | None = None


class Version(Authored):
    """The base of version rows, which are numbered from 1 and never changed."""

    number: int
    note: str = text_field(default="")
