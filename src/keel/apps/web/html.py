"""An HTML page's text, as a reader sees it."""

import re
from typing import Any

import trafilatura
from w3lib.encoding import html_to_unicode

from keel.apps.web.fetch import Download
from keel.apps.web.metadata import Metadata
from keel.apps.web.page import Page, visible
from keel.runtime.errors import Refused

HIDDEN = """//body//*[self::script or self::style or self::template or self::noscript or @hidden
    or re:test(@style, 'display *: *none|visibility *: *hidden', 'i')]"""
XPATH_PATTERNS = {"re": "http://exslt.org/regular-expressions"}
# Struck-out words, and footnote marks, which would run into the figure before them.
NOT_STATED = "//del | //s | //strike | //sup[.//a or parent::a]"
# Part of the text, though trafilatura would drop them.
CAPTIONS_AND_FOLDS = "//figure | //figcaption | //details | //summary"
# Part of a sentence. trafilatura drops a `time`, and on a short page gives each of the others a line of its own.
INLINE = """//body//*[self::time or self::sup or self::sub or self::b or self::i or self::em or self::strong
    or self::abbr or ((self::a or self::span) and normalize-space(preceding-sibling::text()[1]))]"""
SOURCE_LINE_BREAK = re.compile(r"[\r\n]\s*")


def read_html(found: Download) -> Page:
    _, markup = html_to_unicode(f"charset={found.charset}", found.body, auto_detect_fun=_likeliest_charset)
    tree = trafilatura.load_html(markup, max_size=len(found.body))
    if tree is None:
        raise Refused("It has no readable text")
    meta = Metadata(tree)
    _as_seen(tree)
    whole_text = " ".join(visible(" ".join(tree.itertext())).split())
    text = trafilatura.extract(tree, include_comments=False, favor_recall=True, fast=True) or ""
    title, site = meta.title_and_site()
    return Page(
        url=found.url,
        title=title,
        text=visible(text),
        whole_text=whole_text,
        authors=meta.authors(site),
        date=meta.published(),
        site=site or None,
        doi=meta.doi(),
        types=meta.types(),
        generator=" ".join(meta.values["generator"]),
    )


def _likeliest_charset(body: bytes) -> str | None:
    return next(iter(trafilatura.utils.detect_encoding(body)), None)


def _as_seen(tree: Any) -> None:
    for element in tree.xpath(f"{HIDDEN} | {NOT_STATED}", namespaces=XPATH_PATTERNS):
        element.drop_tree()
    for element in tree.xpath(CAPTIONS_AND_FOLDS):
        element.tag = "div"
    for raised in tree.iter("sup"):
        if raised.text and raised.text.isdecimal():
            raised.text = f"^{raised.text}"
    for element in tree.xpath(INLINE):
        element.drop_tag()
    # A line break in the markup does not end a sentence.
    for element in tree.iter():
        element.text, element.tail = (_unwrapped(text) for text in (element.text, element.tail))


def _unwrapped(text: str | None) -> str | None:
    return text and SOURCE_LINE_BREAK.sub(" ", text)
