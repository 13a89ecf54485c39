"""Looks up the numbered versions of agents and evaluators: named items whose versions never change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlmodel import Session, col, or_, select

from core.errors import NotFound
from core.store.catalogue import LARGEST_ID, Catalogue
from core.store.search import contains
from core.store.tables.agents import AgentRow, AgentVersionRow
from core.store.tables.evaluators import EvaluatorRow, EvaluatorVersionRow
from core.translations import msg

Item = TypeVar("Item", bound=AgentRow | EvaluatorRow)
Version = TypeVar("Version", bound=AgentVersionRow | EvaluatorVersionRow)


@dataclass(frozen=True)
class Versions(Generic[Item, Version]):
    items: Catalogue[Item]
    table: type[Version]
    #: The column of a version that holds its item's id.
    owner: str

    def latest_of_each(self, session: Session, search: str) -> Sequence[tuple[Item, Version]]:
        """List each item with its latest version, last changed first. The search looks in names and descriptions."""
        item = self.items.table
        query = select(item, self.table).join(self.table).where(self.table.number == item.latest_version)
        if search := search.strip():
            query = query.where(or_(contains(item.name, search), contains(item.description, search)))
        live = query.where(col(item.deleted_at).is_(None))
        return session.exec(live.order_by(col(item.updated_at).desc(), col(item.id).desc())).all()

    def of(self, session: Session, item: Item) -> Sequence[Version]:
        """List the item's versions, newest first."""
        own = select(self.table).filter_by(**{self.owner: item.id})
        return session.exec(own.order_by(col(self.table.number).desc())).all()

    def get(self, session: Session, version_id: int) -> tuple[Item, Version]:
        """Return an item and its version by the version's id, even a deleted item for as long as a task uses it."""
        if not 0 < version_id <= LARGEST_ID or (row := session.get(self.table, version_id)) is None:
            gone = msg("This {noun} doesn't exist. It may have been deleted.", noun=self.items.noun)
            raise NotFound("not_found", gone)
        return self.items.get(session, getattr(row, self.owner), deleted_too=True), row

    def numbered(self, session: Session, item: Item, number: int | None = None) -> Version:
        """Return the item's version with this number, by default the latest."""
        number = item.latest_version if number is None else number
        if row := session.exec(select(self.table).filter_by(number=number, **{self.owner: item.id})).first():
            return row
        missing = msg(
            "“{name}” has no version {number}. Its latest is {latest}.",
            name=item.name,
            number=number,
            latest=item.latest_version,
        )
        raise NotFound("not_found", missing)
