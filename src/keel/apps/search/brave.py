"""Brave Search: LLM Context for its longer passages, and Web Search when that gives nothing."""

from typing import Any

import httpx

from keel.apps import http
from keel.apps.search.results import Results, read_hits
from keel.apps.search.settings import SearchSettings
from keel.runtime.context import Context
from keel.runtime.errors import OutcomeUnknown, Refused, Transient

APP = "Brave"
RESULTS = 10
FREE_PLAN_INTERVAL = 1.1


class Brave:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._settings = context.config.read(SearchSettings)
        # The key does not say which plan it is on, so requests are spaced only once one has been turned away.
        self._limited = False

    def search(self, query: str) -> Results:
        if self._settings.mode == "llm_context":
            try:
                body = self._get("/llm/context", q=query, count=2 * RESULTS, maximum_number_of_urls=RESULTS)
            except (Refused, OutcomeUnknown):
                # Not every plan has it. If the key itself is bad, Web Search will say so.
                body = {}
            if hits := read_hits(APP, body, ("grounding", "generic"), "snippets"):
                return Results("Brave LLM Context", hits)
        body = self._get("/web/search", q=query, count=RESULTS, text_decorations=False, spellcheck=False)
        return Results("Brave Web Search", read_hits(APP, body, ("web", "results"), "description"))

    def _get(self, path: str, **params: str | int) -> dict[str, Any]:
        if self._limited:
            self._context.pace("brave", FREE_PLAN_INTERVAL)
        key = self._settings.api_key.get_secret_value() if self._settings.api_key else ""
        url = self._settings.brave_url.rstrip("/") + path
        headers = {"X-Subscription-Token": key, "Accept": "application/json"}
        try:
            response = http.request(self._context, APP, "GET", url, operation=path, params=params, headers=headers)
        except Transient:
            self._limited = True
            raise
        if not response.is_success:
            raise _refusal(response)
        return http.read_json(APP, response)


def _refusal(response: httpx.Response) -> Refused:
    if response.status_code == 401 or "SUBSCRIPTION_TOKEN_INVALID" in response.text:
        return Refused("Brave does not accept the search key", fix="Check KEEL_WEB_SEARCH_API_KEY.")
    return Refused(
        f"Brave refused the search with HTTP {response.status_code}",
        fix="Check KEEL_BRAVE_BASE_URL, and that the key's plan includes Web Search.",
    )
