"""Reading tasks and the ledger. Light enough for `keel status`."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from keel.runtime import ledger, tasks, views
from keel.runtime.context import Context
from keel.runtime.views import Json, counts, listing

__all__ = ["counts", "events", "listing", "show", "summaries"]


def show(context: Context, task: str) -> Json:
    """One task in full, by its id or a unique prefix."""
    return views.detail(context, tasks.get(context, task).id)


def summaries(context: Context, ids: Collection[str]) -> list[Json]:
    """These tasks, in this order."""
    ordered = list(ids)
    batches = (ordered[start : start + views.BATCH] for start in range(0, len(ordered), views.BATCH))
    found = {task["id"]: task for batch in batches for task in listing(context, ids=batch)}
    return [found[task_id] for task_id in ordered]


def events(
    context: Context,
    *,
    task: str | None = None,
    kinds: Collection[str] = (),
    after: int | None = None,
    before: int | None = None,
    since: datetime | None = None,
    limit: int | None = None,
    newest_first: bool = False,
) -> Iterator[dict[str, Any]]:
    return ledger.read(
        context,
        task_id=tasks.get(context, task).id if task else None,
        kinds=kinds,
        after=after,
        before=before,
        since=since,
        limit=limit,
        newest_first=newest_first,
    )
