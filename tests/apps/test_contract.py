"""What every app's action promises the write path."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from keel.runtime.config import Config
from keel.runtime.context import Context
from keel.runtime.errors import Mismatch, OutcomeUnknown, Refused, Transient
from keel.sandbox import Sandbox
from tests.apps.samples import ACTIONS, APPS, prepared, saved, written

pytestmark = pytest.mark.parametrize("app", APPS)
KEYS = {"linear": "LINEAR_API_KEY", "notion": "NOTION_API_KEY", "resend": "RESEND_API_KEY", "slack": "SLACK_BOT_TOKEN"}


def test_it_is_found_once_written_and_not_before(context, sandbox, app):
    action = ACTIONS[app]
    write = prepared(context, action)
    assert action.find(context, write) is None
    resource = action.perform(context, write)
    assert action.find(context, write) == resource
    assert action.verify(context, write, resource)
    assert len(saved(sandbox, app)) == len(sandbox.requests(app, writes=True)) == 1


def test_the_same_content_under_another_key_is_not_mistaken_for_it(context, app):
    written(context, ACTIONS[app])
    assert ACTIONS[app].find(context, prepared(context, ACTIONS[app], "second")) is None


@pytest.mark.parametrize("kind", ["drop", "status", "malformed", "hold"])
def test_a_lost_reply_is_unknown_and_is_never_retried(context, connect, sandbox, app, kind):
    impatient, action = connect(KEEL_REQUEST_TIMEOUT_SECONDS="1"), ACTIONS[app]
    write = prepared(context, action)
    fault = sandbox.inject(app, kind, when="after")
    with pytest.raises(OutcomeUnknown):
        action.perform(impatient if kind == "hold" else context, write)
    assert fault.reached.wait(10)
    assert len(sandbox.requests(app, writes=True)) == 1
    assert action.verify(context, write, action.find(context, write))


def test_throttling_is_transient_and_says_how_long(context, sandbox, app):
    write = prepared(context, ACTIONS[app])
    sandbox.inject(app, "status", status=429, retry_after=7)
    with pytest.raises(Transient) as raised:
        ACTIONS[app].perform(context, write)
    assert raised.value.retry_after == 7
    assert len(sandbox.requests(app, writes=True)) == 1


def test_a_connection_never_made_is_transient(context, connect, app):
    write = prepared(context, ACTIONS[app])
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(Transient, match="Could not connect"):
            ACTIONS[app].perform(connect(**{f"KEEL_{app.upper()}_BASE_URL": url}), write)


@pytest.mark.parametrize("key", ["wrong-key-123456", "curly-“quoted”-key", "two-line\nkey-123456"])
def test_a_bad_key_is_refused_without_being_shown(context, connect, sandbox, app, key):
    write = prepared(context, ACTIONS[app])
    with pytest.raises(Refused) as raised:
        ACTIONS[app].perform(connect(**{KEYS[app]: key}), write)
    assert raised.value.fix
    assert key[:8] not in str(raised.value)
    assert not saved(sandbox, app)


@pytest.mark.parametrize("kind", ["drop", "status", "malformed"])
def test_a_failed_look_up_never_passes_for_absence(context, sandbox, app, kind):
    write, _ = written(context, ACTIONS[app])
    sandbox.inject(app, kind, on="read")
    with pytest.raises(OutcomeUnknown):
        ACTIONS[app].find(context, write)


def test_a_write_accepted_but_not_kept_fails_its_read_back(context, sandbox, app):
    sandbox.inject(app, "forget")
    with pytest.raises(Mismatch, match="that it accepted"):
        written(context, ACTIONS[app])


def test_without_its_key_it_is_unavailable_and_still_previews(connect, sandbox, app):
    context = connect(**{KEYS[app]: ""})
    assert KEYS[app] in ACTIONS[app].unavailable(context)
    assert any("Zoë & Söhne" in note.text for note in ACTIONS[app].preview(context))
    assert ACTIONS[app].unavailable(connect()) is None
    assert not sandbox.requests()


def test_it_paces_itself_by_default(connect, app):
    assert ACTIONS[app].interval(connect()) == 0
    assert ACTIONS[app].interval(connect(**{f"KEEL_{app.upper()}_WRITE_INTERVAL": ""})) > 0


def test_contexts_on_many_threads_each_reach_their_own_app(context, sandbox, app, tmp_path):
    with Sandbox() as other, Context(Config(other.env(app) | {"KEEL_HOME": str(tmp_path)})) as elsewhere:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: written(context if n % 3 else elsewhere, ACTIONS[app], name=str(n)), range(18)))
        assert (len(saved(sandbox, app)), len(saved(other, app))) == (12, 6)


def test_calls_share_one_connection(context, app, monkeypatch):
    opened, create_connection = [], socket.create_connection

    def counting(address, *arguments, **options):
        opened.append(address)
        return create_connection(address, *arguments, **options)

    monkeypatch.setattr(socket, "create_connection", counting)
    for name in "abcd":
        written(context, ACTIONS[app], name=name)
    # Eight calls or more. On a busy machine, a connection may be idle for long enough to expire.
    assert 1 <= len(opened) <= 3


def test_a_proxy_is_not_asked_for_this_machines_own_services(context, sandbox, app, monkeypatch):
    with Sandbox() as not_a_proxy:
        monkeypatch.setenv("http_proxy", not_a_proxy.url)
        monkeypatch.setenv("no_proxy", "")
        written(context, ACTIONS[app])
    assert len(saved(sandbox, app)) == 1
