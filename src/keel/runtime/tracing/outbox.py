"""Finished spans wait here for a background thread, so that work never waits for a disk or a network."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from keel.runtime.tracing.records import Backend, SpanRecord

log = logging.getLogger(__name__)

MOST_WAITING = 20_000
BATCH = 500
GATHER_SECONDS = 0.5
EXIT_SECONDS = 1


class Outbox(SpanProcessor):
    """What the remote backend does not take, in time, goes to the file instead."""

    def __init__(
        self,
        file: Backend,
        remote: Backend | None,
        to_record: Callable[[ReadableSpan], SpanRecord],
        describe: Callable[[Exception], str],
    ) -> None:
        self._file = file
        self._remote = remote
        self._to_record = to_record
        self._describe = describe
        self._waiting: deque[ReadableSpan] = deque(maxlen=MOST_WAITING)
        self._sending: list[SpanRecord] = []
        self._failing: set[Backend] = set()
        self._arrived = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_sending, name="keel-traces", daemon=True)
        self._thread.start()

    def on_end(self, span: ReadableSpan) -> None:
        self._waiting.append(span)
        if not self._arrived.is_set():
            self._arrived.set()

    def shutdown(self) -> None:
        self._closing.set()
        self._arrived.set()
        self._thread.join(EXIT_SECONDS)
        unconfirmed = self._sending if self._remote else []
        if unconfirmed and self._remote not in self._failing:
            log.warning("Traces go to the local file for now: the trace backend has not answered in time.")
        if left := unconfirmed + self._take(MOST_WAITING):
            self._export(self._file, left)

    def _keep_sending(self) -> None:
        while self._waiting or not self._closing.is_set():
            self._arrived.wait()
            self._closing.wait(GATHER_SECONDS)
            if not self._closing.is_set():
                self._arrived.clear()
            while batch := self._take(BATCH):
                self._sending = batch
                is_sent = self._remote and self._export(self._remote, batch)
                self._sending = []
                if not is_sent:
                    # Whatever piled up behind a failure would only wait for the next timeout.
                    self._export(self._file, batch + self._take(MOST_WAITING))

    def _take(self, most: int) -> list[SpanRecord]:
        taken: list[SpanRecord] = []
        while len(taken) < most:
            try:
                span = self._waiting.popleft()
            except IndexError:
                break
            taken.append(self._to_record(span))
        return taken

    def _export(self, backend: Backend, spans: list[SpanRecord]) -> bool:
        try:
            backend.export(spans)
        except Exception as error:
            if backend not in self._failing:
                fate = "are not being kept" if backend is self._file else "go to the local file for now"
                log.warning("Traces %s: %s", fate, self._describe(error))
            self._failing.add(backend)
            return False
        self._failing.discard(backend)
        return True
