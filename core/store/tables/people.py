"""People who have signed in, and what proves that a request is theirs."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from core.store.columns import now, text_field
from core.store.tables.base import Row, owner, table_args


class NameRow(SQLModel, table=True):
    """How the workspace spells a person's name, with or without sign-in: see core.store.names."""

    __tablename__ = "names"

    key: str = text_field(primary_key=True)
    name: str = text_field()


class PersonRow(Row, table=True):
    __tablename__ = "person"
    __table_args__ = table_args()

    #: Annotations and versions carry it, so it never changes.
    name: str = text_field()
    #: The name without letter case or width.
    name_key: str = text_field(unique=True)
    #: The provider's issuer and its id of the person. None for someone who gives a password.
    subject: str | None = text_field(default=None, unique=True)
    email: str = text_field(default="")
    #: None is no access.
    role: int | None = None
    signed_in_at: datetime = Field(default_factory=now)


class CredentialRow(Row, table=True):
    """A browser's session, or an API token. Only a digest of its secret is kept."""

    __tablename__ = "credential"
    __table_args__ = table_args()

    person_id: int = owner("person", index=True)
    digest: str = text_field(unique=True)
    #: It acts with this role or the person's, whichever is lower.
    role: int
    #: None for a session.
    token_name: str | None = text_field(default=None)
    created_at: datetime = Field(default_factory=now)
    expires_at: datetime | None = None
    used_at: datetime | None = None


class FormDraftRow(SQLModel, table=True):
    """What one person has typed into one form: see core.form_drafts."""

    __tablename__ = "form_drafts"

    id: str = text_field(primary_key=True)
    #: Encrypted. Unlike a `sealed_` column, it is given up when the encryption key changes.
    contents: str = text_field()
    updated_at: datetime = Field(index=True)
