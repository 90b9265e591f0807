"""Replies. Every error is `{"error": its class, "message": …}` under a fitting status."""

import json
import logging
import math
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from donegate.core import errors
from donegate.core.text import shorten

log = logging.getLogger("donegate")


class Unauthorized(errors.Forbidden):
    """No token, or none that is valid."""


class TooLarge(errors.UsageError):
    """A body is past its route's limit."""


class StoreDown(errors.GateError):
    """Its cause is in the log already."""


def unreadable(cause: errors.GateError) -> StoreDown:
    """For a caller who is not known yet. The cause names the database's host and user."""
    log.error("%s", cause)
    return StoreDown("the store cannot be read. The server's log says why.")


_STATUSES: tuple[tuple[type[errors.DonegateError], int], ...] = (
    (Unauthorized, 401),
    (errors.Forbidden, 403),
    (errors.NotFound, 404),
    (errors.Conflict, 409),
    (TooLarge, 413),
    (errors.ContractError, 422),
    (errors.TraceError, 422),
    (errors.UsageError, 400),
    (errors.Busy, 429),
    (errors.DonegateError, 503),
)


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        # ASCII, since half a surrogate pair from a trace or a mail has no UTF-8 form.
        return json.dumps(content, separators=(",", ":"), default=str).encode()


def _reply(status: int, name: str, message: str, headers: dict[str, str] | None = None) -> Reply:
    return Reply({"error": name, "message": message}, status, headers)


def _explain(problem: Any) -> str:
    where = shorten(".".join(str(step) for step in problem["loc"][1:]), 80)
    if problem["type"] == "missing":
        return f"`{where}` is missing. Add it."
    text = str(problem["msg"]).removeprefix("Value error, ").replace("Input should", "this should")
    return f"{where}: {text}" if where else text


def reply_to(error: Exception) -> Reply:
    if isinstance(error, RequestValidationError):
        return _reply(422, "UsageError", "\n".join(map(_explain, error.errors()[:5])))
    if isinstance(error, HTTPException):
        name = "NotFound" if error.status_code == 404 else "UsageError"
        message = f"{error.detail}. /openapi.json lists the routes."
        return _reply(error.status_code, name, message, dict(error.headers or {}))
    if not isinstance(error, errors.DonegateError):
        log.error("a request failed", exc_info=error)
        error = errors.GateError("the gate failed on this request. The server's log says why.")
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    headers = {}
    if isinstance(error, errors.Busy):
        headers["Retry-After"] = str(max(1, math.ceil(error.retry_after)))
    elif isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    public = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    return _reply(status, public.__name__, str(error), headers)
