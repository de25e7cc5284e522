"""Four workers against one, on PostgreSQL, each advancing two tasks at a time against an app that answers in 500 ms."""

import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import plays
from benchmarks.speed.harness import ROOT, python, report, wait_until
from keel.service import review, tasks, work

PLANS = 64
CONCURRENCY = 2
APP_SECONDS = 0.5


def plans_a_second(settings: dict[str, str], workers: int) -> float:
    with plays.open_keel(settings) as context, ExitStack() as stack:
        waiting = [plays.open_play(context, f"{workers}-{n}").id for n in range(PLANS)]
        work.run(context)
        for _ in range(workers):
            stack.enter_context(python("-m", "benchmarks.speed.plays", settings=settings))
        time.sleep(2)
        goal, started = tasks.counts(context)["verified"] + PLANS, time.perf_counter()
        for task_id in waiting:
            review.approve(context, task_id, "reviewer")
        wait_until(lambda: tasks.counts(context)["verified"] == goal, 0.05)
        return PLANS / (time.perf_counter() - started)


def measure() -> bool:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        TemporaryDirectory() as home,
        python("-m", "benchmarks.speed.sink", str(APP_SECONDS), settings={}) as (_, sink),
    ):
        Path(home).chmod(0o755)
        cluster = [f"{home}/postgres", str(port)]
        subprocess.run([ROOT / "scripts/postgres.sh", "start", *cluster], check=True)
        settings = {
            "KEEL_HOME": home,
            "KEEL_DATABASE_URL": f"postgresql://keel@127.0.0.1:{port}/postgres",
            "KEEL_WORKER_CONCURRENCY": str(CONCURRENCY),
            "SINK_URL": sink,
        }
        try:
            one, four = plans_a_second(settings, 1), plans_a_second(settings, 4)
        finally:
            subprocess.run([ROOT / "scripts/postgres.sh", "stop", *cluster], check=True)
    return report("Four workers against one", f"{four:.2f} plans a second against {one:.2f}", four / one, at_least=3)
