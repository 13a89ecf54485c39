"""Looks up the numbered versions of agents and evaluators: named items whose versions never change."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlmodel import Session, col, or_, select

from core.errors import NotFound
from core.store.catalogue import LARGEST_ID, Catalogue
from core.store.database import reading
from core.store.search import contains
from core.store.tables.agents import AgentRow, AgentVersionRow
from core.store.tables.evaluators import EvaluatorRow, EvaluatorVersionRow
from core.translations import msg

Item = TypeVar("Item", bound=AgentRow | EvaluatorRow)
Version = TypeVar("Version", bound=AgentVersionRow | EvaluatorVersionRow)
View = TypeVar("View")


@dataclass(frozen=True)
class Versions(Generic[Item, Version, View]):
    items: Catalogue[Item]
    table: type[Version]
    #: The column of a version that holds its item's id.
    owner: str
    #: Makes what callers get of an item and one of its versions.
    view: Callable[[Item, Version], View]

    def listed(self, search: str = "") -> list[View]:
        """List the latest version of each item, last changed first. The search looks in names and descriptions."""
        item = self.items.table
        query = select(item, self.table).join(self.table).where(self.table.number == item.latest_version)
        if search := search.strip():
            query = query.where(or_(contains(item.name, search), contains(item.description, search)))
        live = query.where(col(item.deleted_at).is_(None)).order_by(col(item.updated_at).desc(), col(item.id).desc())
        with reading() as session:
            return [self.view(*rows) for rows in session.exec(live)]

    def of(self, item_id: int) -> list[View]:
        """List an item's versions, newest first."""
        own = select(self.table).filter_by(**{self.owner: item_id}).order_by(col(self.table.number).desc())
        with reading() as session:
            item = self.items.get(session, item_id)
            return [self.view(item, row) for row in session.exec(own)]

    def version(self, version_id: int) -> View:
        """Return a version by its id, even of a deleted item for as long as a task uses it."""
        with reading() as session:
            if not 0 < version_id <= LARGEST_ID or (row := session.get(self.table, version_id)) is None:
                gone = msg("This {noun} doesn't exist. It may have been deleted.", noun=self.items.noun)
                raise NotFound("not_found", gone)
            return self.view(self.items.get(session, getattr(row, self.owner), deleted_too=True), row)

    def by_reference(self, reference: str) -> View:
        """Return the version that `NAME@VERSION` refers to, or the latest for `NAME`."""
        with reading() as session:
            return self.numbered(session, *self.items.by_reference(session, reference))

    def numbered(self, session: Session, item: Item, number: int | None = None) -> View:
        """Return the item's version with this number, by default the latest."""
        number = item.latest_version if number is None else number
        if row := session.exec(select(self.table).filter_by(number=number, **{self.owner: item.id})).first():
            return self.view(item, row)
        missing = msg(
            "“{name}” has no version {number}. Its latest is {latest}.",
            name=item.name,
            number=number,
            latest=item.latest_version,
        )
        raise NotFound("not_found", missing)
