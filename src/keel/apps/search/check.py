from keel.apps.health import Check
from keel.apps.search.settings import SearchSettings
from keel.runtime.context import Context


def _probe(context: Context) -> str:
    from keel.apps.search.client import search

    results = search(context, "encyclopedia")
    return f"{results.engine} answered a test query"


CHECK = Check(
    app="search",
    title="Web search",
    purpose="Finds sources for claims",
    missing=lambda context: context.config.read(SearchSettings).missing,
    probe=_probe,
)
