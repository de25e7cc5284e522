"""Resend: emails that go nowhere, and idempotency keys that last 24 hours."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from email.utils import parseaddr
from typing import TYPE_CHECKING, NamedTuple, NoReturn
from uuid import uuid4

from keel.sandbox.standin import Json, Refusal, Request, Response, StandIn

if TYPE_CHECKING:
    from keel.sandbox import Sandbox

API_KEY = "re_sandbox_key"
DOMAIN = "keel.example"
KEY_LIFETIME = timedelta(hours=24)
MOST_RECIPIENTS = 50
LARGEST_PAGE = 100
ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+\.[^\s@<>,;]+")
TAG = re.compile(r"[A-Za-z0-9_-]{1,256}")
LISTED = ("id", "to", "from", "created_at", "subject", "last_event")
ERROR_NAMES = {
    400: "validation_error",
    401: "missing_api_key",
    403: "invalid_api_key",
    404: "not_found",
    409: "concurrent_idempotent_requests",
    422: "validation_error",
    429: "rate_limit_exceeded",
}


class Seen(NamedTuple):
    at: datetime
    body: Json
    email_id: str


class Resend(StandIn):
    """An email to bounced@ or complained@ any domain does that. Every other one is delivered."""

    def __init__(self, sandbox: Sandbox, url: str) -> None:
        super().__init__(sandbox, url)
        self.emails: list[Json] = []
        self.domains = {DOMAIN: "verified"}
        self.sending_only = False
        """Whether the key may send but not read."""
        self.daily_quota: int | None = None
        self._keys: dict[str, Seen] = {}

    def env(self) -> dict[str, str]:
        return {
            "RESEND_API_KEY": API_KEY,
            "RESEND_FROM": f"success@{DOMAIN}",
            "KEEL_RESEND_BASE_URL": self.url,
            "KEEL_RESEND_WRITE_INTERVAL": "0",
        }

    def handle(self, request: Request) -> Response:
        if "user-agent" not in request.headers:
            return _error(403, "validation_error", "A User-Agent header is required.")
        if not request.bearer:
            return self.error(401, "Missing API key in the authorization header.")
        if request.bearer != API_KEY:
            return self.error(403, "API key is invalid")
        if self.sending_only and not self.is_write(request):
            return _error(401, "restricted_api_key", "This API key is restricted to only send emails.")
        match request.method, request.path.strip("/").split("/"):
            case "POST", ["emails"]:
                return self._send(request)
            case "GET", ["emails"]:
                return self._list(request.query)
            case "GET", ["emails", email_id]:
                email = self.emails[self._position(email_id)]
                return Response.json({name: value for name, value in email.items() if name != "headers"})
            case "GET", ["domains"]:
                domains = [{"id": name, "name": name, "status": status} for name, status in self.domains.items()]
                return Response.json({"object": "list", "has_more": False, "data": domains})
        return self.error(404, "The requested endpoint does not exist.")

    def error(self, status: int, message: str) -> Response:
        return _error(status, ERROR_NAMES.get(status, "application_error"), message)

    def state(self) -> Json:
        return {"emails": self.emails}

    def _send(self, request: Request) -> Response:
        body, key, now = request.json(), request.headers.get("idempotency-key"), self.clock.now()
        if key is not None and not 0 < len(key) <= 256:
            return _error(400, "invalid_idempotency_key", "The key must be from 1 to 256 characters.")
        if key and (seen := self._keys.get(key)) and now - seen.at < KEY_LIFETIME:
            if seen.body != body:
                return _error(409, "invalid_idempotent_request", "This key was used with a different request.")
            return Response.json({"id": seen.email_id})
        email = self._accept(body)
        if request.keep:
            self.emails.append(email)
            if key:
                self._keys[key] = Seen(now, body, email["id"])
        return Response.json({"id": email["id"]})

    def _accept(self, body: Json) -> Json:
        for name in ("from", "to", "subject"):
            if not body.get(name):
                raise Refusal(_error(422, "missing_required_field", f"Missing `{name}` field."))
        to = [body["to"]] if isinstance(body["to"], str) else body["to"]
        _validate(body, to)
        domain = parseaddr(body["from"])[1].rpartition("@")[2]
        if domain != "resend.dev" and self.domains.get(domain) != "verified":
            raise Refusal(_error(403, "validation_error", f"The {domain} domain is not verified."))
        if self.daily_quota is not None and len(self.emails) >= self.daily_quota:
            raise Refusal(_error(429, "daily_quota_exceeded", "You have reached your daily email sending quota."))
        mailbox = parseaddr(to[0])[1].partition("@")[0]
        return {
            "object": "email",
            "id": str(uuid4()),
            "tags": [],
            **body,
            "to": to,
            "created_at": self.clock.now().strftime("%Y-%m-%d %H:%M:%S.%f+00"),
            "last_event": mailbox if mailbox in ("bounced", "complained") else "delivered",
        }

    def _list(self, query: dict[str, str]) -> Response:
        size = int(query.get("limit", 20))
        if not 0 < size <= LARGEST_PAGE:
            _invalid(f"`limit` must be from 1 to {LARGEST_PAGE}.")
        older = self.emails[: self._position(query["after"])] if "after" in query else self.emails
        page = [{name: email[name] for name in LISTED} for email in reversed(older[-size:])]
        return Response.json({"object": "list", "has_more": len(older) > size, "data": page})

    def _position(self, email_id: str) -> int:
        for position in reversed(range(len(self.emails))):
            if self.emails[position]["id"] == email_id:
                return position
        raise Refusal(self.error(404, "Email not found"))


def _validate(body: Json, to: list[str]) -> None:
    if len(to) > MOST_RECIPIENTS:
        _invalid(f"An email takes at most {MOST_RECIPIENTS} recipients.")
    for address in (body["from"], *to):
        if not ADDRESS.fullmatch(re.sub(r"^[^<>]*<(.*)>$", r"\1", address)):
            _invalid("An address must be written `email@example.com` or `Name <email@example.com>`.")
    if not (body.get("text") or body.get("html")):
        _invalid("Missing `html` or `text` field.")
    if any(re.search("[\r\n]", value) for value in (body["subject"], *body.get("headers", {}).values())):
        _invalid("A line break is not allowed in the subject or a header.")
    if not all(TAG.fullmatch(tag[part]) for tag in body.get("tags", ()) for part in ("name", "value")):
        _invalid("Tags should only contain ASCII letters, numbers, underscores, or dashes.")


def _invalid(message: str) -> NoReturn:
    raise Refusal(_error(422, "validation_error", message))


def _error(status: int, name: str, message: str) -> Response:
    return Response.json({"statusCode": status, "name": name, "message": message}, status)
