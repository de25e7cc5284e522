import json
from datetime import UTC, datetime

import pytest

from keel.churn.settings import PolicySettings
from keel.runtime.errors import KeelError
from keel.service import review

EMAIL = ["send_customer_email"]
ALERT = ["post_slack_alert"]


def fired(task):
    return {verdict["rule"]: verdict["effect"] for verdict in task["verdicts"]}


def email_status(task):
    return task["actions"][-1]["status"]


@pytest.mark.parametrize("tag", ["do-not-contact", "Do Not Contact", "LEGAL_HOLD"])
def test_a_restriction_blocks_the_email_and_lets_the_team_know(team, sandbox, tag):
    team.change("evergreen", tags=tag)
    task = team.rescue("evergreen")
    assert fired(task) == {"DO_NOT_CONTACT": "block", "INTERNAL_AWARENESS": "allow"}
    assert [action["status"] for action in task["actions"]] == ["verified", "verified", "verified", "blocked"]
    assert not sandbox.resend.emails


def test_an_open_escalation_blocks_outreach_only(team):
    task = team.rescue("cobalt")
    assert (task["state"], email_status(task)) == ("verified", "blocked")
    assert task["verdicts"][0]["evidence"] == ["ticket:SUP-104"]


@pytest.mark.parametrize(("last_contacted", "state"), [("2027-03-04", "blocked"), ("2027-03-03", "gate_pending")])
def test_the_cooldown_counts_the_last_touch(team, last_contacted, state):
    team.change("evergreen", last_contacted=last_contacted)
    assert team.rescue("evergreen", actions=EMAIL)["state"] == state


def test_the_cooldown_counts_keels_own_email(team):
    team.approve(team.rescue("evergreen", actions=EMAIL))
    team.clock.advance(days=6)
    assert fired(team.rescue("evergreen", actions=EMAIL)) == {"CONTACT_FREQUENCY": "block"}
    team.clock.advance(days=1, minutes=1)
    assert team.rescue("evergreen", actions=EMAIL)["state"] == "gate_pending"


def test_the_cooldown_counts_an_email_that_may_have_gone(team, sandbox):
    task = team.rescue("evergreen", actions=EMAIL)
    sandbox.inject("resend", "drop", on="any", when="after", times=None)
    team.approve(task)
    for _ in range(8):
        team.clock.advance(hours=1)
        task = team.run(task)
    assert task["state"] == "needs_attention"
    review.resolve(team.context, task["id"], "dana", review.Resolution.GIVE_UP)
    assert fired(team.rescue("evergreen", actions=EMAIL)) == {"CONTACT_FREQUENCY": "block"}


@pytest.mark.parametrize(
    ("columns", "rates", "reason"),
    [
        ({"mrr": "5000"}, "", None),
        ({"mrr": "5000.01"}, "", "above $5,000"),
        ({"mrr": ""}, "", "unknown"),
        ({"mrr": "100", "currency": "EUR"}, "", "no rate"),
        ({"mrr": "600000", "currency": "JPY"}, "JPY=0.0065", None),
        ({"mrr": "4900", "currency": "EUR"}, "EUR=1.1", "($5,390) is above"),
    ],
)
def test_large_or_unknown_revenue_needs_a_person(team_with, columns, rates, reason):
    team = team_with(KEEL_EXCHANGE_RATES=rates)
    team.change("evergreen", **columns)
    task = team.rescue("evergreen")
    assert task["state"] == ("gate_pending" if reason else "verified")
    assert (reason or "") in task["reason"]


def test_unreadable_billing_is_not_taken_for_a_small_account(team_with, sandbox):
    team = team_with(sandbox.env("stripe"))
    team.change("evergreen", stripe_customer_id="cus_evergreen")
    sandbox.revoke("stripe")
    task = team.rescue("evergreen")
    assert (task["state"], fired(task)) == ("gate_pending", {"ENTERPRISE_APPROVAL": "require_approval"})


@pytest.mark.parametrize(
    ("zone", "morning"),
    [("Asia/Tokyo", datetime(2027, 3, 10, 23, tzinfo=UTC)), ("America/Denver", datetime(2027, 3, 10, 15, tzinfo=UTC))],
)
def test_quiet_hours_hold_the_email_until_their_morning(team, sandbox, zone, morning):
    team.change("evergreen", timezone=zone)
    task = team.approve(team.rescue("evergreen"))
    assert (email_status(task), task["actions"][-1]["due_at"]) == ("deferred", morning.isoformat())
    assert not sandbox.resend.emails
    team.clock.sleep((morning - team.clock.now()).total_seconds())
    assert team.run(task)["state"] == "verified"
    assert len(sandbox.resend.emails) == 1


def test_quiet_hours_can_be_off_but_not_nonsense():
    assert PolicySettings.parse({"KEEL_QUIET_HOURS": "Off"}).quiet_hours is None
    with pytest.raises(KeelError, match="KEEL_QUIET_HOURS"):
        PolicySettings.parse({"KEEL_QUIET_HOURS": "25:00-08:00"})


