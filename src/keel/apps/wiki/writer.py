"""The one request with which Keel changes a wiki."""

import hashlib

from keel.apps.wiki.refusals import explain_unsaved
from keel.apps.wiki.session import Session


def save(session: Session, page_id: int, base_revision: int, text: str, summary: str) -> int | None:
    """Returns the new revision, or `None` if the page already had this change.

    The page goes by id, which survives a move. `basetimestamp` is left out on purpose: with it, MediaWiki
    overwrites the same account's own recent edits instead of merging them.
    """
    edit = session.write(
        action="edit",
        pageid=page_id,
        baserevid=base_revision,
        nocreate=1,
        notminor=1,
        summary=summary,
        text=text,
        md5=hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
    )["edit"]
    if edit["result"] != "Success":
        raise explain_unsaved(edit)
    revision: int | None = edit.get("newrevid")
    return revision
