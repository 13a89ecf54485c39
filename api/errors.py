"""Every refusal as `{"error": {"code", "message"}}`, with core's code."""

import json
import logging
from collections.abc import Mapping
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from core import runtime, sets
from core.errors import AssayError, Forbidden, NotFound, from_validation
from core.translations import Message, msg, verbatim

log = logging.getLogger("assay.api")

Model = TypeVar("Model", bound=BaseModel)

#: The request is sound, but the present state doesn't allow it.
CONFLICTS = {"name_taken", "in_use", "wrong_status", "not_started", "set_busy", "edit_conflict", "stale_version"}
CONFLICTS |= {"already_scheduled", "run_overlaps", "trial_running", "not_local", "not_connected"}


class Fault(BaseModel):
    """A row, sheet or file that can't be imported."""

    file: str
    sheet: str | None
    row: int | None
    code: str
    message: str

    @staticmethod
    def of(fault: sets.RowFault) -> "Fault":
        place = {"file": fault.file, "sheet": fault.sheet or None, "row": fault.row}
        return Fault.model_validate(place | {"code": fault.code, "message": str(fault.message)})


class Error(BaseModel):
    code: str
    message: str

    @staticmethod
    def of(error: AssayError | None) -> "Error | None":
        return Error(code=error.code, message=str(error)) if error else None


class RefusalError(Error):
    faults: list[Fault] = []


class Refusal(BaseModel):
    error: RefusalError


def as_core(model: type[Model], given: Mapping[str, Any], where: str = "") -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise from_validation(error, "invalid_request", where) from None


def missing(noun: Message, code: str = "not_found") -> NotFound:
    return NotFound(code, msg("This {noun} doesn't exist. It may have been deleted.", noun=noun))


def refusal(error: AssayError, status: int, headers: Mapping[str, str] | None = None) -> Response:
    told: dict[str, object] = {"code": error.code, "message": str(error)}
    if isinstance(error, sets.ImportRefused):
        told["faults"] = [Fault.of(fault).model_dump() for fault in error.faults]
    content = json.dumps({"error": told}, ensure_ascii=False).encode(errors="replace")
    return Response(content, status, headers, "application/json")


def install(application: FastAPI) -> None:
    @application.exception_handler(AssayError)
    async def refused(_request: Request, error: AssayError) -> Response:
        if isinstance(error, NotFound | Forbidden):
            return refusal(error, 404 if isinstance(error, NotFound) else 403)
        return refusal(error, 409 if error.code in CONFLICTS else 422)

    @application.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer repeats the input, which may hold a key."""
        problems = [problem | {"loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors()]
        if problems[0]["type"] == "json_invalid" or isinstance(error.body, bytes):
            unread = msg("Send the body as JSON in UTF-8, with “Content-Type: application/json”.")
            return refusal(AssayError("invalid_request", unread), 422)
        # Where a field has several forms, the one that got furthest is the one that was meant.
        problems.sort(key=lambda problem: -len(problem["loc"]))
        return refusal(from_validation(RequestValidationError(problems), "invalid_request"), 422)  # type: ignore[arg-type]

    @application.exception_handler(HTTPException)
    async def unrouted(_request: Request, error: HTTPException) -> Response:
        if error.status_code in (404, 405):
            unknown = msg("The API has no such route or method. /api/v1/docs lists them.")
            return refusal(AssayError("unknown_route", unknown), error.status_code, error.headers)
        return refusal(AssayError("invalid_request", verbatim(error.detail)), error.status_code)

    @application.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        """The server logs the traceback."""
        if outage := runtime.refusal_for(error):
            return refusal(outage, 503)
        log.error("request crashed", extra={"method": request.method, "path": request.url.path})
        return refusal(
            AssayError("internal_error", msg("Something went wrong inside Assay. The log has the details.")), 500
        )
