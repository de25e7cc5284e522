from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from keel.runtime.errors import KeelError
from keel.sandbox.core import Host, Mount
from keel.sandbox.standin import Response, StandIn


class Notes(StandIn):
    def __init__(self, sandbox, url):
        super().__init__(sandbox, url)
        self.notes = []

    def env(self):
        return {"NOTES_URL": self.url}

    def handle(self, request):
        if request.path == "/stream":
            return Response.events(f"data: {note}" for note in self.notes)
        if self.is_write(request) and request.keep:
            self.notes.append(request.json())
        return Response.json(self.notes)

    def state(self):
        return {"notes": self.notes}


class Extra(Notes):
    optional = True

    def env(self):
        return {"EXTRA_URL": self.url}


class Small(Host):
    notes = Mount(Notes)
    extra = Mount(Extra)


@pytest.fixture
def host():
    with Small() as host:
        yield host


@pytest.fixture
def http(host):
    with httpx.Client(base_url=host.url, trust_env=False, verify=False) as client:
        yield client


def test_an_optional_stand_in_is_in_the_settings_only_by_name(host):
    assert [name for name in host.env() if name.endswith("_URL")] == ["NOTES_URL"]
    assert [name for name in host.env("extra") if name.endswith("_URL")] == ["EXTRA_URL"]


def test_bodies_stream_both_ways_and_the_connection_survives(http):
    http.post("/notes", content=iter([b'"o', b'ne"']))
    assert http.get("/notes/stream").text == "data: one\n\n"
    assert http.head("/notes").content == b""
    assert http.post("/notes", content="{").status_code == 400
    assert http.get("/nowhere").status_code == 404
    assert http.get("/notes").json() == ["one"]


@pytest.mark.parametrize(("when", "kept"), [("before", []), ("after", [1])])
def test_a_fault_strikes_before_or_after_saving(host, http, when, kept):
    host.inject("notes", "status", when=when, status=429, retry_after=3)
    host.inject("notes", "drop", when=when)
    host.inject("notes", "malformed", when=when)
    assert http.post("/notes", json=1).headers["Retry-After"] == "3"
    with pytest.raises(httpx.RemoteProtocolError):
        http.post("/notes", json=1)
    with pytest.raises(ValueError, match="Expecting"):
        http.post("/notes", json=1).json()
    assert host.notes.notes == kept * 3
    assert [(each.fault, each.status) for each in host.requests()] == [
        ("status", 429),
        ("drop", None),
        ("malformed", 200),
    ]


@pytest.mark.parametrize(("when", "kept"), [("before", []), ("after", [1])])
def test_a_held_request_blocks_no_other_and_is_saved_once(host, http, when, kept):
    hold = host.inject("notes", "hold", when=when)
    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(http.post, "/notes", json=1)
        assert hold.reached.wait(5)
        assert http.get("/notes").json() == kept
        assert not posting.done()
        hold.release()
    assert posting.result().json() == [1]


def test_latency_delays_the_reply(host, http):
    host.inject("notes", "latency", on="read", seconds=60)
    with pytest.raises(httpx.ReadTimeout):
        http.get("/notes", timeout=0.1)


def test_a_fault_chooses_its_requests(host, http):
    host.inject("notes", "forget", path="/a", contains="x", skip=1, times=2)
    for path, note in [("a", "x1"), ("b", "x2"), ("a", "y3"), ("a", "x4"), ("a", "x5"), ("a", "x6")]:
        assert http.get("/notes/a?x").is_success
        assert http.post(f"/notes/{path}", json=note).is_success
    assert host.notes.notes == ["x1", "x2", "y3", "x6"]


def test_faults_and_state_are_reachable_over_http(http):
    assert http.post("/_sandbox/faults", json={"app": "notes", "kind": "status", "times": None}).status_code == 201
    assert http.post("/notes", json=1).status_code == 500
    assert [(fault["hits"], fault["reached"]) for fault in http.get("/_sandbox/faults").json()] == [(1, True)]
    http.delete("/_sandbox/faults")
    http.post("/notes", json=2)
    assert http.get("/_sandbox/state/notes").json() == {"notes": [2]}
    assert [each["status"] for each in http.get("/_sandbox/requests?app=notes").json()] == [500, 200]


@pytest.mark.parametrize(
    "change", [{"app": "fax"}, {"kind": "explode"}, {"times": "twice"}, {"path": 3}, {"colour": "red"}, {"skip": None}]
)
def test_a_fault_that_makes_no_sense_is_refused_by_name(http, change):
    refused = http.post("/_sandbox/faults", json={"app": "notes", "kind": "drop"} | change)
    assert refused.status_code == 400
    assert next(iter(change)) in refused.json()["error"]


def test_a_port_in_use_is_explained(host):
    with pytest.raises(KeelError, match="Choose another port"):
        Small(httpx.URL(host.url).port)
