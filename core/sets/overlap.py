"""Finds what an import's files have in common with the set that they go into."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from sqlmodel import Session, col, select

from core.answers import Attachment
from core.attachments import contents
from core.sets import conversations, draft, identity
from core.sets.columns import header_key
from core.sets.draft import SETS
from core.sets.headers import Layout
from core.sets.parser import ParsedSheet
from core.sets.shapes import Incoming
from core.store.database import reading
from core.store.tables.sets import SetRow
from core.text import folded

Origin = Literal["this", "related", "other"]
#: What a sheet says of a case beside its query: whether it has a reference, and the keys of its own headers.
_Shape = tuple[bool, tuple[str, ...]]


def export_origin(sources: Sequence[ParsedSheet], set_id: int) -> Origin | None:
    """Return which set the sheets were exported from, or None if none is an export.

    A set that was made from another's export shares its ids, so then they only show a "related" one.
    """
    prefixes = [
        {pair[0] for case in source.cases if (pair := identity.parsed(case.exported_id))}
        for source in sources
        if source.cases
    ]
    if not any(prefixes):
        return None
    with reading() as session:
        prefix = SETS.get(session, set_id).id_prefix
        sharing = session.exec(select(SetRow.id).where(SetRow.id_prefix == prefix, col(SetRow.id) != set_id)).first()
    if set().union(*prefixes) != {prefix}:
        return "other"
    return "this" if all(prefixes) and sharing is None else "related"


def loose_query(query: str) -> str:
    """Normalise a query, dropping letter case, spacing and closing punctuation."""
    return "".join(folded(query).split()).rstrip("?!.。")


def question(query: str, attachments: Sequence[Attachment]) -> object:
    """Return a key that is equal for queries that differ only loosely, and have the same attachments."""
    return (loose_query(query), *contents(attachments)) if attachments else loose_query(query)


def mark(session: Session, row: SetRow, sources: Sequence[ParsedSheet]) -> None:
    """Note on each source the rows that the draft has already, and the lone ones of which it has only the query."""
    drafts: dict[_Shape, _Draft] = {}
    for source in sources:
        if not (source.cases and source.layout):
            continue
        shape = _shape(source.layout)
        if shape not in drafts:
            drafts[shape] = _Draft(session, row, shape)
        held, headers = drafts[shape], source.headers
        for case in source.cases:
            if case.valid and not case.session_id:
                if _of_row(case, headers) in held.lone:
                    source.in_set.append(case.row)
                elif question(case.query, case.attachments) in held.queries:
                    source.query_in_set.append(case.row)
        for name, cases in conversations.numbered(source).items():
            source.in_set += held.repeated_turns(name, sorted(cases, key=lambda case: case.turn or 0), headers)
        source.in_set.sort()


class _Draft:
    """Digests of the draft's cases, covering only the fields that a sheet of this shape has."""

    def __init__(self, session: Session, row: SetRow, shape: _Shape) -> None:
        columns, (has_reference, keys) = draft.columns_of(row), shape
        ids = {header_key(column.header): column.id for column in columns}
        self.lone: set[bytes] = set()
        self.queries: set[object] = set()
        self.turns: dict[str, dict[int | None, bytes]] = defaultdict(dict)
        for case in draft.read(session, columns, draft.in_draft(row.id)):
            cells = (case.cells.get(ids.get(key, "")) for key in keys)
            digest = _digest(
                [case.query, case.reference if has_reference else None, *cells, *contents(case.attachments)]
            )
            if case.session_id:
                self.turns[case.session_id][case.turn] = digest
            else:
                self.lone.add(digest)
                self.queries.add(question(case.query, case.attachments))
        self.whole = {frozenset(turns.items()) for turns in self.turns.values()}

    def repeated_turns(self, name: str, cases: Sequence[Incoming], headers: Sequence[str]) -> list[int]:
        """Return a conversation's rows if the draft has it under any id, or those of its start under this id."""
        given, stored = [(case.turn, _of_row(case, headers)) for case in cases], self.turns.get(name, {})
        if frozenset(given) in self.whole:
            return [case.row for case in cases]
        if any(stored.get(turn, digest) != digest for turn, digest in given):
            return []
        return [case.row for case in cases if case.turn in stored]


def _shape(layout: Layout) -> _Shape:
    return "reference" in layout.roles, tuple(header_key(header) for _index, header in layout.kept)


def _of_row(case: Incoming, headers: Sequence[str]) -> bytes:
    return _digest(
        [case.query, case.reference, *(case.cells.get(header) for header in headers), *contents(case.attachments)]
    )


def _digest(texts: Iterable[str | None]) -> bytes:
    return hashlib.sha256(repr([(text or "").strip().replace("\r\n", "\n") for text in texts]).encode()).digest()
