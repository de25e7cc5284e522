"""Open a source and read it."""

import warnings

from keel.apps.web.fetch import download
from keel.apps.web.page import Page
from keel.apps.web.settings import FetchSettings
from keel.runtime.context import Context
from keel.runtime.errors import Refused

# Importing trafilatura warns about its own downloader, which Keel does not use.
warnings.filterwarnings("ignore", message="SOCKS support in urllib3")


def open_page(context: Context, url: str) -> Page:
    """Raises `Refused` if it cannot or may not be read, and `Transient` if it might be later."""
    with context.span("web fetch", app="web"):
        found = download(context, url)
    if found.body.startswith(b"%PDF-") or found.media_type == "application/pdf":
        from keel.apps.web.pdf import read_pdf

        return read_pdf(found, context.config.read(FetchSettings).seconds)
    if found.media_type in ("text/html", "application/xhtml+xml"):
        from keel.apps.web.html import read_html

        return read_html(found)
    raise Refused("It is neither an HTML page nor a PDF")
