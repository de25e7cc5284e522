"""Slack's side of Socket Mode: a loopback WebSocket that delivers envelopes and hears them acknowledged."""

from __future__ import annotations

import json
from contextlib import suppress
from threading import Condition, Thread
from uuid import uuid4

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from keel.sandbox.server import HOST
from keel.sandbox.standin import Json


class SocketMode:
    def __init__(self) -> None:
        self._listeners: list[ServerConnection] = []
        self._acknowledged: set[str] = set()
        self._changed = Condition()
        self._server = serve(self._listen, HOST, 0, close_timeout=0.2)
        self.url = f"ws://{HOST}:{self._server.socket.getsockname()[1]}/link"
        Thread(target=self._server.serve_forever, name="sandbox-slack", daemon=True).start()

    def deliver(self, payload: Json, timeout: float) -> bool:
        """Wait for a listener, and send it one interactive envelope. True once that is acknowledged."""
        envelope_id = str(uuid4())
        envelope = {"type": "interactive", "envelope_id": envelope_id, "accepts_response_payload": False}
        with self._changed:
            if not self._changed.wait_for(lambda: self._listeners, timeout):
                return False
            self._listeners[-1].send(json.dumps(envelope | {"payload": payload}))
            return self._changed.wait_for(lambda: envelope_id in self._acknowledged, timeout)

    def disconnect(self) -> None:
        for listener in self._listeners.copy():
            listener.close()

    def close(self) -> None:
        self.disconnect()
        self._server.shutdown()

    def _listen(self, listener: ServerConnection) -> None:
        with self._changed:
            listener.send(json.dumps({"type": "hello", "num_connections": len(self._listeners) + 1}))
            self._listeners.append(listener)
            self._changed.notify_all()
        with suppress(ConnectionClosed):
            for text in listener:
                with self._changed:
                    self._acknowledged.add(json.loads(text).get("envelope_id"))
                    self._changed.notify_all()
        with self._changed:
            self._listeners.remove(listener)
