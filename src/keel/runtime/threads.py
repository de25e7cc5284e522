"""Doing a handful of blocking things at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

# Threads start only as they are needed. The limit is out of reach, so a job may itself call `together`.
_pool = ThreadPoolExecutor(max_workers=4096, thread_name_prefix="keel")


def together(jobs: Iterable[Callable[[], T]]) -> list[T]:
    """Run the jobs at once, each inside the caller's trace. All of them finish before any error is raised."""
    listed = list(jobs)
    others = [_pool.submit(copy_context().run, job) for job in listed[1:]]
    try:
        mine = [job() for job in listed[:1]]
    finally:
        wait(others)
    return mine + [future.result() for future in others]
