"""Applies migrations at start. `python -m core.store.schema NAME` writes a new one from the changed tables."""

import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import cast

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection, Engine, create_engine, func, select, text

from core.errors import AssayError
from core.settings import settings
from core.translations import msg

MIGRATIONS = Path(__file__).parent / "migrations"
POSTGRESQL_LOCK = 0xA55A7
_BEATING = text("SELECT count(*) FROM workers WHERE seen_at > now() - interval '15 seconds'")


def upgrade(engine: Engine) -> None:
    with _alone(engine) as connection:
        found, head = version_of(connection), _scripts().get_current_head()
        if found == head:
            return
        if found and not is_known(found):
            raise AssayError(
                "newer_database", msg("This workspace was written by a newer release of Assay. Upgrade to open it.")
            )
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
    engine.dispose()


@contextmanager
def rebuilding(engine: Engine) -> Iterator[Connection]:
    """Open one transaction in which tables may be dropped and made. Dispose of the engine afterwards."""
    with _alone(engine) as connection:
        _begin(connection)
        yield connection
        connection.commit()


def migrate(connection: Connection, version: str = "head") -> None:
    command.upgrade(_config(connection), version)


def version_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def is_known(version: str) -> bool:
    return version in {script.revision for script in _scripts().walk_revisions()}


def write_migration(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder, create_engine(f"sqlite:///{folder}/blank.db").begin() as connection:
        config = _config(connection)
        command.upgrade(config, "head")
        number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
        command.revision(config, message=name, autogenerate=True, rev_id=f"{number:04}")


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


def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(_config(None))


def _config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


if __name__ == "__main__":
    write_migration(sys.argv[1])
