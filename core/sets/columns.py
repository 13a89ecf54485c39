"""A draft's custom columns. Cells are keyed by column id, so none of this rewrites a case."""

from collections.abc import Iterable, Sequence

from core import limits
from core.access import requires
from core.caller import Role
from core.errors import AssayError, NotFound
from core.sets import draft, rules
from core.sets.draft import SETS
from core.sets.shapes import ROLES, Column
from core.store.columns import clean
from core.store.database import writing
from core.store.tables.sets import SetRow
from core.text import folded
from core.translations import msg

#: An export writes these beside the custom columns.
RESERVED = (*ROLES, "assay_case_id")


def header_key(header: str) -> str:
    """Return a header's key for comparison. Headers with the same key name the same column."""
    return folded(header).rstrip("*").strip() or header


def tidy(header: str) -> str:
    return " ".join(clean(header).split())


@requires(Role.EDITOR)
def add_column(set_id: int, header: str, description: str = "") -> Column:
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        columns = draft.columns_of(row)
        column = _checked(Column(id=f"c{row.last_column_id + 1}", header=header, description=description), columns)
        keep(row, [*columns, column])
        draft.touch(session, row)
        return column


@requires(Role.EDITOR)
def change_column(set_id: int, column_id: str, *, header: str | None = None, description: str | None = None) -> None:
    changes = {name: text for name, text in (("header", header), ("description", description)) if text is not None}
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        columns = draft.columns_of(row)
        old = find(columns, column_id)
        new = _checked(old.model_copy(update=changes), columns)
        keep(row, [new if column is old else column for column in columns])
        draft.touch(session, row)


@requires(Role.EDITOR)
def remove_column(set_id: int, column_id: str) -> None:
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        columns = draft.columns_of(row)
        gone = find(columns, column_id)
        keep(row, [column for column in columns if column is not gone])
        draft.settle(session, row)
        draft.touch(session, row)


def find(columns: Iterable[Column], column_id: str) -> Column:
    for column in columns:
        if column.id == column_id:
            return column
    raise NotFound("column_not_found", msg("This column doesn't exist. It may have been removed."))


def matched(row: SetRow, headers: Iterable[str]) -> dict[str, Column]:
    """Return the draft's column for each header, or a new one, which `keep` has yet to store."""
    known = {header_key(column.header): column for column in draft.columns_of(row)}
    found, number = {}, row.last_column_id
    for header in headers:
        if (key := header_key(header)) not in known:
            number += 1
            known[key] = _checked(Column(id=f"c{number}", header=header), ())
        found[header] = known[key]
    return found


def keep(row: SetRow, columns: Sequence[Column]) -> None:
    if len(columns) > len(draft.columns_of(row)):
        rules.check_size(0, len(columns))
    draft.describe(row, columns, draft.holds_scenarios(row))
    row.last_column_id = max([row.last_column_id, *(int(column.id[1:]) for column in columns)])


def _checked(column: Column, others: Iterable[Column]) -> Column:
    header, description = tidy(column.header), clean(column.description).strip()
    if not header:
        raise AssayError("header_required", msg("A column needs a header."))
    limits.check("max_cell_characters", len(header), msg("Characters in a header"))
    limits.check("max_description_characters", len(description), msg("Characters in a description"))
    if header_key(header) in (*RESERVED, *(header_key(other.header) for other in others if other.id != column.id)):
        raise AssayError("header_taken", msg("The set already has a column named “{header}”.", header=header))
    return column.model_copy(update={"header": header, "description": description})
