"""The counters that ids come from. They are carried through a backup, since an id is never given out twice."""

from sqlalchemy import Connection, Table, func, select, text


def last(connection: Connection, table: Table) -> int | None:
    """Return the last id given out for a table, or None if it has no counter or has not used it."""
    if table.autoincrement_column is None:
        return None
    if connection.engine.name == "sqlite":
        used = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    else:
        sequence = func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)
        used = connection.scalar(select(func.pg_sequence_last_value(sequence)))
    return int(used) if used else None


def skip_to(connection: Connection, table: Table, used: int) -> None:
    """Set a table's counter so that the next id is above `used`, and above every row's."""
    if (column := table.autoincrement_column) is None:
        return
    used = max(used, connection.scalar(select(func.max(column))) or 0)
    if connection.engine.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        connection.execute(
            text("INSERT INTO sqlite_sequence VALUES (:name, :used)"), {"name": table.name, "used": used}
        )
    elif used:
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, column.name), used)))
