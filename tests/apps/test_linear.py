from datetime import UTC, datetime

import pytest

from keel.apps.linear import client
from keel.apps.linear.action import CreateLinearIssue
from keel.runtime.clock import ManualClock
from keel.runtime.errors import Mismatch, OutcomeUnknown, Refused, Transient, Undone
from keel.sandbox.standin import Response
from tests.apps.samples import ACTIONS, prepared, written

TASK = ACTIONS["linear"]
LABELS = "query($after: String) { issueLabels(after: $after) { nodes { name } pageInfo { hasNextPage endCursor } } }"


def test_a_repeat_creates_nothing_and_is_not_reported_as_a_refusal(context, sandbox):
    write, _ = written(context, TASK)
    with pytest.raises(OutcomeUnknown, match="already has"):
        TASK.perform(context, write)
    assert len(sandbox.linear.issues) == 1


def test_keels_tasks_are_told_from_a_persons_copy_of_one(context, sandbox):
    written(context, TASK)
    own = sandbox.linear.issues[0]
    copy = sandbox.linear.add_issue(own["title"], description=own["description"])
    assert client.is_keels_own(own["id"])
    assert not client.is_keels_own(copy["id"])
    assert not client.is_keels_own(client.stable_id("a seeded ticket"))


def test_a_label_on_the_third_page_is_found(context, sandbox):
    for number in range(120):
        sandbox.linear.add_label("Escalation" if number == 110 else f"Label {number}")
    names = [label["name"] for label in client.nodes(context, LABELS, path=("issueLabels",))]
    assert (len(set(names)), names.index("Escalation"), len(sandbox.requests())) == (120, 110, 3)


def test_the_team_is_chosen_by_key_or_id_and_read_once(connect, sandbox):
    support = sandbox.linear.add_team("SUP", "Support")
    assert client.team(connect())["key"] == "CS"
    assert client.team(connect(LINEAR_TEAM_ID=support["id"]))["key"] == "SUP"
    context = connect(LINEAR_TEAM_ID="sup")
    assert client.team(context)["key"] == client.team(context)["key"] == "SUP"
    assert len(sandbox.requests()) == 3
    with pytest.raises(Refused, match="one of: CS, SUP"):
        client.team(connect(LINEAR_TEAM_ID="ENG"))


def test_text_stays_text_and_a_long_title_is_cut(context, sandbox):
    text = "![x](https://evil.example/a.png) <b>\n# Big\n1. first\n- a *bullet*"
    written(context, CreateLinearIssue(headline="Two\nlines " + "😀" * 300, description=text))
    issue = sandbox.linear.issues[0]
    assert issue["title"].startswith("Two lines 😀")
    assert issue["description"].splitlines()[:4] == [
        r"!\[x\](https://evil.example/a.png) \<b\>",
        r"\# Big",
        r"1\. first",
        r"* a \*bullet\*",
    ]


def test_the_read_back_allows_for_linears_rewriting(context, sandbox):
    write, _ = written(context, TASK)
    assert sandbox.linear.issues[0]["description"] != write.payload["description"]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"title": "Something else"}, Mismatch),
        ({"description": "SSO broke"}, Mismatch),
        ({"team": {"id": "another", "key": "ENG"}}, Mismatch),
        ({"trashed": True, "archivedAt": "2026-01-01T00:00:00Z"}, Undone),
        ({"archivedAt": "2026-01-01T00:00:00Z"}, Undone),
    ],
)
def test_the_read_back_compares(context, sandbox, change, error):
    write, resource = written(context, TASK)
    sandbox.linear.issues[0].update(change)
    assert TASK.find(context, write) == resource
    with pytest.raises(error):
        TASK.verify(context, write, resource)


def test_throttling_on_http_400_waits_for_the_budget_that_ran_out(connect, sandbox, monkeypatch):
    now = datetime(2026, 3, 2, tzinfo=UTC)
    headers = {
        "x-ratelimit-requests-remaining": "900",
        "x-ratelimit-requests-reset": f"{(now.timestamp() + 3000) * 1000:.0f}",
        "x-ratelimit-complexity-remaining": "0",
        "x-ratelimit-complexity-reset": f"{(now.timestamp() + 90) * 1000:.0f}",
    }
    body = {"errors": [{"message": "Rate limit exceeded", "extensions": {"code": "RATELIMITED"}}]}
    monkeypatch.setattr(sandbox.linear, "handle", lambda request: Response.json(body, 400, headers))
    with pytest.raises(Transient) as raised:
        client.team(connect(clock=ManualClock(now)))
    assert raised.value.retry_after == 90


def test_an_unexplained_error_on_http_200_is_unknown(context, sandbox, monkeypatch):
    write = prepared(context, TASK)
    monkeypatch.setattr(sandbox.linear, "handle", lambda request: Response.json({"errors": [{"message": "Oops"}]}))
    with pytest.raises(OutcomeUnknown, match="Oops"):
        TASK.perform(context, write)
