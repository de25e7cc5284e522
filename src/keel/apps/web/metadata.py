"""What an HTML page's own markup says about it. Nothing is guessed from the prose."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from html import unescape
from typing import Any

from dateutil import parser as dates

from keel.apps.web.page import one_line

TITLE_NAMES = ("citation_title", "og:title", "headline", "<title>", "dc.title")
SITE_NAMES = ("citation_journal_title", "og:site_name", "@website", "application-name")
SEPARATOR = r"\s+[-|–—·:»]+\s+"
DATE_NAMES = ("citation_publication_date", "citation_date", "article:published_time", "datepublished")
LOOSER_DATE_NAMES = ("dcterms.issued", "dc.date.issued", "dc.date", "date", "pubdate")
NUMERIC_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?:[T ].*)?")
DOI = re.compile(r"10\.\d{4,9}/\S+")
NOT_A_PERSON = re.compile(r"https?:|www\.|@|^(?:admin\w*|staff(?: \w+)?|editor|unknown|anonymous)$", re.IGNORECASE)
NOT_THE_WORK = {"Organization", "Person", "WebSite", "BreadcrumbList", "ImageObject"}
MOST_AUTHORS = 10
# What publishing software writes when it has no date.
EPOCH = "1970-01-01"


class Metadata:
    """Meta tags, microdata and JSON-LD, under one set of lower-case names."""

    def __init__(self, tree: Any) -> None:
        self.values: defaultdict[str, list[str]] = defaultdict(list)
        self._add("<title>", tree.xpath("string((//title[not(ancestor::svg)])[1])"))
        self._add("<h1>", tree.xpath("string((//h1)[1])"))
        for tag in tree.xpath("//meta[@content] | //time[@itemprop]"):
            name = tag.get("name") or tag.get("property") or tag.get("itemprop") or ""
            self._add(name.lower(), tag.get("content") or tag.get("datetime"))
        for node in _linked_data(tree):
            kinds = {str(kind) for kind in _each(node.get("@type"))}
            if "WebSite" in kinds:
                self._add("@website", unescape(one_line(node.get("name"))))
            if kinds & NOT_THE_WORK:
                continue
            self.values["@type"] += kinds
            self._add("headline", unescape(one_line(node.get("headline"))))
            self._add("datepublished", node.get("datePublished"))
            for author in _each(node.get("author")):
                if isinstance(author, dict) and author.get("@type") != "Organization":
                    author = author.get("name")
                self._add("@author", author)

    def first(self, *names: str) -> str:
        return next((value for name in names for value in self.values[name]), "")

    def title_and_site(self) -> tuple[str, str]:
        """A title often carries the site's name, which a citation gives apart from it."""
        site = self.first(*SITE_NAMES)
        titles = [title for name in TITLE_NAMES for title in self.values[name]]
        title = next((title for title in titles if title != site), titles[0] if titles else "")
        if site:
            name = re.escape(site)
            return re.sub(rf"{SEPARATOR}{name}$|^{name}{SEPARATOR}", "", title, flags=re.IGNORECASE), site
        heading = self.first("<h1>")
        parts = re.fullmatch(rf"{re.escape(heading)}\s+[|·»]\s+([^|·»]+)", title)
        return (heading, parts[1]) if parts else (title, "")

    def published(self) -> str | None:
        given = (_date(self.first(name)) for name in DATE_NAMES + LOOSER_DATE_NAMES)
        return next((day for day in given if day and day != EPOCH), None)

    def doi(self) -> str | None:
        found = DOI.search(self.first("citation_doi", "dc.identifier"))
        return found[0] if found else None

    def authors(self, site: str) -> list[str]:
        for name in ("citation_author", "@author", "author", "article:author", "dc.creator"):
            named = dict.fromkeys(re.sub(r"^[Bb]y ", "", value) for value in self.values[name])
            if people := [person for person in named if person != site and not NOT_A_PERSON.search(person)]:
                return people[:MOST_AUTHORS]
        return []

    def types(self) -> frozenset[str]:
        implied = {
            "ScholarlyArticle": self.first("citation_journal_title"),
            "Report": self.first("citation_technical_report_institution"),
            "Book": self.first("og:type") == "book",
        }
        return frozenset(self.values["@type"]) | {kind for kind, sign in implied.items() if sign}

    def _add(self, name: str, value: object) -> None:
        if text := one_line(value):
            self.values[name].append(text)


def _linked_data(tree: Any) -> Iterator[dict[str, Any]]:
    for script in tree.xpath('//script[@type="application/ld+json"]/text()'):
        try:
            blocks = [block for block in _each(json.loads(script, strict=False)) if isinstance(block, dict)]
        except (ValueError, RecursionError):
            continue
        yield from (node for block in blocks for node in _each(block.get("@graph", block)) if isinstance(node, dict))


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _date(text: str) -> str | None:
    """In ISO form, as exact as it was given. An ambiguous one such as 01/02/2020 is left out."""
    try:
        if numeric := NUMERIC_DATE.fullmatch(text):
            parts = [int(part) for part in numeric.groups() if part]
        elif re.search(r"[A-Za-z]{3}.*\d{4}", text):
            # What differs between two readings was filled in from the default, and so was not in the text.
            one, other = (dates.parse(text, default=datetime(2000, n, n), ignoretz=True) for n in (1, 3))  # noqa: DTZ001
            parts = [a for a, b in zip(one.timetuple()[:3], other.timetuple()[:3], strict=True) if a == b]
        else:
            return None
        day = date(*[*parts, 1, 1][:3])
    except (ValueError, OverflowError):
        return None
    return "-".join(day.isoformat().split("-")[: len(parts)]) if day.year > 1000 else None
