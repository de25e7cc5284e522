"""Writes a citation as wikitext. Whatever a page or a reviewer supplied stays text."""

import calendar
import datetime as dt
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from keel.citations.wikitext.scan import Scan

DateStyle = Literal["dmy", "mdy", "ymd"]

# Each template's name for the work that a page belongs to.
SITE_PARAMETERS = {
    "Cite web": "website",
    "Cite news": "work",
    "Cite journal": "journal",
    "Cite book": "via",
    "Cite report": "via",
}
MONTHS = "|".join(calendar.month_name[1:])
DECLARED_STYLES: dict[str, DateStyle] = {
    **dict.fromkeys(("Use dmy dates", "Use DMY dates", "Use dmy", "Dmy", "DMY"), "dmy"),
    **dict.fromkeys(("Use mdy dates", "Use MDY dates", "Use mdy", "Mdy", "MDY"), "mdy"),
}
CITED_DATES: dict[DateStyle, re.Pattern[str]] = {
    "dmy": re.compile(rf"date\s*=\s*\d\d? (?:{MONTHS}) \d{{4}}"),
    "mdy": re.compile(rf"date\s*=\s*(?:{MONTHS}) \d\d?, \d{{4}}"),
    "ymd": re.compile(r"date\s*=\s*\d{4}-\d\d-\d\d"),
}
# Brackets and pipes; entities; signatures, emphasis and switches; what would start a link or a list.
MARKUP = re.compile(r"[|{}\[\]<>]|&(?=#?\w+;)|~(?=~)|'(?=')|^'|'$|_(?=_)|:(?=\S)|^[*#;:=-]")
# Persian and the scripts of India need these two.
JOINERS = "\u200c\u200d"


class Citation(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    template: str
    """Empty on a wiki that has no citation templates."""
    url: str
    source_title: str
    authors: str = ""
    """Separated by semicolons."""
    date: str = ""
    """`1931`, `1931-05` or `1931-05-17`."""
    site: str = ""
    doi: str = ""
    pdf: bool = False
    accessed: dt.date


def date_style(scan: Scan) -> DateStyle:
    """What the article asks for; failing that, what most of its citations use."""
    for _, _, name in scan.templates(frozenset(DECLARED_STYLES)):
        return DECLARED_STYLES[name]
    cited = " ".join(footnote.body for footnote in scan.footnotes())
    return Counter({style: len(pattern.findall(cited)) for style, pattern in CITED_DATES.items()}).most_common(1)[0][0]


def format_date(iso: str, style: DateStyle) -> str:
    year, month, day = [*iso.split("-"), "", ""][:3]
    if not month or (day and style == "ymd"):
        return iso
    name = calendar.month_name[int(month)]
    if not day:
        return f"{name} {year}"
    return f"{name} {int(day)}, {year}" if style == "mdy" else f"{int(day)} {name} {year}"


def escape(text: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    visible = "".join(each for each in spaced if each in JOINERS or (each.isprintable() and each != "\ufffd"))
    return MARKUP.sub(lambda match: f"&#{ord(match[0])};", visible.strip())


def escape_url(url: str) -> str:
    return quote(url, safe=":/?#@!$&()*+,;=%")


def render(citations: Iterable[Citation], style: DateStyle) -> str:
    return "".join(_footnote(citation, style) for citation in citations)


def _footnote(citation: Citation, style: DateStyle) -> str:
    url, title, site = escape_url(citation.url), escape(citation.source_title), escape(citation.site)
    authors = list(filter(None, map(escape, citation.authors.split(";"))))
    date, accessed = format_date(citation.date, style), format_date(citation.accessed.isoformat(), style)
    if not citation.template:
        parts = ["; ".join(authors), f'[{url} "{title}"]', site, date, f"Retrieved {accessed}"]
        return f"<ref>{'. '.join(filter(None, parts))}.</ref>"
    fields = {
        **{f"author{number if len(authors) > 1 else ''}": name for number, name in enumerate(authors, 1)},
        "date": date,
        "title": title,
        "url": url,
        "format": "PDF" if citation.pdf else "",
        SITE_PARAMETERS[citation.template]: site,
        "doi": citation.doi if not MARKUP.search(citation.doi) else "",
        "access-date": accessed,
    }
    parameters = "".join(f" |{name}={value}" for name, value in fields.items() if value)
    return f"<ref>{{{{{citation.template.lower()}{parameters}}}}}</ref>"
