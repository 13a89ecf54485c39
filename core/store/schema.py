"""Applies migrations at start. Alembic is slow to load, so it is left alone unless there is one to apply.

`python -m core.store.schema NAME` writes a new one from the changed tables. With no name, it writes `blank.sql` anew.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from filelock import FileLock
from sqlalchemy import Connection, Engine, create_engine, func, inspect, select, text

from core.errors import AssayError
from core.settings import settings
from core.store import free_space
from core.translations import msg

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"
#: What the migrations make of an empty SQLite file.
BLANK = MIGRATIONS / "blank.sql"
POSTGRESQL_LOCK = 0xA55A7
_BEATING = text("SELECT count(*) FROM workers WHERE seen_at > now() - interval '15 seconds'")


def upgrade(engine: Engine) -> None:
    with _alone(engine) as connection:
        found, head = version_of(connection), max(_versions())
        if found == head:
            return
        if found and not is_known(found):
            raise AssayError(
                "newer_database", msg("This workspace was written by a newer release of Assay. Upgrade to open it.")
            )
        if engine.name == "sqlite" and not inspect(connection).get_table_names():
            connection.rollback()
            _driver(connection).executescript(BLANK.read_text("utf-8"))
            return
        if found and engine.name == "sqlite":
            connection.rollback()
            with closing(sqlite3.connect(f"{engine.url.database}.before-{head}")) as copy:
                _driver(connection).backup(copy)
        elif found and connection.scalar(_BEATING):
            older = msg("An older release of Assay is running on this database. Stop its server and workers first.")
            raise AssayError("release_mismatch", older)
        _begin(connection)
        migrate(connection)
        connection.commit()
        if engine.name == "sqlite":
            free_space.allow(_driver(connection))
    engine.dispose()


@contextmanager
def rebuilding(engine: Engine) -> Iterator[Connection]:
    """Open one transaction in which tables may be dropped and made. Dispose of the engine afterwards."""
    with _alone(engine) as connection:
        _begin(connection)
        yield connection
        connection.commit()


def migrate(connection: Connection, version: str = "head") -> None:
    from alembic import command

    command.upgrade(_config(connection), version)


def version_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return cast(str | None, connection.scalar(text("SELECT version_num FROM alembic_version")))


def is_known(version: str) -> bool:
    return version in _versions()


def write_migration(name: str) -> None:
    from alembic import command

    with _migrated() as connection:
        command.revision(_config(connection), message=name, autogenerate=True, rev_id=f"{int(max(_versions())) + 1:04}")


def blank_script() -> str:
    with _migrated() as connection:
        return "".join(f"{line.rstrip()}\n" for line in "\n".join(_driver(connection).iterdump()).splitlines())


@contextmanager
def _migrated() -> Iterator[Connection]:
    with create_engine("sqlite://").begin() as connection:
        migrate(connection)
        yield connection


@contextmanager
def _alone(engine: Engine) -> Iterator[Connection]:
    with FileLock(settings().home / "migration.lock"), engine.connect() as connection:
        if engine.name != "sqlite":
            connection.execute(select(func.pg_advisory_xact_lock(POSTGRESQL_LOCK)))
        yield connection


def _begin(connection: Connection) -> None:
    if connection.engine.name == "sqlite":
        connection.rollback()
        # SQLite alters a table by copying it and dropping the old one, which would cascade to its children.
        _driver(connection).execute("PRAGMA foreign_keys=OFF")
        connection.execution_options(writing=True).begin()


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _versions() -> set[str]:
    return {path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py")}


def _config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


if __name__ == "__main__":
    if sys.argv[1:]:
        write_migration(sys.argv[1])
    else:
        BLANK.write_text(blank_script(), "utf-8")