def test_an_escalation_opened_in_linear_while_the_plan_waited_stops_the_email(team, sandbox):
    task = team.rescue("acme")
    sandbox.linear.add_issue("Threatening to leave", labels=["Escalation", "acme"])
    done = team.approve(task)
    assert (email_status(done), fired(done)["OPEN_ESCALATION"]) == ("blocked", "block")
    assert not sandbox.resend.emails


def test_the_email_waits_while_linear_cannot_be_read(team, sandbox):
    task = team.rescue("evergreen", actions=ALERT + EMAIL)
    sandbox.inject("linear", "status", on="read", times=None)
    held = team.approve(task)
    assert [action["status"] for action in held["actions"]] == ["verified", "deferred"]
    sandbox.faults.clear()
    assert email_status(team.run(task)) == "verified"


def test_an_email_does_not_go_to_a_former_contact(team, sandbox):
    task = team.rescue("evergreen")
    team.change("evergreen", contact_email="new@evergreen.example")
    assert fired(team.approve(task))["RECIPIENT_CHANGED"] == "block"
    assert not sandbox.resend.emails


def test_an_email_does_not_go_to_a_customer_who_left_while_the_plan_waited(team, sandbox):
    task = team.rescue("evergreen")
    team.change("evergreen", churned_at="2027-03-10")
    assert fired(team.approve(task))["CUSTOMER_LEFT"] == "block"
    assert not sandbox.resend.emails


def test_a_leaving_date_that_is_still_ahead_is_a_scheduled_cancellation(team, sandbox):
    team.change("granite", churned_at="2027-03-28")
    team.approve(team.rescue("granite"))
    assert [email["subject"] for email in sandbox.resend.emails] == ["Before your subscription ends on 28 March"]


@pytest.mark.parametrize(
    ("account", "file", "before", "after", "reason"),
    [
        ("driftwood", "invoices.csv", ",failed", ",paid", "INV-2004 is no longer unpaid"),
        ("acme", "tickets.csv", ",open", ",closed", "SUP-101 is no longer open"),
    ],
)
def test_an_email_about_what_has_been_settled_goes_back_to_a_person(
    team, sandbox, account, file, before, after, reason
):
    task, path = team.rescue(account), team.folder / file
    review.approve(team.context, task["id"], "dana")
    path.write_text(path.read_text().replace(before, after))
    team.change(account)

    asked_again = team.run(task)

    assert (asked_again["state"], len(sandbox.resend.emails)) == ("gate_pending", 0)
    assert reason in asked_again["reason"]
    assert email_status(team.approve(task)) == "verified"


def test_one_notice_shows_the_email_and_no_more_follow(team, sandbox):
    task = team.rescue("evergreen", actions=EMAIL)
    team.rescue("evergreen")
    team.approve(task, edits={0: {"subject": "A new subject"}})
    [notice] = sandbox.slack.messages
    assert "Hello Evergreen Schools team" in json.dumps(notice["blocks"])
    assert "keel_approve" not in json.dumps(notice["blocks"])


def test_a_blocked_action_sends_a_notice_with_the_reason(team, sandbox):
    team.rescue("borealis", actions=EMAIL)
    [notice] = sandbox.slack.messages
    assert "do-not-contact" in json.dumps(notice["blocks"])


@pytest.mark.parametrize(
    ("decide", "outcome"),
    [
        (lambda context, task: review.approve(context, task, "dana"), "Customer email: verified"),
        (lambda context, task: review.reject(context, task, "dana", "Wrong tone"), "Rejected by dana: Wrong tone"),
        (lambda context, task: review.edit(context, task, "dana", {0: {"subject": "Hi"}}), "plan has changed"),
    ],
)
def test_buttons_are_bound_to_the_plan_and_give_way_to_the_outcome(team_with, sandbox, decide, outcome):
    team = team_with(sandbox.env("slack", "resend") | sandbox.slack.socket_env())
    task = team.rescue("evergreen", actions=EMAIL)
    assert task["plan_hash"] in json.dumps(sandbox.slack.messages[0]["blocks"])

    decide(team.context, task["id"])
    notices = team.run(task)["notices"]

    [message] = sandbox.slack.messages
    assert outcome in json.dumps(message["blocks"])
    assert "keel_approve" not in json.dumps(message["blocks"])
    assert [notice["status"] for notice in notices] == ["verified", "verified"]


@pytest.mark.parametrize("notice_was_refused", [False, True])
def test_a_block_found_after_approval_is_told_in_the_one_notice(team, sandbox, notice_was_refused):
    if notice_was_refused:
        sandbox.inject("slack", "status", status=401)
    task = team.rescue("evergreen", actions=EMAIL)
    team.change("evergreen", tags="Legal Hold")

    assert team.approve(task)["state"] == "blocked"

    [notice] = sandbox.slack.messages
    assert "is tagged Legal Hold" in json.dumps(notice["blocks"])
    assert "Approval needed" not in json.dumps(notice["blocks"])
