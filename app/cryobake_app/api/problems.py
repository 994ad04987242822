"""Turns every error into one `Problem`."""

import errno
import logging
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import InterfaceError, OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cryobake.errors import InputError, LimitError
from cryobake_app.schemas.common import Problem
from cryobake_app.services import problems

log = logging.getLogger(__name__)

_REFUSALS: dict[type[Exception], tuple[int, str]] = {
    problems.NotSignedInError: (401, "not_signed_in"),
    problems.ForbiddenError: (403, "forbidden"),
    problems.NotFoundError: (404, "not_found"),
    problems.ConflictError: (409, "conflict"),
    LimitError: (413, "too_large"),
    problems.InvalidError: (422, "invalid"),
    InputError: (422, "bad_input"),
    problems.TooManyError: (429, "too_many"),
}

EXPECTED = (
    *_REFUSALS,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    OSError,
    OperationalError,
    InterfaceError,
)
"""The errors that are not a fault in the program."""


def problem_of(error: Exception) -> tuple[int, Problem]:
    """Return the status and the body that answer an error."""
    for kind, (status, code) in _REFUSALS.items():
        if isinstance(error, kind):
            fields = getattr(error, "fields", {})
            return status, Problem(code=code, message=_encodable(str(error)), fields=fields)
    if isinstance(error, RequestValidationError):
        return 422, _invalid(error)
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return error.status_code, Problem(code=code, message=error.detail)
    if isinstance(error, ClientDisconnect):
        return 400, Problem(code="bad_request", message="The request was cut off.")
    if problems.is_disk_full(error):
        return 507, Problem(code="disk_full", message=problems.DISK_FULL)
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        return 422, Problem(code="bad_input", message="A file's name is too long.")
    log.error("A request failed", exc_info=error)
    if isinstance(error, OperationalError | InterfaceError):
        return 503, Problem(code="unavailable", message="The database is away. Try again shortly.")
    return 500, Problem(code="internal", message="Something went wrong. The server's log has more.")


def _invalid(error: RequestValidationError) -> Problem:
    fields, general = {}, []
    for found in error.errors():
        name = _encodable(".".join(map(str, found["loc"][1:])))
        message = _encodable(found["msg"].removeprefix("Value error, "))
        if found["type"] == "json_invalid" or (not name and found["type"] != "value_error"):
            general.append("The body must be a JSON object, sent as application/json.")
        elif name:
            fields[name] = message
        else:
            general.append(message)
    message = "; ".join([*general, *(f"{name}: {text}" for name, text in fields.items())])
    return Problem(code="invalid", message=message, fields=fields)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
