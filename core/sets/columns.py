"""A draft's custom columns. Cells are keyed by column id, so none of this rewrites a case."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count

from core import attachments, limits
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
        if old.holds_attachments and new.header != old.header:
            fixed = msg("The column of attachments keeps its header, since an import knows it by that.")
            raise AssayError("header_fixed", fixed)
        keep(row, [new if column is old else column for column in columns])
        draft.touch(session, row)


@requires(Role.EDITOR)
def remove_column(set_id: int, column_id: str) -> None:
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        columns = draft.columns_of(row)
        gone = find(columns, column_id)
        keep(row, [column for column in columns if column is not gone])
        if gone.holds_attachments:
            cases = [case for case in draft.read(session, columns, draft.in_draft(set_id)) if gone.id in case.cells]
            without = ({key: text for key, text in case.cells.items() if key != gone.id} for case in cases)
            draft.write(session, row, [replace(case, cells=cells) for case, cells in zip(cases, without, strict=True)])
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
    not_for_text = [key for key, column in known.items() if column.holds_attachments]
    found, number = {}, row.last_column_id
    for header in headers:
        if (key := header_key(name := free_header(header, not_for_text))) not in known:
            number += 1
            known[key] = _checked(Column(id=f"c{number}", header=name), ())
        found[header] = known[key]
    return found


def free_header(header: str, taken: Collection[str]) -> str:
    """Return the header, with a number if its key is among those taken."""
    names = (header if number == 1 else f"{header} ({number})" for number in count(1))
    return next(name for name in names if header_key(name) not in taken)


def with_attachments(row: SetRow, columns: Sequence[Column]) -> list[Column]:
    """Return the columns with the one for attachments among them: the draft's, or a new one."""
    if any(column.holds_attachments for column in columns):
        return list(columns)
    header = free_header(attachments.COLUMN, [header_key(column.header) for column in columns])
    held = (column for column in draft.columns_of(row) if column.holds_attachments)
    return [*columns, next(held, Column(id=attachments.COLUMN, header=header))]


def keep(row: SetRow, columns: Sequence[Column]) -> None:
    if len(columns) > len(draft.columns_of(row)):
        rules.check_size(0, len(columns))
    draft.describe(row, columns, draft.holds_scenarios(row))
    numbers = (int(column.id[1:]) for column in columns if not column.holds_attachments)
    row.last_column_id = max([row.last_column_id, *numbers])


def _checked(column: Column, others: Iterable[Column]) -> Column:
    header, description = tidy(column.header), clean(column.description).strip()
    if not header:
        raise AssayError("header_required", msg("A column needs a header."))
    limits.check("max_cell_characters", len(header), msg("Characters in a header"))
    limits.check("max_description_characters", len(description), msg("Characters in a description"))
    if header_key(header) in (*RESERVED, *(header_key(other.header) for other in others if other.id != column.id)):
        raise AssayError("header_taken", msg("The set already has a column named “{header}”.", header=header))
    return column.model_copy(update={"header": header, "description": description})
