"""Finds, names and deletes named items of any kind."""

from dataclasses import dataclass
from difflib import get_close_matches
from itertools import count
from typing import Any, Generic, TypeVar

from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from core import limits
from core.errors import AssayError, NotFound
from core.settings import settings
from core.store.columns import clean, now
from core.store.database import reading, take_turns
from core.store.tables.base import Named
from core.store.tables.tasks import UNFINISHED, TaskRow, TaskUseRow
from core.translations import Message, msg

Item = TypeVar("Item", bound=Named)

LARGEST_ID = 2**31 - 1


@dataclass(frozen=True)
class Catalogue(Generic[Item]):
    table: type[Item]
    #: As it stands in the middle of a sentence.
    noun: Message
    shortest_name: int = 1
    name_limit: str = "max_name_characters"

    @property
    def kind(self) -> str:
        return str(self.table.__tablename__)

    def live(self) -> SelectOfScalar[Item]:
        return select(self.table).where(col(self.table.deleted_at).is_(None))

    def get(self, session: Session, item_id: int, *, lock: bool = False, deleted_too: bool = False) -> Item:
        """Return an item by its id. `lock` makes changes to one item take turns."""
        known, locking = 0 < item_id <= LARGEST_ID, {"key_share": True} if lock else None
        item = session.get(self.table, item_id, with_for_update=locking, populate_existing=lock) if known else None
        if item is None or (item.deleted_at and not deleted_too):
            raise NotFound("not_found", msg("This {noun} doesn't exist. It may have been deleted.", noun=self.noun))
        return item

    def named(self, session: Session, name: str) -> Item | None:
        take_turns(session, self.kind, name.strip())
        return session.exec(self.live().where(self.table.name == name.strip())).first()

    def by_name(self, session: Session, name: str) -> Item:
        if item := self.named(session, name):
            return item
        missing = msg("There is no {noun} named “{name}”.", noun=self.noun, name=name)
        if near := get_close_matches(name, self._names(session), n=1):
            missing = msg("{problem} Did you mean “{name}”?", problem=missing, name=near[0])
        raise NotFound("not_found", missing)

    def by_reference(self, session: Session, reference: str) -> tuple[Item, int | None]:
        """Return the item and any version number in `NAME` or `NAME@VERSION`. A name that ends in `@3` wins."""
        name, _, number = reference.rpartition("@")
        if name and number.isdecimal() and len(number) < 10 and not self.named(session, reference):
            return self.by_name(session, name), int(number)
        return self.by_name(session, reference), None

    def label(self, session: Session, item: Item, name: str, description: str) -> None:
        """Give a new or stored item its name and description, and save it."""
        self.check_label(session, item.id, name, description)
        item.name, item.description, item.updated_at = clean(name).strip(), description.strip(), now()
        session.add(item)
        session.flush()

    def check_label(self, session: Session, item_id: int | None, name: str, description: str) -> None:
        name, description = clean(name).strip(), description.strip()
        if len(name) < self.shortest_name:
            too_short = msg("A name needs at least {least} characters.", least=self.shortest_name)
            raise AssayError("name_required", too_short if name else msg("A name is required."))
        limits.check(self.name_limit, len(name), msg("Characters in a name"))
        limits.check("max_description_characters", len(description), msg("Characters in a description"))
        if (other := self.named(session, name)) and other.id != item_id:
            taken = msg("Another {noun} is named “{name}”. Choose another name.", noun=self.noun, name=name)
            raise AssayError("name_taken", taken)

    def free_name(self, session: Session, name: str, number_from: int = 2) -> str:
        """Return the name if it is free, or else add the first free number, shortening the name to make room."""
        take_turns(session, self.kind, name.strip())
        name, taken, room = name.strip(), set(self._names(session)), getattr(settings(), self.name_limit)
        if name not in taken:
            return name
        numbered = (f"{name[: room - len(str(number)) - 1]} {number}" for number in count(number_from))
        return next(candidate for candidate in numbered if candidate not in taken)

    def first_free(self, name: str) -> str:
        """Return `free_name`, in a transaction of its own."""
        with reading() as session:
            return self.free_name(session, name)

    def hide(self, session: Session, item: Item) -> None:
        """Delete the item as users see it. Its rows stay for the reports that need them."""
        if names := sorted({task.name for task in self._tasks(session, item.id) if task.status in UNFINISHED}):
            raise AssayError(
                "in_use",
                msg(
                    "“{name}” is used by an unfinished task: {tasks}. Let that finish, or cancel it, first.",
                    name=item.name,
                    tasks=", ".join(names),
                ),
            )
        item.deleted_at = now()
        self.purge(session)

    def purge(self, session: Session) -> None:
        """Remove for good what has been deleted and no task uses."""
        used = select(TaskUseRow.item_id).where(TaskUseRow.kind == self.kind)
        gone = select(self.table).where(col(self.table.deleted_at).is_not(None), col(self.table.id).not_in(used))
        for item in session.exec(gone).all():
            session.delete(item)

    def _tasks(self, session: Session, item_id: int) -> list[TaskRow]:
        uses = select(TaskUseRow.task_id).where(TaskUseRow.kind == self.kind, TaskUseRow.item_id == item_id)
        return list(session.exec(select(TaskRow).where(col(TaskRow.id).in_(uses))))

    def _names(self, session: Session) -> list[str]:
        return list(session.exec(select(self.table.name).where(col(self.table.deleted_at).is_(None))))


#: A catalogue, and the id, version and name of an item in it.
Use = tuple[Catalogue[Any], int, int, str]
