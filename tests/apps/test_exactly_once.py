"""The real write path and the real clients: never twice, and either verified or flagged."""

import signal
import subprocess
import sys
from threading import Thread

import pytest

from tests.apps.samples import APPS, saved, work
from tests.conftest import ROOT

each_app = pytest.mark.parametrize("app", APPS)


@each_app
@pytest.mark.parametrize("when", ["after", "before"])
def test_kill_9_between_the_write_and_its_record(connect, sandbox, settings, tmp_path, app, when):
    """Held `before`, the dead process's request is saved only after the next one has looked and found nothing."""
    held = sandbox.inject(app, "hold", when=when)
    (tmp_path / "empty.env").touch()
    environment = settings | {"KEEL_ENV_FILE": str(tmp_path / "empty.env"), "KEEL_REQUEST_TIMEOUT_SECONDS": "60"}
    with subprocess.Popen([sys.executable, "-m", "tests.apps.samples", app], env=environment, cwd=ROOT) as process:
        reached = held.reached.wait(120)
        process.kill()
    assert reached
    assert process.returncode == -signal.SIGKILL
    assert len(saved(sandbox, app)) == (when == "after")
    look_up = {"linear": {"contains": "ReadTask"}, "slack": {"path": "history"}}.get(app, {})
    looked = sandbox.inject(app, "latency", on="read", when="after", **look_up)
    Thread(target=lambda: looked.reached.wait(60) and held.release(), daemon=True).start()

    task = work(connect(KEEL_WRITE_SETTLE_SECONDS="2"), app)

    assert (task["state"], task["actions"][0]["status"]) == ("verified", "verified")
    assert len(saved(sandbox, app)) == 1


@each_app
@pytest.mark.parametrize("when", ["after", "before"])
@pytest.mark.parametrize("kind", ["drop", "status"])
def test_a_lost_reply_ends_with_one_verified_resource(context, sandbox, app, kind, when):
    fault = sandbox.inject(app, kind, when=when)
    assert work(context, app)["state"] == "verified"
    assert fault.hits == len(saved(sandbox, app)) == 1
    assert len(sandbox.requests(app, writes=True)) == (1 if when == "after" else 2)


@pytest.mark.parametrize("app", ["notion", "slack"])
def test_a_lost_reply_that_cannot_be_looked_up_goes_to_a_person(context, sandbox, app):
    sandbox.inject(app, "drop", when="after")
    sandbox.inject(app, "status", on="read", path="children" if app == "notion" else "history", times=None)
    assert work(context, app)["state"] == "needs_attention"
    assert len(sandbox.requests(app, writes=True)) == 1


@each_app
def test_a_write_that_is_not_kept_is_never_called_verified(context, sandbox, app):
    sandbox.inject(app, "forget")
    task = work(context, app)
    assert task["state"] == "failed"
    assert "read-back differs" in task["reason"]


def test_a_sending_only_key_sends_once_and_is_not_called_verified(context, sandbox):
    sandbox.resend.sending_only = True
    sandbox.inject("resend", "drop", when="after")
    task = work(context, "resend")
    assert task["state"] in ("failed", "needs_attention")
    assert "sending-only" in task["reason"]
    assert len(sandbox.resend.emails) == 1


def test_the_task_and_the_alert_link_to_the_page(context, sandbox):
    assert work(context, "notion linear slack resend files")["state"] == "verified"
    url = sandbox.notion.pages[0]["url"]
    assert f"]({url})" in sandbox.linear.issues[0]["description"]
    assert f"<{url}|" in sandbox.slack.messages[0]["blocks"][-1]["elements"][-1]["text"]
