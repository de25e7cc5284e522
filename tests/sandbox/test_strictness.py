"""The stand-ins refuse what the apps refuse. Otherwise the clients' tests would prove little."""

from uuid import NAMESPACE_URL, uuid4, uuid5

import httpx
import pytest
from slack_sdk import WebClient
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

from keel.runtime.clock import ManualClock
from keel.sandbox import Sandbox, linear, notion, resend, slack

EMAIL = {"from": "a@keel.example", "to": "b@customer.example", "subject": "Hi", "text": "Hello"}
CREATE = "mutation($input: IssueCreateInput!) { issueCreate(input: $input) { issue { id } } }"
KEYS = {
    "linear": linear.API_KEY,
    "notion": f"Bearer {notion.API_KEY}",
    "resend": f"Bearer {resend.API_KEY}",
    "slack": f"Bearer {slack.BOT_TOKEN}",
}


@pytest.fixture
def sandbox():
    with Sandbox(clock=ManualClock()) as sandbox:
        yield sandbox


@pytest.fixture
def post(sandbox):
    with httpx.Client(base_url=sandbox.url, trust_env=False, verify=False) as client:
        yield lambda path, body, headers=(): client.post(
            path,
            json=body,
            headers={"Authorization": KEYS[path.split("/")[1]], "Notion-Version": "2025-09-03", **dict(headers)},
        ).json()


@pytest.fixture
def graphql(post):
    return lambda query, **variables: post("/linear/graphql", {"query": query, "variables": variables})


def test_linear_takes_each_v4_id_once_and_no_other_version(sandbox, graphql):
    fields = {"teamId": sandbox.linear.team["id"], "title": "Task", "id": str(uuid4())}
    assert graphql(CREATE, input=fields)["data"]["issueCreate"]["issue"]["id"] == fields["id"]
    assert graphql(CREATE, input=fields)["errors"][0]["message"] == "conflict on insert of Issue"
    assert "errors" in graphql(CREATE, input=fields | {"id": str(uuid5(NAMESPACE_URL, "x"))})
    assert "errors" in graphql(CREATE, input=fields | {"id": str(uuid4()), "title": "x" * 256})
    assert len(sandbox.linear.issues) == 1


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ('{ issue(id: "none") { id } }', "Entity not found: Issue"),
        ("{ teams { nodes { colour } } }", 'Cannot query field "colour"'),
        ("{ issues(first: 251) { nodes { id } } }", "first must be"),
        ("{ issues(first: 250) { nodes { labels { nodes { name } } } } }", "too complex"),
        ("{ issues {", "Syntax Error"),
    ],
)
def test_linear_refuses_a_bad_query(graphql, query, said):
    assert said in graphql(query)["errors"][0]["message"]


def test_linear_filters_and_hides_what_is_archived(sandbox, graphql):
    sandbox.linear.add_issue("open", labels=["Escalation"])
    sandbox.linear.add_issue("done", labels=["Escalation"], state="completed")
    sandbox.linear.add_issue("plain")
    sandbox.linear.add_issue("old", labels=["Escalation"])["archivedAt"] = "2026-01-01T00:00:00Z"
    query = """query($all: Boolean = false) {
      issues(includeArchived: $all, filter: {
        labels: { some: { name: { eqIgnoreCase: "escalation" } } }, state: { type: { nin: ["completed"] } }
      }) { nodes { ...Name } }
    } fragment Name on Issue { name: title }"""
    assert graphql(query)["data"]["issues"]["nodes"] == [{"name": "open"}]
    assert graphql(query, all=True)["data"]["issues"]["nodes"] == [{"name": "open"}, {"name": "old"}]


@pytest.mark.parametrize(("text", "blocks"), [("a" * 1999 + "😀", 1), ("a", 101), ("語" * 2000, 90)], ids=range(3))
def test_notion_enforces_its_sizes(sandbox, post, text, blocks):
    block = {"type": "paragraph", "paragraph": {"rich_text": [{"text": {"content": text}}]}}
    reply = post("/notion/v1/pages", {"parent": {"page_id": notion.PARENT_ID}, "children": [block] * blocks})
    assert (reply["status"], reply["code"], sandbox.notion.pages) == (400, "validation_error", [])


def test_resend_remembers_a_key_for_24_hours(sandbox, post):
    key = {"Idempotency-Key": "k"}
    first = post("/resend/emails", EMAIL, key)
    sandbox.clock.advance(hours=23.9)
    assert post("/resend/emails", EMAIL, key) == first
    assert post("/resend/emails", EMAIL | {"text": "Bye"}, key)["name"] == "invalid_idempotent_request"
    sandbox.clock.advance(hours=0.2)
    assert post("/resend/emails", EMAIL, key) != first


@pytest.mark.parametrize(
    "change",
    [
        {"tags": [{"name": "to", "value": "b@customer.example"}]},
        {"tags": [{"name": "company", "value": "Zoë"}]},
        {"subject": "Two\nlines"},
        {"to": ["b@customer.example"] * 51},
        {"to": "nobody"},
        {"subject": ""},
    ],
)
def test_resend_refuses_a_bad_email(sandbox, post, change):
    assert (post("/resend/emails", EMAIL | change)["statusCode"], sandbox.resend.emails) == (422, [])


@pytest.mark.parametrize(("kind", "length", "count"), [("section", 3001, 1), ("header", 151, 1), ("section", 1, 51)])
def test_slack_refuses_oversized_blocks(post, kind, length, count):
    blocks = [{"type": kind, "text": {"type": "plain_text", "text": "x" * length}}] * count
    reply = post("/slack/api/chat.postMessage", {"channel": slack.CHANNEL, "blocks": blocks})
    assert reply == {"ok": False, "error": "invalid_blocks"}


def test_slack_posts_twice_when_asked_twice_and_shows_metadata_only_on_request(post):
    for event_type in ("keel_action", "keel.action"):
        metadata = {"event_type": event_type, "event_payload": {}}
        post("/slack/api/chat.postMessage", {"channel": slack.CHANNEL, "text": "Hi", "metadata": metadata})
    for asked, shown in ((False, [False, False]), (True, [False, True])):
        history = post("/slack/api/conversations.history", {"channel": slack.CHANNEL, "include_all_metadata": asked})
        assert ["metadata" in message for message in history["messages"]] == shown


def test_a_click_reaches_slacks_own_socket_mode_client(sandbox):
    button = {"type": "button", "action_id": "go", "value": "7"}
    message = sandbox.slack.add_message("Decide", blocks=[{"type": "actions", "elements": [button]}])
    assert not sandbox.slack.click(message, "go", "U1", timeout=0.01)
    heard = []

    def listen(client, request):
        heard.append((request.type, request.payload["user"]["id"], request.payload["actions"][0]["value"]))
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    client = SocketModeClient(slack.APP_TOKEN, web_client=WebClient(base_url=f"{sandbox.slack.url}/api/"))
    client.socket_mode_request_listeners.append(listen)
    client.connect()
    try:
        assert sandbox.slack.click(message, "go", "U1")
    finally:
        client.close()
    assert heard == [("interactive", "U1", "7")]
