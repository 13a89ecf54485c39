"""Signing in and out. Each way gives the secret of a new session, for the browser to keep."""

import hmac
import re
import secrets
from collections.abc import Mapping
from datetime import timedelta
from itertools import chain, count
from typing import Any

from sqlmodel import Session, col, delete, select

from core import limits
from core.caller import Role
from core.errors import AssayError, Forbidden
from core.people import credentials, throttle
from core.people.credentials import Identity, digest
from core.settings import settings
from core.store.columns import now
from core.store.database import reading, writing
from core.store.names import name_key, register, tidy
from core.store.tables.people import CredentialRow, PersonRow
from core.translations import msg

SESSION_DAYS = 14
_PROVIDER_KEY = "provider"


def passwords() -> dict[Role, str]:
    given = {Role.EDITOR: settings().password, Role.ADMIN: settings().admin_password}
    return {role: password.get_secret_value() for role, password in given.items() if password}


def by_password(name: str, password: str, address: str) -> str:
    """Sign in by password. Anyone who knows one can give any name, so the name never raises the role."""
    name = tidy(name)
    if not name:
        raise AssayError("name_required", msg("A name is required."))
    limits.check("max_name_characters", len(name), msg("Characters in a name"))
    with throttle.limited(address):
        typed = digest(password, "typed")
        roles = [role for role, known in passwords().items() if hmac.compare_digest(typed, digest(known, "typed"))]
        if not roles:
            raise Forbidden("wrong_password", msg("The password is wrong."))
    with writing() as session:
        name = register(session, name)
        person = named(session, name) or PersonRow(name=name, name_key=name_key(name), role=Role.EDITOR.value)
        if person.subject:
            taken = msg("“{name}” uses single sign-on. Sign in that way, or give another name.", name=person.name)
            raise AssayError("name_taken", taken)
        if roles[0] is Role.ADMIN:
            person.role = Role.ADMIN.value
        secret = _begin(session, person, roles[0], _password_keys()[roles[0]])
    return _admitted(secret)


def by_provider(claims: Mapping[str, Any]) -> str:
    """Sign in by single sign-on. `claims` are those of an ID token that has been verified."""
    subject, email = f"{claims['iss']} {claims['sub']}", str(claims.get("email") or "")
    with writing() as session:
        person = session.exec(select(PersonRow).where(PersonRow.subject == subject)).first()
        if person is None:
            name = register(session, _free_name(session, claims))
            role = Role.__members__.get(settings().default_role.upper())
            person = PersonRow(name=name, name_key=name_key(name), subject=subject, role=role and role.value)
        person.email = email
        if _is_named_admin(claims):
            person.role = Role.ADMIN.value
        secret = _begin(session, person, Role.ADMIN, _PROVIDER_KEY)
    return _admitted(secret)


def in_session(secret: str) -> Identity | None:
    with reading() as session:
        found = credentials.find(session, _digests(secret))
    return found[1] if found else None


def sign_out(secret: str) -> None:
    with writing() as session:
        session.exec(delete(CredentialRow).where(col(CredentialRow.digest).in_(_digests(secret))))


def named(session: Session, name: str) -> PersonRow | None:
    return session.exec(select(PersonRow).where(PersonRow.name_key == name_key(name))).first()


def _begin(session: Session, person: PersonRow, role: Role, key: str) -> str | None:
    """Start a session. Someone without access gets none but is stored, so that an admin can give them a role."""
    person.signed_in_at = now()
    session.add(person)
    session.flush()
    if not person.role:
        return None
    session.exec(delete(CredentialRow).where(col(CredentialRow.expires_at) < now()))
    secret, end = secrets.token_urlsafe(32), now() + timedelta(days=SESSION_DAYS)
    session.add(CredentialRow(person_id=person.id, digest=digest(secret, key), role=role.value, expires_at=end))
    return secret


def _admitted(secret: str | None) -> str:
    if secret is None:
        raise Forbidden("no_access", msg("You have no access. Ask an admin to give you a role, then sign in again."))
    return secret


def _password_keys() -> dict[Role, str]:
    """Return each role's key for session digests. It holds the password, so changing that ends the sessions."""
    return {role: f"{role.name} {password}" for role, password in passwords().items()}


def _digests(secret: str) -> list[str]:
    return [digest(secret, key) for key in (_PROVIDER_KEY, *_password_keys().values())]


def _is_named_admin(claims: Mapping[str, Any]) -> bool:
    admins = set(filter(None, re.split(r"[\s,;，；]+", settings().admins)))
    disowned = str(claims.get("email_verified")).lower() == "false"
    by_email = not disowned and str(claims.get("email") or "").lower() in {each.lower() for each in admins}
    return by_email or claims["sub"] in admins


def _free_name(session: Session, claims: Mapping[str, Any]) -> str:
    """Return an unused name for a new person, since two people of one name must not share their annotations."""
    given = (tidy(str(claims.get(claim) or "")) for claim in ("name", "preferred_username", "email", "sub"))
    name, room = next(filter(None, given)), settings().max_name_characters
    numbered = (f"{name[: room - len(str(number)) - 1].strip()} {number}" for number in count(2))
    return next(each for each in chain([name[:room].strip()], numbered) if not named(session, each))
