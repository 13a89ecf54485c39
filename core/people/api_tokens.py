"""API tokens. Each acts under its owner's name, and never with more than its owner's role."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import Session, col, or_, select, update

from core import caller, limits
from core.access import may, requires
from core.caller import Role
from core.errors import AssayError, Forbidden, NotFound
from core.people import credentials, sessions
from core.people.credentials import Identity, digest
from core.store.columns import clean, now
from core.store.database import reading, writing
from core.store.names import name_key
from core.store.tables.people import CredentialRow, PersonRow
from core.translations import msg

#: Lets a secret scanner recognise one.
PREFIX = "assay_"
_KEY = "token"


@dataclass(frozen=True)
class Token:
    id: int
    name: str
    owner: str
    role: Role
    created_at: datetime
    expires_at: datetime | None
    #: To the hour.
    used_at: datetime | None


def tokens(*, everyones: bool = False) -> list[Token]:
    """List the caller's own tokens, newest first. An admin may ask for everyone's."""
    with reading() as session:
        return _visible(session, everyones and may(Role.ADMIN))


def create_token(name: str, role: Role, days: int | None = None) -> str:
    """Create a token and return its secret, which can't be read again."""
    return requires(role)(_create)(clean(name).strip(), role, days)


def revoke_token(token_id: int) -> None:
    with writing() as session:
        if token_id not in {token.id for token in _visible(session, may(Role.ADMIN))}:
            raise NotFound("not_found", msg("This {noun} doesn't exist. It may have been deleted.", noun=msg("token")))
        session.delete(session.get_one(CredentialRow, token_id))


def holding(secret: str) -> Identity | None:
    with reading() as session:
        found = credentials.find(session, [digest(secret, _KEY)])
    if found is None:
        return None
    token, identity = found
    # Seldom, so that reading through the API doesn't queue behind every long write.
    if token.used_at is None or token.used_at < now() - timedelta(hours=1):
        with writing() as session:
            session.exec(update(CredentialRow).where(col(CredentialRow.id) == token.id).values(used_at=now()))
    return identity


def _create(name: str, role: Role, days: int | None) -> str:
    if not name:
        raise AssayError("name_required", msg("A name is required."))
    limits.check("max_name_characters", len(name), msg("Characters in a name"))
    secret, end = PREFIX + secrets.token_urlsafe(32), None if days is None else now() + timedelta(days=days)
    with writing() as session:
        if (person := sessions.named(session, caller.current().name)) is None:
            raise Forbidden("unauthorized", msg("Sign in first."))
        token = CredentialRow(person_id=person.id, digest=digest(secret, _KEY), role=role.value, token_name=name)
        token.expires_at = end
        session.add(token)
    return secret


def _visible(session: Session, everyones: bool) -> list[Token]:
    rows = select(CredentialRow, PersonRow).join(PersonRow).where(col(CredentialRow.token_name).is_not(None))
    if not everyones:
        # With a shared password, an editor can give an admin's name. And a token may have less than its owner's role.
        me = caller.current()
        in_full = col(PersonRow.subject).is_not(None) & (col(PersonRow.role) <= me.role.value)
        rows = rows.where(
            PersonRow.name_key == name_key(me.name),
            or_(in_full, CredentialRow.role <= me.role.value),
        )
    return [
        Token(row.id, row.token_name or "", person.name, Role(row.role), row.created_at, row.expires_at, row.used_at)
        for row, person in session.exec(rows.order_by(col(CredentialRow.id).desc()))
    ]
