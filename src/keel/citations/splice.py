"""Puts footnotes where a tag was, and has the wiki confirm that nothing else would change."""

import re
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict

from keel.apps.wiki.reader import Page, Wiki
from keel.citations.claims import Article, Claim, read_article
from keel.runtime.errors import Refused

# Two exclamation marks part a table's headings.
PUNCTUATION = re.compile(r"(?:[.,;:?]|!(?!!))++(?!\w)")
SPACE_AFTER_WORDS = re.compile(r"(?<=[^\s|=!*#:;])[ \t]+\Z|(?<=\w[!:;])[ \t]+\Z")
EXCERPT = 160


class Splice(BaseModel):
    """Replaces `text[start:end]` with what is `kept` of it, then the footnotes."""

    model_config = ConfigDict(frozen=True)

    start: int
    end: int
    kept: str

    def apply(self, text: str, footnotes: str) -> str:
        return text[: self.start] + self.kept + footnotes + text[self.end :]

    def excerpt(self, text: str) -> tuple[str, "Splice"]:
        """The nearby part of the line, and this splice as it applies there."""
        before = text[max(self.start - EXCERPT, 0) : self.start].rpartition("\n")[2]
        after = text[self.end : self.end + EXCERPT // 2].partition("\n")[0]
        if len(before) == EXCERPT:
            before = "…" + before.split(" ", 1)[-1]
        if len(after) == EXCERPT // 2:
            after = after.rsplit(" ", 1)[0] + "…"
        old = text[self.start : self.end]
        return before + old + after, Splice(start=len(before), end=len(before) + len(old), kept=self.kept)


def splice_for(article: Article, claim: Claim) -> Splice:
    """A footnote follows punctuation, with no space before it."""
    text, tag = article.scan.text, claim.tag
    start, end, kept = tag.start, tag.end, text[slice(*tag.wrapped)] if tag.wrapped else ""
    space = SPACE_AFTER_WORDS.search(text, max(start - EXCERPT, 0), start)
    if space and not kept and not text[end : end + 1].isalnum():
        start = space.start()
    lead = kept or text[:start]
    if (following := PUNCTUATION.match(text, end)) and not lead.endswith((*".,;:!?", "</ref>", "/>")):
        end, kept = following.end(), kept + following[0]
    return Splice(start=start, end=end, kept=kept)


def checked_splice(wiki: Wiki, page: Page, article: Article, claim: Claim, footnotes: str, urls: list[str]) -> Splice:
    splice = splice_for(article, claim)
    edited = splice.apply(page.text, footnotes)
    _require_same_words(article, read_article(edited, article.names), claim)
    if wiki.as_saved(page.title, edited) != edited:
        raise _refusal("saving would change other text on the page, such as a signature or a subst: template")

    # Only the section, since a long article takes seconds. The footnotes are repeated after it, in case the
    # template around them shows nothing.
    start, end = article.scan.section_around(claim.tag.start)
    before = wiki.render(page.title, page.text[start:end])
    after = wiki.render(page.title, f"{edited[start : end + len(edited) - len(page.text)]}\n\n{footnotes}")
    if len(after.errors) > len(before.errors):
        added = next((error for error in after.errors if error not in before.errors), after.errors[-1])
        raise _refusal(f"it would add an error to the page ({added.strip()})")
    if not {urlsplit(url).hostname for url in urls} <= {urlsplit(link).hostname for link in after.links}:
        raise _refusal("the wiki would not show the citation's link")
    return splice


def _require_same_words(article: Article, edited: Article, claim: Claim) -> None:
    if [each.digest for each in article.sentences] != [each.digest for each in edited.sentences]:
        raise _refusal("it would change the article's words")
    spot = edited.sentences[claim.sentence.position].spot(claim.anchor.offset)
    if len(spot.footnotes) <= claim.anchor.footnotes:
        raise _refusal("markup around the tag would swallow the footnote")


def _refusal(reason: str) -> Refused:
    return Refused(f"Keel refuses this edit: {reason}", fix="Mend the page and retry the task, or cite it by hand.")
