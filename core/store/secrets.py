"""Encrypts stored keys with ASSAY_SECRET_KEY, or else with a key file that only its owner can read.

They stand in columns whose names begin with `sealed_`. A workspace has one encryption key at a time, and keeps a
value sealed with it as the proof of which.
"""

import base64
import hashlib
import hmac
import json
import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock
from sqlalchemy import Column, select, update
from sqlmodel import Session

from core.errors import AssayError
from core.settings import settings
from core.store import facts, tables
from core.store.database import reading
from core.translations import msg


def seal(keys: Mapping[str, Any]) -> str | None:
    if not keys:
        return None
    with reading() as session:
        check(session)
    return _cipher().encrypt(json.dumps(dict(keys)).encode()).decode()


def unseal(sealed: str | None) -> dict[str, Any]:
    try:
        return json.loads(_cipher().decrypt(sealed)) if sealed else {}
    except InvalidToken:
        raise AssayError(
            "key_unreadable",
            msg("A stored key was encrypted with another ASSAY_SECRET_KEY. Restore that, or enter the key again."),
        ) from None


def signature(text: str) -> str:
    """Return a hash that only a holder of the workspace's encryption key can make."""
    return hmac.new(_passphrase().strip().encode(), text.encode(errors="replace"), "sha256").hexdigest()


def check(session: Session) -> None:
    """Refuse an encryption key that isn't the workspace's."""
    if (proof := facts.get(session, "key_proof")) and _opened(_cipher(), proof) is None:
        raise _mismatch()


def adopt(session: Session, *, may_replace: bool) -> None:
    """Make this process's encryption key the workspace's, if nothing is lost by that, or else refuse it."""
    proof = facts.get(session, "key_proof")
    if proof and _opened(_cipher(), proof) is not None:
        return
    if (proof and not may_replace) or unreadable(session):
        raise _mismatch()
    prove(session)


def prove(session: Session) -> None:
    facts.put(session, "key_proof", _cipher().encrypt(b"assay").decode())


def unreadable(session: Session) -> int:
    """Count the agents, models and the like that hold keys which this encryption key can't open."""
    cipher = _cipher()
    return sum(_opened(cipher, sealed) is None for _column, sealed in _stored(session))


def reseal(session: Session, old_passphrase: str | None) -> int:
    """Re-encrypt what the old encryption key opens, and return the count. With None, erase what is unreadable."""
    cipher, changed = _cipher(), 0
    for column, sealed in list(_stored(session)):
        if _opened(cipher, sealed) is None:
            content = None if old_passphrase is None else _opened(_cipher(old_passphrase), sealed)
            if content or old_passphrase is None:
                fresh = cipher.encrypt(content).decode() if content else None
                session.execute(update(column.table).where(column == sealed).values({column: fresh}))
                changed += 1
    return changed


def _stored(session: Session) -> Iterator[tuple[Column[Any], str]]:
    for table in tables.metadata().sorted_tables:
        for column in table.columns:
            if column.name.startswith("sealed_"):
                yield from ((column, sealed) for sealed in session.scalars(select(column).where(column.is_not(None))))


def _mismatch() -> AssayError:
    other = msg(
        "This workspace uses another encryption key. Set ASSAY_SECRET_KEY to the server's, which is in its "
        "secret.key if it has no such setting. To change the key, or if it is lost, see `assay rekey --help`."
    )
    return AssayError("secret_key_mismatch", other)


def _opened(cipher: Fernet, sealed: str) -> bytes | None:
    try:
        return cipher.decrypt(sealed)
    except InvalidToken:
        return None


def _cipher(passphrase: str | None = None) -> Fernet:
    digest = hashlib.sha256((_passphrase() if passphrase is None else passphrase).strip().encode()).digest()
    return Fernet(base64.urlsafe_b64encode(digest))


def _passphrase() -> str:
    if configured := settings().secret_key:
        return configured.get_secret_value()
    path = settings().home / "secret.key"
    with FileLock(settings().home / "secret.lock"):
        if not path.exists():
            fresh = path.with_suffix(".new")
            fresh.touch(mode=0o600)
            fresh.write_text(secrets.token_urlsafe(32))
            fresh.replace(path)
        return path.read_text()
