"""Notion's SDK, with its retries off and its errors as Keel's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from typing import TYPE_CHECKING, Any

from notion_client import Client
from notion_client.errors import HTTPResponseError, RequestTimeoutError

from keel.apps import http
from keel.apps.notion.settings import NotionSettings
from keel.runtime.errors import KeelError, OutcomeUnknown, Refused

if TYPE_CHECKING:
    from keel.runtime.context import Context

APP = "Notion"


class PageNotFound(Refused):
    """Notion answers alike for a page that does not exist and for one that is not shared."""


class SavedAnyway(OutcomeUnknown):
    """An error reply that names the page it made."""

    def __init__(self, page_id: str) -> None:
        super().__init__("Notion reported an error after saving the page")
        self.page_id = page_id


@contextmanager
def calling(context: Context, operation: str) -> Iterator[Any]:
    """The SDK's client, for one request."""
    with http.calling(context, APP, operation):
        try:
            yield context.use(_connect)
        except RequestTimeoutError as error:
            # The SDK hides which timeout it was, and only one while connecting means that nothing was sent.
            raise error.__context__ or error from None
        except HTTPResponseError as error:
            raise _explain(context, error) from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise http.garbled(APP) from None


def children(context: Context, block_id: str) -> Iterator[dict[str, Any]]:
    position: dict[str, str] = {}
    while True:
        with calling(context, "blocks.children.list") as notion:
            page = notion.blocks.children.list(block_id, page_size=100, **position)
        yield from page["results"]
        if not page["has_more"]:
            return
        position = {"start_cursor": page["next_cursor"]}


def read_page(context: Context, page_id: str) -> dict[str, Any]:
    with calling(context, "pages.retrieve") as notion:
        return dict(notion.pages.retrieve(page_id))


def is_discarded(page: dict[str, Any]) -> bool:
    return any(page.get(flag) for flag in ("in_trash", "archived", "is_archived"))


def _connect(context: Context) -> Client:
    settings = context.config.read(NotionSettings)
    if not settings.api_key:
        raise Refused("Notion is not configured", fix=settings.missing or "")
    return Client(
        client=http.new_client(context),
        auth=settings.api_key.get_secret_value(),
        base_url=settings.base_url.rstrip("/").removesuffix("/v1"),
        timeout_ms=int(context.settings.request_timeout * 1000),
        retry=False,
        logger=http.SDK_LOG,
    )


def _explain(context: Context, error: HTTPResponseError) -> KeelError:
    if page_id := (error.additional_data or {}).get("committed_resource_id"):
        return SavedAnyway(page_id)
    match error.status:
        case 429 | 529:
            return http.throttled(APP, http.seconds(error.headers.get("Retry-After")))
        case 401:
            return Refused("Notion rejected the token", fix="Copy the integration's secret again, into NOTION_API_KEY.")
        case 403:
            return Refused(
                f"The Notion integration is not allowed to do this: {context.config.redact(str(error))}",
                fix="Give it the Read content and Insert content capabilities, and check the workspace's block limit.",
            )
        case 404:
            return PageNotFound(
                "The Notion page is not shared with the integration, or does not exist",
                fix="Open the page in NOTION_PARENT_PAGE_ID and add the integration under ••• > Connections.",
            )
        case 400:
            return Refused(f"Notion refused the request: {context.config.redact(str(error))}")
    return http.broken(APP, error.status)
