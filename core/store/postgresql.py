"""What is particular to PostgreSQL: its URL, its connections and its errors."""

import threading
from typing import Any
from uuid import uuid4

from sqlalchemy import URL, Dialect, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlmodel import Session

from core.errors import AssayError
from core.translations import msg

#: The server's name for this process's connections, by which another process can end them.
CLIENT = f"assay-{uuid4().hex}"

# A machine that vanishes sends no word, so without the probes its peer would wait for hours.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 30_000,
}
# A frozen worker's locks are freed when it is struck off. The timeout is for a frozen command, which has no heartbeat,
# and is far longer than any pause of an import. Compiling our short queries costs more than it saves.
_SESSION = "SET idle_in_transaction_session_timeout = '10min'; SET jit = off; SET TIME ZONE 'UTC'"
#: Lost connection, deadlock, too many connections, shutdown or start-up, a session ended, a standby after failover.
_PASSING = ("08", "40", "53300", "57P", "25P03", "25006")


def url_of(setting: str) -> URL:
    try:
        url = make_url(setting.strip())
    except (ArgumentError, ValueError):
        url = None
    # An "@" in the host or database is the tail of a password that wasn't escaped, and must not be shown.
    if (
        url is None
        or url.get_backend_name() not in ("postgres", "postgresql")
        or not url.database
        or "@" in f"{url.host}{url.database}"
    ):
        bad = msg(
            "ASSAY_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE. "
            "In the password, write @ as %40, / as %2F and % as %25."
        )
        raise AssayError("bad_database_url", bad)
    return url.set(drivername="postgresql+psycopg")


def new_engine(url: URL, *, patient_until: threading.Event | None = None, **options: Any) -> Engine:
    """Create an engine. With `patient_until`, connecting waits for the server to come back, until that is set."""
    arguments = {name: value for name, value in _DEFAULTS.items() if name not in url.query}
    arguments |= {"application_name": CLIENT, "client_encoding": "utf8"}  # type: ignore[dict-item]
    engine = create_engine(url, pool_pre_ping=True, connect_args=arguments, **options)

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Dialect, _record: object, positional: list[Any], named: dict[str, Any]) -> Any:
        while True:
            try:
                connection: Any = dialect.connect(*positional, **named)
                connection.execute(_SESSION)
                connection.commit()
                return connection
            except dialect.loaded_dbapi.OperationalError:
                if patient_until is None or patient_until.wait(1):
                    raise

    return engine


def check(engine: Engine) -> None:
    """Refuse a database that Assay can't use."""
    try:
        with engine.connect() as connection:
            facts = text("SELECT current_setting('server_encoding'), has_schema_privilege(current_schema(), 'CREATE')")
            encoding, may_create = connection.execute(facts).one()
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        for password in filter(None, (engine.url.password, engine.url.query.get("password"))):
            reason = reason.replace(str(password), "***")
        unreachable = msg(
            "Assay can't connect to the database {place}: {reason}. Check ASSAY_DATABASE_URL, and that it is running.",
            place=f"{engine.url.host or 'localhost'}:{engine.url.port or 5432}/{engine.url.database}",
            reason=reason.rstrip("."),
        )
        raise AssayError("database_unreachable", unreachable) from None
    if encoding != "UTF8" or not may_create:
        unfit = msg("The database must be in UTF8, and be owned by the user that ASSAY_DATABASE_URL names.")
        raise AssayError("database_unfit", unfit)


def is_passing(error: DBAPIError) -> bool:
    if state := getattr(error.orig, "sqlstate", None):
        return bool(state.startswith(_PASSING))
    # With no word from the server: the connection broke, or none could be made.
    return error.connection_invalidated or (isinstance(error, OperationalError) and error.statement is None)


def disconnect(session: Session, client: str) -> None:
    """End another process's connections, which rolls back its transactions and frees their locks."""
    theirs = text(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE application_name = :client AND usename = current_user AND datname = current_database()"
    )
    if client != CLIENT:
        session.execute(theirs, {"client": client})
