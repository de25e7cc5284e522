"""A source as it was read."""

import re
from dataclasses import dataclass, field

# A long book's worth. What follows is not read.
MOST_CHARACTERS = 1_000_000
INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


@dataclass(frozen=True)
class Page:
    url: str
    title: str
    text: str
    """The main text, without menus, readers' comments or anything hidden."""
    whole_text: str = ""
    """Everything visible, for notices in headers and footers."""
    authors: list[str] = field(default_factory=list)
    date: str | None = None
    site: str | None = None
    doi: str | None = None
    pdf: bool = False
    types: frozenset[str] = frozenset()
    """What it says it is, in schema.org's words."""
    generator: str = ""
    """The software that it says made it."""


def visible(text: str) -> str:
    return INVISIBLE.sub("", text[:MOST_CHARACTERS])


def one_line(text: object) -> str:
    return " ".join(visible(text).split())[:400] if isinstance(text, str) else ""
