"""Who is calling into core, with what role, and in which language."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import IntEnum

from core.settings import Language, settings


class Role(IntEnum):
    """The roles, in rising order. Each may do all that the ones before it may."""

    VIEWER = 1
    ANNOTATOR = 2
    EDITOR = 3
    ADMIN = 4


@dataclass(frozen=True)
class Caller:
    name: str = ""
    role: Role = Role.ADMIN
    language: Language = "en"


_acting: ContextVar[Caller | None] = ContextVar("caller", default=None)
_finders: list[Callable[[], Caller | None]] = []


def current() -> Caller:
    """Return this thread's caller or, without one, whoever started the process, who owns the data anyway."""
    if caller := _acting.get():
        return caller
    for find in _finders:
        if caller := find():
            return caller
    return Caller(language=settings().language or "en")


def find_with(finder: Callable[[], Caller | None]) -> None:
    """Let a front name the caller on threads that it doesn't start itself, such as Streamlit's callbacks."""
    if finder not in _finders:
        _finders.append(finder)


@contextmanager
def acting_as(caller: Caller) -> Iterator[None]:
    token = _acting.set(caller)
    try:
        yield
    finally:
        _acting.reset(token)


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    with acting_as(replace(current(), language=language)):
        yield
