"""Versions: committing the draft, finding a version, and restoring one."""

from sqlmodel import Session, col, select

from core import limits
from core.access import requires
from core.caller import Role
from core.errors import AssayError, NotFound
from core.sets import draft
from core.sets.draft import SETS
from core.sets.shapes import SetVersion
from core.store.catalogue import LARGEST_ID
from core.store.database import reading, writing
from core.store.tables.sets import SetRow, SetVersionRow
from core.translations import msg


def version(version_id: int) -> SetVersion:
    """Return a version by its id, even of a deleted set for as long as a task uses it."""
    with reading() as session:
        found = session.get(SetVersionRow, version_id) if 0 < version_id <= LARGEST_ID else None
        if found is None:
            raise NotFound("version_not_found", msg("This version of the set doesn't exist."))
        return described(SETS.get(session, found.set_id, deleted_too=True), found)


def looks_like_scenarios(version_id: int) -> bool:
    """Return whether a version's cases came as scenarios. Only a task's simulated user makes them so."""
    return version(version_id).scenarios


def versions(set_id: int) -> list[SetVersion]:
    """List the set's versions, newest first."""
    with reading() as session:
        row = SETS.get(session, set_id, deleted_too=True)
        found = select(SetVersionRow).where(SetVersionRow.set_id == set_id).order_by(col(SetVersionRow.number).desc())
        return [described(row, each) for each in session.exec(found)]


def locate(reference: str) -> tuple[int, int | None]:
    """Return the set's id and the version's number, if any, from `NAME` or `NAME@VERSION`."""
    with reading() as session:
        row, number = SETS.by_reference(session, reference)
        return row.id, number


def by_reference(reference: str) -> SetVersion:
    """Return the version that `NAME@VERSION` names, or the latest for `NAME`."""
    with reading() as session:
        row, number = SETS.by_reference(session, reference)
        if not row.latest_version:
            raise NotFound("no_version", msg("“{name}” has no version yet. Commit its draft first.", name=row.name))
        return described(row, draft.version_row(session, row, row.latest_version if number is None else number))


@requires(Role.EDITOR)
def commit(set_id: int, note: str = "") -> SetVersion:
    """Commit the draft as the next version. If nothing has changed, return the latest."""
    limits.check("max_description_characters", len(note.strip()), msg("Characters in a note"))
    with writing() as session:
        return commit_in(session, SETS.get(session, set_id, lock=True), note)


def commit_in(session: Session, row: SetRow, note: str = "") -> SetVersion:
    if not row.cases:
        raise AssayError("set_empty", msg("“{name}” has no cases. Add some first.", name=row.name))
    if row.pending:
        row.latest_version += 1
        number = row.latest_version
        session.add(
            SetVersionRow(set_id=row.id, number=number, note=note.strip(), columns=row.columns, cases=row.cases)
        )
        draft.touch(session, row)
    return described(row, draft.version_row(session, row, row.latest_version))


@requires(Role.EDITOR)
def restore(set_id: int, number: int) -> None:
    """Restore the draft to this version, discarding uncommitted changes."""
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        row.columns = draft.version_row(session, row, number).columns
        columns, now, then = draft.columns_of(row), draft.in_draft(set_id), draft.in_version(set_id, number)
        leaving = {case.case_id: case for case in draft.read(session, columns, now, ~then, order=())}
        returning = draft.read(session, columns, then, ~now, order=())
        put = [case for case in returning if leaving.pop(case.case_id, None) != case]
        draft.write(session, row, put, list(leaving))
        draft.settle(session, row)
        draft.touch(session, row)


def described(row: SetRow, found: SetVersionRow) -> SetVersion:
    return SetVersion(
        id=found.id,
        set_id=row.id,
        set_name=row.name,
        description=row.description,
        number=found.number,
        note=found.note,
        columns=draft.columns_of(found),
        cases=found.cases,
        created_by=found.created_by,
        created_at=found.created_at,
        scenarios=draft.holds_scenarios(found),
    )
