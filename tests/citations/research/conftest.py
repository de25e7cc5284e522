import threading
from contextlib import ExitStack
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from keel.runtime.clock import ManualClock
from keel.runtime.config import Config
from keel.runtime.context import Context
from keel.sandbox import Sandbox


class Site:
    """A web server with a root of its own. A route is `(status, headers, body)`, or a function of the handler."""

    def __init__(self):
        self.routes = {}
        self.seen = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.seen.append(self.path)
                route = site.routes.get(self.path, (404, {}, b""))
                if reply := route(self) if callable(route) else route:
                    status, headers, body = reply
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.host}"

    def add(self, path, body=b"", status=200, **headers):
        named = {name.replace("_", "-"): value for name, value in ({"content_type": "text/html"} | headers).items()}
        self.routes[path] = status, named, body.encode() if isinstance(body, str) else body
        return self.url + path


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_site(cleanup):
    def start():
        site = Site()
        threading.Thread(target=site.server.serve_forever, args=(0.01,), daemon=True).start()
        cleanup.callback(site.server.server_close)
        cleanup.callback(site.server.shutdown)
        return site

    return start


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def configured(cleanup, tmp_path):
    def build(**settings):
        config = Config({"KEEL_HOME": str(tmp_path / "home"), **settings})
        return cleanup.enter_context(Context(config, clock=ManualClock(datetime(2026, 3, 4, tzinfo=UTC))))

    return build
