"""OpenTelemetry spans."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace

from keel.runtime.context import Context

Span = trace.Span


class Tracer:
    def __init__(self, context: Context) -> None:
        self._tracer = trace.get_tracer("keel")

    @contextmanager
    def span(self, name: str, **attributes: Any) -> Iterator[Span]:
        with self._tracer.start_as_current_span(name, attributes=attributes) as span:
            yield span
