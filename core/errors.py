"""Errors that a user can cause. Each has a stable code and says where, what and how to mend it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from core.translations import Message, msg, verbatim

Model = TypeVar("Model", bound=BaseModel)


class AssayError(Exception):
    """Bad input, or an action that the present state doesn't allow. Each front turns it into a message."""

    def __init__(self, code: str, message: Message) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return str(self.message)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message.model_dump()}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "AssayError":
        return AssayError(stored["code"], Message(**stored["message"]))


class NotFound(AssayError):
    pass


class Forbidden(AssayError):
    pass


def placed(place: Message | str, problem: Message) -> Message:
    return msg("{place}: {problem}", place=place, problem=problem)


@contextmanager
def within(place: Message | str) -> Iterator[None]:
    """Prefix any refusal raised inside with the file, variant or evaluator that it is about."""
    try:
        yield
    except AssayError as error:
        kind = type(error) if isinstance(error, NotFound | Forbidden) else AssayError
        raise kind(error.code, placed(place, error.message)) from None


def suggesting(problem: Message, name: str, known: Iterable[str], *, most: int = 1, likeness: float = 0.6) -> Message:
    """Add the known names nearest to a mistyped one to the problem. With none near, return the problem itself."""
    near = get_close_matches(name, list(dict.fromkeys(known)), most, likeness)
    return msg("{problem} Did you mean “{name}”?", problem=problem, name="” / “".join(near)) if near else problem


def validated(model: type[Model], given: Any, code: str, where: str = "") -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise from_validation(error, code, where, model.model_fields) from None


def unknown_key(field: str, known: Iterable[str] = ()) -> AssayError:
    problem = msg("{field} is not a known key. Check its spelling.", field=field)
    return AssayError("unknown_key", suggesting(problem, field.rpartition(".")[2], known, likeness=0.75))


def from_validation(error: ValidationError, code: str, where: str = "", keys: Iterable[str] = ()) -> AssayError:
    """Turn pydantic's first error into a refusal naming its path. The value is left out, since it may be a key."""
    first = error.errors()[0]
    field = ".".join(str(part) for part in (where, *first["loc"]) if part != "")
    bounds = first.get("ctx", {})
    if first["type"] == "extra_forbidden":
        return unknown_key(field, keys if len(first["loc"]) == 1 else ())
    if first["type"] == "missing":
        return AssayError(code, msg("{field} is required.", field=field))
    if "ge" in bounds:
        return AssayError(code, msg("{field} must be at least {bound}.", field=field, bound=bounds["ge"]))
    if "le" in bounds:
        return AssayError(code, msg("{field} must be at most {bound}.", field=field, bound=bounds["le"]))
    return AssayError(code, msg("{field} is not valid: {detail}", field=field, detail=verbatim(first["msg"])))


def offering(problem: Message, name: str, known: list[str]) -> Message:
    """Add to the problem the known name nearest to a mistyped one or, if none is near, all of them."""
    if (hinted := suggesting(problem, name, known)) is not problem:
        return hinted
    return msg("{problem} Choose from: {names}.", problem=problem, names=", ".join(known))
