"""People, their roles and their tokens. No route makes a token, or a leaked one could outlive its revocation."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.shapes import Body, Id, Page, Search, Window
from core import people
from core.access import check_role
from core.caller import Role

router = APIRouter(tags=["people"])

RoleName = Literal["viewer", "annotator", "editor", "admin"]


class Person(BaseModel):
    id: int
    name: str
    email: str | None
    by_password: bool = Field(description="They sign in with a shared password, and not by single sign-on.")
    role: RoleName | None = Field(description="Null is no access.")
    signed_in_at: datetime


class RoleChange(Body):
    role: RoleName


class Token(BaseModel):
    id: int
    name: str
    owner: str
    role: RoleName
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None = Field(description="To the hour.")


@router.get("/people")
def list_people(window: Window, search: Search = "") -> Page[Person]:
    """A person is listed from their first sign-in."""
    return window.cut(people.listed(search), _person)


@router.put("/people/{person_id}/role", status_code=204)
def set_role(person_id: Id, given: RoleChange) -> None:
    """It takes effect at once. Nobody can change their own."""
    people.set_role(person_id, Role[given.role.upper()])


@router.delete("/people/{person_id}/role", status_code=204)
def remove_access(person_id: Id) -> None:
    """They are signed out, and their tokens are revoked. Their annotations stay."""
    people.set_role(person_id, None)


@router.get("/tokens")
def list_tokens(window: Window, everyone: Annotated[bool, Query(description="For an admin.")] = False) -> Page[Token]:
    """Your own, newest first. A token sees none with a higher role than its own."""
    if everyone:
        check_role(Role.ADMIN)
    found = people.tokens(everyones=everyone)
    return window.cut(found, lambda each: Token.model_validate(vars(each) | {"role": each.role.name.lower()}))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: Id) -> None:
    """One that you can list."""
    people.revoke_token(token_id)


def _person(found: people.Person) -> Person:
    role = found.role and found.role.name.lower()
    return Person.model_validate(vars(found) | {"role": role, "email": found.email or None})
