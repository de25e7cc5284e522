from concurrent.futures import ThreadPoolExecutor

import pytest

from keel.sandbox.standin import Response
from keel.service.apps import list_apps, preflight
from tests.apps.samples import APPS


def failures(context):
    return {result.app: f"{result.problem} {result.fix}" for result in preflight(context) if result.ok is False}


def test_working_apps_pass_and_nothing_is_written(connect, sandbox):
    results = preflight(connect(**sandbox.slack.socket_env()))
    assert {result.app for result in results if result.ok} == {result.app for result in results if result.configured}
    assert {result.app for result in results if result.ok} >= set(APPS)
    assert not sandbox.requests(writes=True)


def test_the_listing_calls_no_app_and_says_what_to_set(connect, sandbox):
    listed = {result.app: result for result in list_apps(connect(NOTION_PARENT_PAGE_ID=""))}
    assert (listed["slack"].configured, listed["slack"].ok) == (True, None)
    assert (listed["notion"].configured, listed["notion"].fix) == (False, "Set NOTION_PARENT_PAGE_ID.")
    assert not sandbox.requests()


@pytest.mark.parametrize(
    ("app", "changes", "said"),
    [
        ("linear", {"LINEAR_API_KEY": "lin_api_mistaken"}, "rejected the API key"),
        ("linear", {"LINEAR_TEAM_ID": "ENG"}, "one of: CS"),
        ("notion", {"NOTION_API_KEY": "ntn_mistaken"}, "rejected the token"),
        ("notion", {"NOTION_PARENT_PAGE_ID": "Save plays"}, "expected the page's link"),
        ("resend", {"RESEND_API_KEY": "re_mistaken"}, "rejected the API key"),
        ("resend", {"RESEND_FROM": "Dana <dana@unverified.example>"}, "unverified.example is not verified"),
        ("resend", {"RESEND_FROM": "onboarding@resend.dev"}, "RESEND_TO_OVERRIDE"),
        ("resend", {"RESEND_FROM": "Dana"}, "not an email address"),
        ("slack", {"SLACK_BOT_TOKEN": "xoxb-mistaken"}, "rejected SLACK_BOT_TOKEN"),
        ("slack", {"SLACK_APP_TOKEN": "xapp-mistaken"}, "rejected SLACK_APP_TOKEN"),
        ("slack", {"SLACK_BOT_TOKEN": "xapp-sandbox-token"}, "wrong kind of token"),
        ("slack", {"SLACK_CHANNEL_ID": "#saves"}, "SLACK_CHANNEL_ID"),
    ],
)
def test_each_mistaken_setting_is_named(connect, app, changes, said):
    failed = failures(connect(**changes))
    assert failed.keys() == {app}
    assert said in failed[app]
    assert "mistaken" not in failed[app]


@pytest.mark.parametrize(
    ("app", "state", "said"),
    [
        ("slack", {"scopes": {"channels:history"}}, "lacks the chat:write scope"),
        ("slack", {"scopes": {"chat:write"}}, "lacks the channels:history scope"),
        ("slack", {"in_channel": False}, "/invite"),
        ("notion", {"shared": False}, "not shared with the integration"),
        ("resend", {"sending_only": True}, "sending-only"),
        ("linear", {"teams": []}, "can see no team"),
        ("notion", {"handle": lambda request: Response.json({"some": "other service"})}, "unexpected answer"),
    ],
)
def test_each_fault_on_the_apps_side_is_told_apart(context, sandbox, app, state, said):
    vars(sandbox.stand_in(app)).update(state)
    failed = failures(context)
    assert failed.keys() == {app}
    assert said in failed[app]


def test_a_key_that_an_app_echoes_is_not_shown(context, sandbox, settings, monkeypatch):
    key = settings["LINEAR_API_KEY"]
    monkeypatch.setattr(sandbox.linear, "handle", lambda request: sandbox.linear.error(403, f"{key} may not read"))
    assert "[secret] may not read" in failures(context)["linear"]


def test_apps_are_checked_at_the_same_time(context, sandbox):
    holds = [sandbox.inject(app, "hold", on="read") for app in APPS]
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(failures, context)
        all_waiting = all(hold.reached.wait(4) for hold in holds)
        sandbox.faults.clear()
    assert all_waiting
    assert checking.result() == {}


def test_the_command_prints_the_fix_and_exits_1(keel, sandbox, settings):
    assert all(result["ok"] is not False for result in keel.json("preflight", **settings))
    sandbox.slack.in_channel = False
    done = keel("preflight", check=False, **settings)
    assert done.returncode == 1
    assert "/invite" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert settings["SLACK_BOT_TOKEN"] not in done.stdout + done.stderr
