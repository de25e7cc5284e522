"""Brave Search and SearXNG, both searching the sandbox's own sites."""

from urllib.parse import urlsplit

from keel.sandbox.standin import Request, Response, StandIn

KEY = "sandbox-brave-key"
SNIPPET_LENGTH = 300


class Brave(StandIn):
    def env(self) -> dict[str, str]:
        return {"KEEL_WEB_SEARCH_API_KEY": KEY, "KEEL_BRAVE_BASE_URL": self.url, **self.sandbox.sites.env()}

    def handle(self, request: Request) -> Response:
        query = request.query.get("q", "")
        if request.headers.get("x-subscription-token") != KEY:
            return self.error(401, "The provided subscription token is invalid.")
        if not 0 < len(query) <= 400 or len(query.split()) > 50:
            return self.error(422, "Unable to validate request parameter(s).")
        limit = request.query.get("maximum_number_of_urls") or request.query.get("count", "20")
        found = self.sandbox.sites.find(query, int(limit))
        if request.path == "/llm/context":
            generic = [{"url": page.url, "title": page.title, "snippets": page.text.splitlines()} for page in found]
            sources = {
                page.url: {"title": page.title, "hostname": urlsplit(page.url).hostname, "age": None} for page in found
            }
            return Response.json({"grounding": {"generic": generic}, "sources": sources})
        if request.path == "/web/search":
            rows = [{"url": page.url, "title": page.title, "description": page.text[:SNIPPET_LENGTH]} for page in found]
            return Response.json({"query": {"original": query}} | ({"web": {"results": rows}} if rows else {}))
        return self.error(404, "Not found.")

    def error(self, status: int, message: str) -> Response:
        code = {401: "SUBSCRIPTION_TOKEN_INVALID", 422: "VALIDATION", 429: "RATE_LIMITED"}.get(status, "INTERNAL")
        status = 422 if status == 401 else status
        error = {"status": status, "code": code, "detail": message, "meta": {}}
        return Response.json({"type": "ErrorResponse", "error": error}, status)


class Searxng(StandIn):
    optional = True

    def env(self) -> dict[str, str]:
        return {"KEEL_SEARXNG_URL": self.url, **self.sandbox.sites.env()}

    def handle(self, request: Request) -> Response:
        if request.path != "/search":
            return self.error(404, "Not found.")
        if request.query.get("format") != "json":
            return self.error(403, "Forbidden.")
        found = self.sandbox.sites.find(request.query.get("q", ""), 20)
        rows = [{"url": page.url, "title": page.title, "content": page.text[:SNIPPET_LENGTH]} for page in found]
        return Response.json({"results": rows, "unresponsive_engines": []})
