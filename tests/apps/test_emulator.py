"""Slack and Resend against an emulator that other people wrote. `scripts/emulator.sh` serves it."""

from dataclasses import replace
from uuid import uuid4

import httpx
import pytest

from keel.apps.resend import last_event
from keel.apps.slack.actions import UpdateSlackMessage
from keel.runtime.errors import Mismatch, OutcomeUnknown
from tests.apps.samples import ACTIONS, prepared, work, written
from tests.conftest import service_or_skip


@pytest.fixture
def settings(settings):
    slack = httpx.URL(service_or_skip("KEEL_TEST_EMULATOR", "the emulator, from scripts/emulator.sh"))
    return settings | {
        "KEEL_SLACK_BASE_URL": str(slack),
        "SLACK_BOT_TOKEN": "xoxb-emulator-token",
        "SLACK_CHANNEL_ID": "C000000001",
        "KEEL_RESEND_BASE_URL": str(slack.copy_with(port=slack.port + 1)),
    }


@pytest.mark.parametrize("app", ["slack", "resend"])
def test_it_is_sent_found_and_read_back(context, app):
    action = ACTIONS[app]
    write = prepared(context, action, str(uuid4()))
    assert action.find(context, write) is None
    resource = action.perform(context, write)
    written(context, action, name=str(uuid4()))
    assert action.find(context, write) == resource
    assert action.verify(context, write, resource)


def test_the_write_path_verifies_both(context, sandbox):
    task = work(context, "slack resend")
    assert [action["status"] for action in task["actions"]] == ["verified", "verified"]
    assert not sandbox.requests()


def test_a_repeated_email_is_sent_once_and_a_changed_one_not_at_all(context):
    email = ACTIONS["resend"]
    write, resource = written(context, email, name=str(uuid4()))
    assert email.perform(context, write) == resource
    assert last_event(context, resource.id) == "delivered"
    changed = replace(write, payload=write.payload | {"text": "Changed"})
    with pytest.raises(OutcomeUnknown):
        email.perform(context, changed)
    with pytest.raises(Mismatch):
        email.verify(context, changed, resource)


def test_a_message_is_updated(context):
    _, posted = written(context, ACTIONS["slack"], name=str(uuid4()))
    update = UpdateSlackMessage(**posted.details, ts=posted.id, headline="Decided", text="Done.", outcome="Approved")
    write, resource = written(context, update, name=str(uuid4()))
    assert update.find(context, write) == resource == posted
