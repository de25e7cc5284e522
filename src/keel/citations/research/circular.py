"""Recognising a copy of the article by its text, since mirrors live on domains that no list knows."""

import re

from keel.apps.web.page import Page
from keel.citations.research.findings import Question
from keel.citations.research.text import words

CREDIT = re.compile(
    r"from wikipedia, the free encyclopedia|\[citation needed\]|\bsource: wikipedia\b"
    r"|(?:material|content|text|adapted|copied|taken|sourced) from (?:the )?(?:english )?wikipedia"
    r"|based on (?:the|this|a) wikipedia article",
    re.IGNORECASE,
)
FOOTNOTE = re.compile(r"\[(?:\d+|[a-z]|edit)\]")
QUOTATION = re.compile(r'["“][^"“”]{20,}["”]')
# Words in a row that count as copied.
RUN = 6
# Copied words, not counting the claim's own, that make a mirror: among its nearest neighbours, or anywhere around it.
NEIGHBOURS = 12
COPIED_NEARBY = 10
COPIED_ANYWHERE = 40
FEWEST_COPIED = 4


def why_circular(question: Question, page: Page) -> str | None:
    if CREDIT.search(page.whole_text):
        return "It takes its text from Wikipedia"
    if copies_article(question.claim, question.surroundings, page.text):
        return "It copies the article's text around the claim"
    return None


def copies_article(claim: str, surroundings: str, text: str) -> bool:
    """Repeating the claim proves nothing, as a short fact has few wordings. Repeating its neighbours does."""
    article, stated = _plain(surroundings), _plain(claim)
    in_claim = _shared(article, stated, min(RUN // 2, len(stated)))
    start = next(
        (at for at in range(len(article)) if article[at : at + len(stated)] == stated), min(in_claim, default=0)
    )
    # The article and an honest source may quote the same speaker.
    quoted = _shared(article, _plain(" ".join(QUOTATION.findall(surroundings))), RUN // 2)
    own = [at for at in range(len(article)) if at not in quoted and not (at in in_claim and at >= start)]
    copied = _shared(article, _plain(text), RUN).intersection(own)
    nearby = [at for at in own if at < start][-NEIGHBOURS:] + [at for at in own if at >= start][:NEIGHBOURS]
    enough = max(FEWEST_COPIED, min(COPIED_NEARBY, len(nearby)))
    return len(copied) >= COPIED_ANYWHERE or len(copied.intersection(nearby)) >= enough


def _plain(text: str) -> list[str]:
    return words(FOOTNOTE.sub("", text).lower())


def _shared(article: list[str], other: list[str], length: int) -> set[int]:
    """Positions in the article that lie in a run of `length` words which the other text has too."""
    runs = set(zip(*(other[offset:] for offset in range(length)), strict=False))
    starts = (at for at in range(len(article)) if tuple(article[at : at + length]) in runs)
    return {at + offset for at in starts for offset in range(length)}
