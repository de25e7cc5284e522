"""Errors as responses: JSON for programs, a page for people."""

import logging
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from keel.console.rendering import JsonReply, page
from keel.console.site import site_of
from keel.runtime.errors import BadInput, Conflict, KeelError, NotFound, OutcomeUnknown, Refused, Transient

log = logging.getLogger(__name__)

SEE_OPENAPI = "/openapi.json describes each request."
STATUSES = {BadInput: 400, NotFound: 404, Conflict: 409, Refused: 502, OutcomeUnknown: 502, Transient: 503}
NOT_READY = 409
"""For any other error that a person can fix, such as a missing setting. Repeating the request will not help."""
EXPECTED = (KeelError, HTTPException, RequestValidationError, sa.exc.OperationalError)


def respond(request: Request, error: Exception) -> Response:
    status, message, fix = _describe(error)
    redact, path = site_of(request).context.config.redact, request.scope["path"]
    problem = {"error": redact(message), "fix": redact(fix)}
    is_page = path.startswith("/console")
    if is_page and status == 401:
        wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
    response: Response
    if is_page or (not path.startswith("/api/") and "text/html" in request.headers.get("accept", "")):
        response = page(request, "problem.html", status, **problem)
    else:
        response = JsonReply(problem, status)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _describe(error: Exception) -> tuple[int, str, str]:
    match error:
        case KeelError():
            status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), NOT_READY)
            return status, error.message, error.fix
        case HTTPException(status_code=404 | 405):
            return error.status_code, error.detail, SEE_OPENAPI
        case HTTPException():
            return error.status_code, error.detail, ""
        case RequestValidationError(body=bytes()):
            return 415, "The body is not marked as JSON", "Send the header Content-Type: application/json."
        case RequestValidationError() if error.errors()[0]["type"] == "json_invalid":
            return 400, f"The body is not valid JSON at character {error.errors()[0]['loc'][1]}", SEE_OPENAPI
        case RequestValidationError():
            faults = [f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}" for each in error.errors()]
            return 422, "; ".join(faults[:5]), SEE_OPENAPI
        case sa.exc.OperationalError():
            log.warning("The database did not answer: %s", type(error.orig).__name__)
            return 503, "The database did not answer", "Try again in a moment."
    return 500, "Keel met an error that it did not expect", "The output of `keel serve` has the details."
