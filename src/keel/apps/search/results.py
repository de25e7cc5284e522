"""What every search engine returns."""

from dataclasses import dataclass
from typing import Any

from keel.apps import http


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str


@dataclass(frozen=True)
class Results:
    engine: str
    hits: list[Hit]


def read_hits(app: str, body: Any, path: tuple[str, ...], snippet: str) -> list[Hit]:
    """The list at `path` in a reply. Engines leave it out when nothing matches."""
    try:
        if body.get("error"):
            raise http.garbled(app)
        for key in path:
            body = body.get(key) or {}
        return [Hit(str(row["url"]), _text(row.get("title")), _text(row.get(snippet))) for row in body if "url" in row]
    except (AttributeError, TypeError):
        raise http.garbled(app) from None


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value or "")
