"""An HTML page's text, and what its own metadata says about it. Nothing is guessed from the prose."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from html import unescape
from typing import Any

import trafilatura
from dateutil import parser as dates
from w3lib.encoding import html_to_unicode

from keel.apps.web.fetch import Download
from keel.apps.web.page import Page, one_line, visible
from keel.runtime.errors import Refused

HIDDEN = """//body//*[self::script or self::style or self::template or self::noscript or @hidden
    or re:test(@style, 'display *: *none|visibility *: *hidden', 'i')]"""
XPATH_PATTERNS = {"re": "http://exslt.org/regular-expressions"}
# Part of the text, though trafilatura would drop them.
CAPTIONS_AND_FOLDS = "//figure | //figcaption | //details | //summary"
DATE_NAMES = ("citation_publication_date", "citation_date", "article:published_time", "datepublished")
LOOSER_DATE_NAMES = ("dcterms.issued", "dc.date.issued", "dc.date", "date", "pubdate")
NUMERIC_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?:[T ].*)?")
DOI = re.compile(r"10\.\d{4,9}/\S+")
NOT_A_PERSON = re.compile(r"https?:|www\.|@|^(?:admin\w*|staff(?: \w+)?|editor|unknown|anonymous)$", re.IGNORECASE)
NOT_THE_WORK = {"Organization", "Person", "WebSite", "BreadcrumbList", "ImageObject"}
MOST_AUTHORS = 10


def read_html(found: Download) -> Page:
    _, markup = html_to_unicode(f"charset={found.charset}", found.body, auto_detect_fun=_likeliest_charset)
    tree = trafilatura.load_html(markup, max_size=len(found.body))
    if tree is None:
        raise Refused("It has no readable text")
    meta = _Metadata(tree)
    for element in tree.xpath(HIDDEN, namespaces=XPATH_PATTERNS):
        element.drop_tree()
    for element in tree.xpath(CAPTIONS_AND_FOLDS):
        element.tag = "div"
    whole_text = " ".join(visible(" ".join(tree.itertext())).split())
    text = trafilatura.extract(tree, include_comments=False, favor_recall=True, fast=True) or ""
    site = meta.first("citation_journal_title", "og:site_name", "application-name")
    doi = DOI.search(meta.first("citation_doi", "dc.identifier"))
    return Page(
        url=found.url,
        title=_without_site(meta.first("citation_title", "og:title", "headline", "<title>"), site),
        text=visible(text),
        whole_text=whole_text,
        authors=meta.authors(site),
        date=next(filter(None, (_date(meta.first(name)) for name in DATE_NAMES + LOOSER_DATE_NAMES)), None),
        site=site or None,
        doi=doi[0] if doi else None,
        types=meta.types(),
        generator=" ".join(meta.values["generator"]),
    )


def _likeliest_charset(body: bytes) -> str | None:
    return next(iter(trafilatura.utils.detect_encoding(body)), None)


class _Metadata:
    """Meta tags, microdata and JSON-LD, under one set of lower-case names."""

    def __init__(self, tree: Any) -> None:
        self.values: defaultdict[str, list[str]] = defaultdict(list)
        self._add("<title>", tree.xpath("string((//title[not(ancestor::svg)])[1])"))
        for tag in tree.xpath("//meta[@content] | //time[@itemprop]"):
            name = tag.get("name") or tag.get("property") or tag.get("itemprop") or ""
            self._add(name.lower(), tag.get("content") or tag.get("datetime"))
        for node in _linked_data(tree):
            kinds = {str(kind) for kind in _each(node.get("@type"))}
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


def _without_site(title: str, site: str) -> str:
    return re.sub(rf"\s+[-|–—·:]+\s+{re.escape(site)}$", "", title, flags=re.IGNORECASE) if site else title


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
