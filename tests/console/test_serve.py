"""`keel serve`, `keel worker` and `keel user`, as real processes."""

import re
import signal
import socket

import httpx
import pytest

from keel.sandbox import Sandbox
from tests.console.office import APPS, write_sample_book


def started(process, until="Ctrl+C"):
    said = ""
    while until not in said:
        line = process.stdout.readline()
        assert line, said
        said += line
    return said


def test_first_run_to_a_drained_stop(keel, tmp_path):
    with Sandbox() as sandbox, httpx.Client(trust_env=False, timeout=60) as client:
        keel.env |= {**sandbox.env(*APPS), "KEEL_QUIET_HOURS": "off", "KEEL_REQUEST_TIMEOUT_SECONDS": "60"}
        server = keel.start("serve", "--port", 0)
        link = re.search(r"(http://127\.0\.0\.1:\d+)/sign-in\?link=\S+", started(server))
        client.base_url = link[1]
        assert "owner" in client.get(link[0], follow_redirects=True).text
        assert client.get(link[0]).status_code == 401

        client.headers["Authorization"] = f"Bearer {keel.json('user', 'add', 'Ada', '--role', 'admin')['token']}"
        files = [("files", (path.name, path.read_bytes())) for path in write_sample_book(tmp_path / "book").iterdir()]
        assert client.post("/api/book", files=files).json()["accounts"] == 9
        [task] = client.post("/api/runs").json()
        address = f"/api/tasks/{task['id']}"
        assert client.get(f"{address}/events").text.endswith('"state": "gate_pending"}\n\n')

        held = sandbox.inject("resend", "hold", on="write", when="after")
        client.post(
            f"{address}/decision", json={"decision": "approve", "plan_hash": client.get(address).json()["plan_hash"]}
        )
        assert held.reached.wait(60)
        with client.stream("GET", f"{address}/events?follow=true"):
            server.send_signal(signal.SIGTERM)
            assert "Stopping" in server.stdout.readline()
            held.release()
            assert server.wait(60) == 0
        assert "Traceback" not in server.stdout.read()
        email = keel.json("workflow", task["id"])["actions"][-1]
        assert email["status"] in ("sent", "verified")
        assert len(sandbox.resend.emails) == 1

        assert "link=" not in started(keel.start("serve", "--port", 0))


@pytest.mark.parametrize(("command", "ready"), [(("serve", "--port", 0), "Ctrl+C"), (("worker",), "Worker ready")])
def test_a_second_signal_stops_at_once(keel, tmp_path, command, ready):
    with Sandbox() as sandbox:
        keel.env |= {**sandbox.env("resend"), "KEEL_QUIET_HOURS": "off", "KEEL_REQUEST_TIMEOUT_SECONDS": "60"}
        keel("import", write_sample_book(tmp_path / "book"))
        [task] = keel.json("rescue", "acme")
        keel("approve", task["id"], "--reviewer", "Dana")
        held = sandbox.inject("resend", "hold", on="write", when="after")
        process = keel.start(*command)
        started(process, ready)
        assert held.reached.wait(60)
        process.send_signal(signal.SIGINT)
        started(process, "stop now")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        held.release()


def test_a_busy_port(keel):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = keel("serve", "--port", port, check=False)
    assert done.returncode == 1
    assert f"Port {port} is in use" in done.stderr


def test_user_commands(keel):
    assert keel.json("user", "add", "Dana", "--role", "reviewer")["token"].startswith("keel_")
    assert keel("user", "add", "Eve", "--role", "queen", check=False).returncode == 2
    [listed] = keel.json("user", "list")
    assert (listed["name"], listed["role"], "token" in listed) == ("Dana", "reviewer", False)
    assert keel("user", "link", "dana").stdout.startswith("http://127.0.0.1:3100/sign-in?link=")
    assert "Removed Dana" in keel("user", "remove", "dana").stdout
    assert "No users yet" in keel("user", "list").stdout
