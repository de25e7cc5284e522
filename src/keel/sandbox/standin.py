"""What a stand-in is given, what it returns, and what it must be able to do."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from threading import RLock
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import parse_qsl

if TYPE_CHECKING:
    from keel.sandbox import Sandbox

Json = dict[str, Any]

PLAIN_TEXT = "text/plain; charset=utf-8"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """What follows the stand-in's own prefix, starting with a slash and still percent-encoded."""
    query_string: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case."""
    body: bytes = b""
    keep: bool = True
    """False under the `forget` fault: answer as if the write were saved, and save nothing."""

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.query_string, keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def bearer(self) -> str | None:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return token if scheme == "Bearer" else None

    def json(self) -> Any:
        """The parsed body. One that is not JSON is answered with the app's own 400."""
        return json.loads(self.body)


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: bytes | Iterable[bytes] = b""
    """Anything but bytes is streamed, a chunk at a time."""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})})

    @classmethod
    def text(cls, text: str, status: int = 200, content_type: str = "text/html; charset=utf-8") -> Response:
        return cls(status, text.encode(), {"Content-Type": content_type})

    @classmethod
    def events(cls, frames: Iterable[str]) -> Response:
        """Server-sent events. Each frame is its `event:` and `data:` lines, without the closing blank line."""
        return cls(200, (f"{frame}\n\n".encode() for frame in frames), {"Content-Type": "text/event-stream"})


def record_page(found: Iterable[Iterable[str]]) -> Response:
    """What a receipt's link opens: the paragraphs of the first record found, as plain text."""
    for paragraphs in found:
        return Response.text("\n\n".join(["[Keel sandbox]", *paragraphs]), content_type=PLAIN_TEXT)
    return Response.text("The sandbox has no such record.", 404, PLAIN_TEXT)


class Refusal(Exception):
    """Raised anywhere inside `StandIn.handle`, to answer at once with this response."""

    def __init__(self, response: Response) -> None:
        self.response = response


class StandIn(ABC):
    """One app's behaviour and state. Requests reach it one at a time, under `lock`."""

    optional: ClassVar[bool] = False
    """Whether its settings are left out of `Sandbox.env()` unless it is asked for by name."""

    def __init__(self, sandbox: Sandbox, url: str) -> None:
        self.sandbox = sandbox
        self.clock = sandbox.clock
        self.url = url
        self.lock = RLock()

    @abstractmethod
    def env(self) -> dict[str, str]:
        """The settings that point Keel at this stand-in."""

    @abstractmethod
    def handle(self, request: Request) -> Response: ...

    def is_write(self, request: Request) -> bool:
        return request.method not in ("GET", "HEAD")

    def error(self, status: int, message: str) -> Response:
        """A failure with this HTTP meaning, shaped as the app would send it."""
        return Response.json({"error": message}, status)

    def state(self) -> Json:
        """What has been saved, as JSON."""
        return {}

    def close(self) -> None:  # noqa: B027 - most stand-ins hold nothing to release
        """Release anything that outlives a request."""

    def timestamp(self) -> str:
        """The sandbox's time, as most apps write it."""
        return self.clock.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")
