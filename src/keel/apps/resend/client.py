"""Resend's SDK, with its errors as Keel's.

The SDK keeps one key and one address for the whole process. Keel leaves those alone and gives it a transport that
takes both from whichever context is calling.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from keel.apps import http
from keel.apps.resend.settings import ResendSettings
from keel.runtime.errors import KeelError, OutcomeUnknown, Refused

if TYPE_CHECKING:
    from resend.exceptions import ResendError

    from keel.runtime.context import Context

APP = "Resend"
CALLER: ContextVar[Context] = ContextVar("resend_caller")


class EmailNotFound(Refused):
    """Resend has no email with this id."""


@contextmanager
def calling(context: Context, operation: str) -> Iterator[Any]:
    """The SDK's module, for one request."""
    settings = context.config.read(ResendSettings)
    if not settings.api_key:
        raise Refused("Resend is not configured", fix=settings.missing or "")
    resend = context.use(_load_sdk)
    token = CALLER.set(context)
    try:
        with http.calling(context, APP, operation):
            try:
                yield resend
            except resend.exceptions.ResendError as error:
                # The SDK turns every network failure into a 500, which hides whether anything was sent.
                network = error.__context__ if error.error_type == "HttpClientError" else None
                raise network or _explain(context, error) from None
    finally:
        CALLER.reset(token)


def _load_sdk(context: Context) -> Any:
    import resend

    class Transport(resend.HTTPClient):
        def request(
            self, method: str, url: str, headers: Mapping[str, str], json: Any = None, *_: Any, **__: Any
        ) -> tuple[bytes, int, Mapping[str, str]]:
            caller = CALLER.get()
            settings = caller.config.read(ResendSettings)
            assert settings.api_key
            response = caller.use(http.new_client).request(
                method,
                settings.base_url.rstrip("/") + url.removeprefix(resend.api_url),
                headers={**headers, "Authorization": f"Bearer {settings.api_key.get_secret_value()}"},
                json=json or None,
            )
            return response.content, response.status_code, response.headers

    resend.default_http_client = Transport()
    return resend


def _explain(context: Context, error: ResendError) -> KeelError:
    status, message = int(error.code), context.config.redact(str(error.message))
    match status, error.error_type:
        case 429, "daily_quota_exceeded" | "monthly_quota_exceeded":
            return Refused(f"Resend's quota is used up: {message}", fix="Retry once it resets, or raise the plan.")
        case 429, _:
            return http.throttled(APP, http.seconds(error.headers.get("retry-after")))
        case 401, "restricted_api_key":
            return Refused(
                "The Resend key is sending-only, so Keel cannot read an email back",
                fix="Create a key with full access, and set RESEND_API_KEY.",
            )
        case _ if status == 401 or (status < 500 and "api key is invalid" in message.lower()):
            return Refused("Resend rejected the API key", fix="Create one with full access, and set RESEND_API_KEY.")
        case 403, _:
            return Refused(
                f"Resend refused the request: {message}", fix="Check RESEND_API_KEY, and RESEND_FROM's domain."
            )
        case 404, _:
            return EmailNotFound(f"Resend found nothing: {message}", fix="Check KEEL_RESEND_BASE_URL.")
        case 409, _:
            # Either way, an earlier request with this key got there.
            return OutcomeUnknown(f"Resend has already had a request for this email: {message}")
        case 400 | 422, _:
            return Refused(f"Resend refused the email: {message}", fix="Check the contact's address and RESEND_FROM.")
    return http.broken(APP, status)
