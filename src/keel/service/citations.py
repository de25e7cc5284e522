"""What an editor can do with a citation task, beyond deciding on it."""

from urllib.parse import urlsplit

from keel.runtime import gate, repair, tasks, views
from keel.runtime.context import Context
from keel.runtime.errors import BadInput
from keel.runtime.views import Json

LONGEST_URL = 2000


def cite(context: Context, task: str, url: str, person: str) -> Json:
    """Send a task back to research with the editor's own source, which faces the same checks as any other."""
    found, url = tasks.get(context, task), url.strip()
    if found.workflow != "citations":
        raise BadInput(f"Task {found.id} belongs to the {found.workflow} workflow, which takes no sources")
    if not _is_web_address(url):
        raise BadInput(f"{url[:80]!r} is not a web address", fix="Give the whole of it, from https:// on.")
    repair.start_over(context, found, gate.named(person), f"Checking {url}", found.data | {"source_url": url})
    return views.detail(context, found.id)


def _is_web_address(url: str) -> bool:
    try:
        address = urlsplit(url)
    except ValueError:
        return False
    return address.scheme in ("http", "https") and bool(address.hostname) and len(url) <= LONGEST_URL
