"""The admins' list of people and their roles."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, delete, select

from core import caller
from core.access import requires
from core.caller import Role
from core.errors import AssayError, NotFound
from core.people.sessions import named
from core.store.database import reading, writing
from core.store.names import name_key
from core.store.tables.people import CredentialRow, PersonRow
from core.translations import msg


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    email: str
    by_password: bool
    #: None is no access.
    role: Role | None
    signed_in_at: datetime


@requires(Role.ADMIN)
def listed(search: str = "") -> list[Person]:
    """List the people, ordered by name."""
    wanted = name_key(search)
    with reading() as session:
        return [
            Person(row.id, row.name, row.email, not row.subject, Role(row.role) if row.role else None, row.signed_in_at)
            for row in session.exec(select(PersonRow).order_by(col(PersonRow.name_key)))
            if wanted in f"{row.name_key}\n{row.email}".casefold()
        ]


@requires(Role.ADMIN)
def set_role(person_id: int, role: Role | None) -> None:
    """Set a person's role, with immediate effect. None also ends their sessions and revokes their tokens."""
    with writing() as session:
        person = session.get(PersonRow, person_id, with_for_update=True)
        if person is None:
            raise NotFound("not_found", msg("This {noun} doesn't exist. It may have been deleted.", noun=msg("person")))
        if person.name_key == name_key(caller.current().name):
            raise AssayError("own_role", msg("You can't change your own role. Ask another admin."))
        if role is Role.ADMIN and not person.subject:
            raise AssayError("needs_password", msg("To be an admin, they must sign in with the admins' password."))
        person.role = role and role.value
        if role is None:
            session.exec(delete(CredentialRow).where(col(CredentialRow.person_id) == person.id))


def role_of(name: str) -> Role | None:
    """Return a person's present role. A name that never signed in acted where there was no sign-in, as an admin."""
    with reading() as session:
        person = named(session, name) if name else None
    return Role.ADMIN if person is None else Role(person.role) if person.role else None
