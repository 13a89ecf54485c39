"""Stores attachments, reads them back, and removes those that no case names any more."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from io import BytesIO
from typing import Any
from urllib.parse import quote

from sqlmodel import Session, col, delete, exists, insert, or_, select, update

from core.access import requires
from core.answers import Attachment
from core.attachments import cells, content
from core.attachments.spool import Spool
from core.batches import batches
from core.caller import Role
from core.errors import AssayError, NotFound
from core.store import files
from core.store.columns import now
from core.store.database import reading, take_turns, writing
from core.store.tables.jobs import FileRow
from core.store.tables.sets import AttachmentRow, AttachmentUseRow, CaseRow
from core.text import in_a_line
from core.translations import msg

#: How long an upload waits in a form for its case to be saved.
HELD = timedelta(days=7)


@requires(Role.EDITOR)
def upload(name: str, data: bytes) -> Attachment:
    """Store a file for a form, which keeps only its name."""
    attachment = (spool := Spool()).add(name, data)
    with writing() as session:
        keep(session, [attachment], [spool])
        session.exec(update(AttachmentRow).filter_by(sha256=attachment.sha256).values(held_until=now() + HELD))
    return attachment


def accept(session: Session, cell: str | None) -> str | None:
    """Store what someone gave as a cell of data URLs, links and stored lines, and return the cell to keep."""
    spool, lines = Spool(), [line.strip() for line in (cell or "").splitlines() if line.strip()]
    cells.check_count(len(lines))
    found = []
    for line in lines:
        if (attachment := spool.take(line)) is None:
            other = msg(
                "“{text}” is no attachment. Upload the file, or give a data URL or a link.", text=in_a_line(line)
            )
            raise AssayError("invalid_attachment", other)
        found.append(attachment)
    kept = keep(session, found, [spool])
    uploads = [each.sha256 for each in kept if each.sha256 not in spool]
    session.exec(update(AttachmentRow).where(col(AttachmentRow.sha256).in_(uploads)).values(held_until=None))
    return cells.to_cell(kept) or None


def keep(session: Session, wanted: Sequence[Attachment], spools: Iterable[Spool]) -> list[Attachment]:
    """Store those that are new, from the spools. Return them all, each with the type of its content."""
    _take_turns(session)
    types: dict[str | None, str] = {}
    for some in batches(list({each.sha256 for each in wanted if each.sha256})):
        known = select(AttachmentRow.sha256, AttachmentRow.media_type).where(col(AttachmentRow.sha256).in_(some))
        types.update(session.exec(known).all())
    for each in wanted:
        if (sha256 := each.sha256) and sha256 not in types:
            if (spool := next((spool for spool in spools if sha256 in spool), None)) is None:
                raise _gone(each.name)
            types[sha256], file_id = spool.media_type(sha256), files.put(session, sha256, BytesIO(spool.read(sha256)))
            row = {"media_type": types[sha256], "file_id": file_id, "thumbnail": spool.thumbnail(sha256)}
            session.exec(insert(AttachmentRow).values(sha256=sha256, **row))
    return [each._replace(media_type=types.get(each.sha256, each.media_type)) for each in wanted]


def record_uses(session: Session, *new_rows: Any) -> None:
    """Record what the case rows that meet these conditions name."""
    _take_turns(session)
    cell = col(CaseRow.cells)[cells.COLUMN].as_string()
    for rows in batches(session.exec(select(CaseRow.id, cell).where(*new_rows, cell.is_not(None))).all()):
        uses = {(row_id, each.sha256) for row_id, text in rows for each in cells.from_cell(text) if each.sha256}
        if uses:
            session.connection().execute(insert(AttachmentUseRow), [{"case_row_id": r, "sha256": s} for r, s in uses])


def purge(session: Session) -> None:
    """Remove what no case names, and no form waits to save."""
    session.flush()
    _take_turns(session)
    session.exec(delete(FileRow).where(col(FileRow.id).in_(_unused())))


def sweep() -> None:
    """Remove the uploads whose cases were never saved."""
    with reading() as session:
        stale = session.exec(_unused().limit(1)).first()
    if stale:
        with writing() as session:
            purge(session)


def is_stored(attachment: Attachment) -> bool:
    with reading() as session:
        return bool(session.exec(select(AttachmentRow.file_id).filter_by(sha256=attachment.sha256)).first())


def read(attachment: Attachment) -> bytes:
    with reading() as session:
        return b"".join(files.chunks(session, _row(session, attachment.sha256, attachment.name).file_id))


def thumbnail(attachment: Attachment) -> bytes | None:
    """Return a stored image's thumbnail, as JPEG. A link or another file has none."""
    if not (attachment.is_image and attachment.sha256):
        return None
    with reading() as session:
        return session.exec(select(AttachmentRow.thumbnail).filter_by(sha256=attachment.sha256)).first()


def served(sha256: str, name: str = "", *, small: bool = False) -> tuple[bytes, dict[str, str]]:
    """Return the body and headers for a browser. It shows an image, saves anything else, and runs nothing."""
    with reading() as session:
        row = _row(session, sha256 if sha256.isascii() and sha256.isalnum() else "", name or sha256[:8])
        if small and row.thumbnail:
            data, media_type = row.thumbnail, "image/jpeg"
        else:
            data, media_type = b"".join(files.chunks(session, row.file_id)), row.media_type
    found = Attachment(cells.tidy_name(name) or sha256[:8], media_type)
    disposition = "inline" if found.is_image else "attachment"
    return data, {
        "Content-Type": media_type,
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(content.file_name(found), safe='')}",
        "Content-Security-Policy": "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, max-age=600",
    }


def _row(session: Session, sha256: str | None, name: str) -> AttachmentRow:
    if (row := session.get(AttachmentRow, sha256)) is None:
        raise _gone(name)
    return row


def _unused() -> Any:
    used = exists().where(col(AttachmentUseRow.sha256) == AttachmentRow.sha256)
    free = or_(col(AttachmentRow.held_until).is_(None), col(AttachmentRow.held_until) <= now())
    return select(AttachmentRow.file_id).where(~used, free)


def _take_turns(session: Session) -> None:
    # Or one transaction could remove what another is about to name.
    take_turns(session, "attachments")


def _gone(name: str) -> NotFound:
    return NotFound("attachment_not_found", msg("The attachment “{name}” is not stored. Attach it again.", name=name))
