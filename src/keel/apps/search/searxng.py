"""SearXNG, which needs no key."""

from keel.apps import http
from keel.apps.search.results import Results, read_hits
from keel.runtime.context import Context
from keel.runtime.errors import Refused, Transient

APP = "SearXNG"


def search(context: Context, instance: str, query: str) -> Results:
    url = instance.rstrip("/").removesuffix("/search") + "/search"
    response = http.request(context, APP, "GET", url, operation="search", params={"q": query, "format": "json"})
    if not response.is_success:
        raise Refused(
            f"SearXNG refused the search with HTTP {response.status_code}",
            fix="Check KEEL_SEARXNG_URL, and that `json` is among `search.formats` in the instance's settings.yml.",
        )
    body = http.read_json(APP, response)
    hits = read_hits(APP, body, ("results",), "content")
    if not hits and body.get("unresponsive_engines"):
        raise Transient("SearXNG found nothing because its engines did not answer", fix="Check the instance's engines.")
    return Results(APP, hits)
