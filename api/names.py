"""The name that someone annotates under. Without sign-in, a request gives it."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated

from fastapi import Query

from core import caller, people
from core.errors import Forbidden
from core.translations import msg

By = Annotated[str | None, Query(description="Your name, on a server without sign-in.")]


def named(by: str | None) -> AbstractContextManager[None]:
    me = caller.current()
    if me.name and by is not None and people.name_key(by) != people.name_key(me.name):
        raise Forbidden("forbidden", msg("You are signed in as {name}, and annotate under that name.", name=me.name))
    return caller.acting_as(replace(me, name=me.name or by or ""))
