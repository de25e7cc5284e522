"""A finished span as Keel keeps it, and what is asked of a place that keeps them."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, TypedDict

Value = str | int | float | bool


class SpanRecord(TypedDict):
    trace_id: str
    span_id: str
    parent_id: str | None
    task: str | None
    name: str
    kind: str
    """`advance`, `step`, `action`, `model` or `app`."""
    start_ns: int
    end_ns: int
    error: str | None
    attributes: dict[str, Value]


class Backend(Protocol):
    """Built from a `Context`, and installed in the `keel.trace_backends` entry-point group. It opens no spans."""

    def export(self, spans: Sequence[SpanRecord]) -> None: ...

    def read(self, task_id: str, since: datetime) -> list[SpanRecord]: ...

    def link(self, trace_id: str) -> str: ...


def trace_id(task_id: str, phase: str) -> str:
    """The same in every process, so a retry or a takeover adds to the trace that it continues."""
    return hashlib.sha256(f"{task_id}:{phase}".encode()).hexdigest()[:32]
