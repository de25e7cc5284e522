"""Four workers against one, on PostgreSQL, each advancing two tasks at a time against an app that answers in 500 ms."""

import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from benchmarks.speed import plays
from benchmarks.speed.harness import postgres, python, report, wait_until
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
    with (
        TemporaryDirectory() as home,
        postgres() as url,
        python("-m", "benchmarks.speed.sink", str(APP_SECONDS), settings={}) as (_, sink),
    ):
        settings = {
            "KEEL_HOME": home,
            "KEEL_DATABASE_URL": url,
            "KEEL_WORKER_CONCURRENCY": str(CONCURRENCY),
            "SINK_URL": sink,
        }
        one, four = plans_a_second(settings, 1), plans_a_second(settings, 4)
    return report("Four workers against one", f"{four:.2f} plans a second against {one:.2f}", four / one, at_least=3)
