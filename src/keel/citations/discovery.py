"""Finds tagged claims, through the wiki's own template links, a category or a list of pages."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

import sqlalchemy as sa
from pydantic import BaseModel

from keel.apps.wiki.reader import Page, Wiki
from keel.citations.claims import Anchor, Article, read_article
from keel.citations.pages import TagTemplates, tag_templates
from keel.citations.settings import DiscoverySettings
from keel.runtime.context import Context
from keel.runtime.errors import NotFound
from keel.runtime.store.tables import tasks
from keel.runtime.workflow import Opportunity, Search

# English Wikipedia has half a million tagged articles.
DEFAULT_PAGE_LIMIT = 100


class Target(BaseModel):
    """What a citation task is about."""

    site: str
    page_id: int
    anchor: Anchor
    source_url: str | None = None
    """The editor's own source, from `keel cite`."""


def discover(context: Context, search: Search) -> Iterator[Opportunity]:
    wiki, templates = context.use(Wiki), tag_templates(context)
    per_page = search.options.get("tags_per_page") or context.config.read(DiscoverySettings).tags_per_page
    limit = DEFAULT_PAGE_LIMIT if search.limit is None else search.limit
    tagged_pages = 0
    for page in _pages(wiki, templates, search):
        if tagged_pages >= limit:
            search.report(f"Stopped after {limit} tagged pages; --limit takes more.")
            return
        article = read_article(page.text, templates.names)
        for reason in article.passed_over:
            search.report(f"{page.title}: passed over a tag: {reason}.")
        if not article.claims and not article.passed_over:
            search.report(f"{page.title}: no tag in the page's own text.")
        if len(article.claims) > per_page:
            search.report(f"{page.title}: took {per_page} of {len(article.claims)} tags; --tags-per-page takes more.")
        tagged_pages += bool(article.claims)
        yield from islice(_opportunities(context, page, article), per_page)


def _pages(wiki: Wiki, templates: TagTemplates, search: Search) -> Iterator[Page]:
    titles, category = search.options.get("pages") or (), search.options.get("category")
    named = [_named_page(wiki, title) for title in titles]
    if category:
        listed: Iterable[int] = _members(wiki, category)
    elif titles:
        listed = ()
    elif templates.titles:
        listed = chain.from_iterable(map(wiki.articles_using, templates.titles))
    else:
        raise NotFound(
            f"{wiki.site.name} has no template called {' or '.join(sorted(templates.names.plain))}",
            fix="Set KEEL_DISCOVERY_TEMPLATES to its own citation-needed template.",
        )
    yield from {page.id: page for page in named}.values()
    seen = {page.id for page in named}
    for page_id in listed:
        if page_id not in seen and (page := wiki.page(page_id)):
            seen.add(page_id)
            yield page


def _named_page(wiki: Wiki, title: str) -> Page:
    if page := wiki.page_titled(title):
        return page
    raise NotFound(f"{wiki.site.name} has no page called {title!r}", fix="Check its spelling and capitals.")


def _members(wiki: Wiki, category: str) -> Iterator[int]:
    members = wiki.articles_in(category)
    if (first := next(members, None)) is None:
        raise NotFound(f"{wiki.site.name} has no articles in the category {category!r}", fix="Check its name.")
    return chain([first], members)


def _opportunities(context: Context, page: Page, article: Article) -> Iterator[Opportunity]:
    """A claim keeps the key of the task that it already has, even if identical sentences have come or gone."""
    site = context.use(Wiki).site.id
    earlier = _earlier_anchors(context, f"{site}:{page.id}:")
    keys = {(article.find(anchor), anchor.offset): key for key, anchor in earlier.items()}
    taken = set(earlier)
    for claim in article.claims:
        anchor = claim.anchor
        numbered = (f"{site}:{page.id}:{anchor.sentence}:{anchor.offset}:{number}" for number in count())
        key = keys.get((claim.sentence, anchor.offset)) or next(key for key in numbered if key not in taken)
        taken.add(key)
        target = Target(site=site, page_id=page.id, anchor=anchor)
        yield Opportunity(page.title, key, claim.text, {"claim": claim.text}, target.model_dump(mode="json"))


def _earlier_anchors(context: Context, key_prefix: str) -> dict[str, Anchor]:
    query = sa.select(tasks.c.key, tasks.c.data).where(tasks.c.key.startswith(key_prefix, autoescape=True))
    with context.db.read() as connection:
        return {row.key: Target.model_validate(row.data).anchor for row in connection.execute(query)}
