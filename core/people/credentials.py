"""Checks the random secrets of sessions and tokens, of which only a digest is stored."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass

from sqlmodel import Session, col, or_, select

from core.caller import Role
from core.store.columns import now
from core.store.tables.people import CredentialRow, PersonRow


@dataclass(frozen=True)
class Identity:
    name: str
    role: Role


def digest(secret: str, key: str) -> str:
    """Return a secret's keyed hash. A secret has 256 random bits, so a slow hash would add nothing."""
    return hmac.new(key.encode(errors="replace"), secret.encode(errors="replace"), "sha256").hexdigest()


def find(session: Session, digests: Collection[str]) -> tuple[CredentialRow, Identity] | None:
    current = or_(col(CredentialRow.expires_at).is_(None), col(CredentialRow.expires_at) > now())
    rows = select(CredentialRow, PersonRow).join(PersonRow).where(col(CredentialRow.digest).in_(digests), current)
    for credential, person in session.exec(rows).all():
        if person.role:
            return credential, Identity(person.name, Role(min(credential.role, person.role)))
    return None
