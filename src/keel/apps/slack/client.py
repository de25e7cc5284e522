"""Slack's SDK, with its retries off and its errors as Keel's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast
from urllib.request import Request

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from keel.apps import http
from keel.apps.slack.settings import SlackSettings
from keel.runtime.errors import KeelError, OutcomeUnknown, Refused

if TYPE_CHECKING:
    from keel.runtime.context import Context

APP = "Slack"
BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
# These may follow a write that took effect.
BROKEN = {"internal_error", "fatal_error", "request_timeout", "service_unavailable"}
CHANNEL_ID_FIX = "Set SLACK_CHANNEL_ID to the id at the foot of the channel's details, and /invite the bot there."
REFUSALS = {
    "not_in_channel": ("The Slack bot is not in the channel", "Type /invite in the channel and choose the bot."),
    "channel_not_found": ("The Slack channel does not exist, or is private and the bot is not in it", CHANNEL_ID_FIX),
    "is_archived": ("The Slack channel is archived", CHANNEL_ID_FIX),
    "not_allowed_token_type": (
        "Slack was given the wrong kind of token",
        "SLACK_BOT_TOKEN starts xoxb-, and SLACK_APP_TOKEN starts xapp-.",
    ),
}


class PooledClient(WebClient):
    """The SDK's client over Keel's connection pool. Left to itself it opens a new connection for every call."""

    def __init__(self, context: Context) -> None:
        settings = context.config.read(SlackSettings)
        if not settings.bot_token:
            raise Refused("Slack is not configured", fix=settings.missing or "")
        # By default the SDK posts again after a dropped connection, which makes two messages.
        super().__init__(
            settings.bot_token.get_secret_value(), settings.base_url, retry_handlers=[], logger=http.SDK_LOG
        )
        self._pool = context.use(http.new_client)

    def _perform_urllib_http_request_internal(self, url: str, req: Request) -> dict[str, Any]:
        response = self._pool.post(url, content=cast("bytes | None", req.data), headers=req.header_items())
        http.raise_if_busy_or_broken(APP, response.status_code, response.headers.get("Retry-After"))
        http.read_json(APP, response)
        return {"status": response.status_code, "headers": response.headers, "body": response.text}


@contextmanager
def calling(context: Context, operation: str, *, token: str = "SLACK_BOT_TOKEN") -> Iterator[WebClient]:
    """The SDK's client, for one request. `token` names the setting to blame if Slack rejects it."""
    client = context.use(PooledClient)
    with http.calling(context, APP, operation):
        try:
            yield client
        except SlackApiError as error:
            raise _explain(error.response.data, token) from None


def history(context: Context, channel: str, **window: Any) -> dict[str, Any]:
    """One page of a channel's messages, newest first."""
    with calling(context, "conversations.history") as slack:
        return cast(
            "dict[str, Any]", slack.conversations_history(channel=channel, include_all_metadata=True, **window).data
        )


def identity(context: Context) -> dict[str, Any]:
    """The bot's own ids and its workspace's address. Read once."""
    return context.use(_read_identity)


def missing_scope(scope: str) -> Refused:
    return Refused(
        f"The Slack token lacks the {scope} scope", fix="Add it in the app's settings, then reinstall the app."
    )


def _read_identity(context: Context) -> dict[str, Any]:
    with calling(context, "auth.test") as slack:
        return cast("dict[str, Any]", slack.auth_test().data)


def _explain(reply: dict[str, Any], token: str) -> KeelError:
    error = reply.get("error")
    if not error:
        return http.garbled(APP)
    if error in BAD_TOKEN:
        return Refused(f"Slack rejected {token} ({error})", fix="Copy it again from the app's settings.")
    if error in BROKEN:
        return OutcomeUnknown(f"Slack reported {error}", fix="Check its status page.")
    if error in ("ratelimited", "rate_limited"):
        return http.throttled(APP, None)
    if error == "missing_scope":
        # Slack lists every scope that would do. The first two are for public and private channels.
        return missing_scope(" or ".join(str(reply.get("needed", "required")).split(",")[:2]))
    message, fix = REFUSALS.get(error, (f"Slack refused the request ({error})", ""))
    return Refused(message, fix=fix)
