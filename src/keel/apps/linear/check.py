"""Whether the Linear key works, and where tasks will go."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keel.apps.health import Check
from keel.apps.linear import client
from keel.apps.linear.settings import LinearSettings

if TYPE_CHECKING:
    from keel.runtime.context import Context

ONE_ISSUE = "query OneIssue { issues(first: 1) { nodes { id } } }"


def probe(context: Context) -> str:
    team = client.read_team(context)
    client.query(context, ONE_ISSUE)
    return f"Reads issues; tasks go to {team['name']} ({team['key']})."


CHECK = Check(
    app="linear",
    title="Linear",
    purpose="Tickets, escalations and the owner's task",
    missing=lambda context: context.config.read(LinearSettings).missing,
    probe=probe,
)
