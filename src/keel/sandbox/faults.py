"""Ways for an app to misbehave, on request."""

from __future__ import annotations

from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Literal, get_args

from keel.sandbox.standin import Request

Kind = Literal["latency", "status", "drop", "hold", "malformed", "forget"]
Traffic = Literal["write", "read", "any"]
Moment = Literal["before", "after"]


@dataclass(eq=False)
class Fault:
    """One misbehaviour, and the requests that it strikes.

    - `latency` waits `seconds`, and `hold` waits for `release()`; the request then goes on.
    - `status` answers with that error, `drop` closes the connection, and `malformed` answers 200 with broken JSON.
    - `forget` answers as if the write were saved, and saves nothing.
    """

    app: str
    kind: Kind
    on: Traffic = "write"
    when: Moment = "before"
    """Before or after the app has saved the write."""
    path: str = ""
    """Only requests whose path contains this."""
    contains: str = ""
    """Only requests whose body or query string contains this."""
    skip: int = 0
    """Matching requests to let through first."""
    times: int | None = 1
    """`None` is every time."""
    status: int = 500
    retry_after: float | None = None
    seconds: float = 0
    hits: int = field(default=0, init=False)
    reached: Event = field(default_factory=Event, init=False, repr=False)
    """Set once a request has come to the fault: for `hold`, the moment to kill the sender."""
    released: Event = field(default_factory=Event, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, choices in (("kind", Kind), ("on", Traffic), ("when", Moment)):
            if getattr(self, name) not in get_args(choices):
                raise ValueError(f"{name} must be one of: {', '.join(get_args(choices))}")
        for name in ("skip", "status", "seconds", "times", "retry_after"):
            number = getattr(self, name)
            is_unset = number is None and name in ("times", "retry_after")
            if not is_unset and (not isinstance(number, int | float) or number < 0):
                raise ValueError(f"{name} must be a number, zero or more")
        if not isinstance(self.path, str) or not isinstance(self.contains, str):
            raise ValueError("path and contains must be text")

    def release(self) -> None:
        self.released.set()

    def matches(self, app: str, request: Request, is_write: bool) -> bool:
        return (
            app == self.app
            and self.on in ("any", "write" if is_write else "read")
            and self.path in request.path
            and (self.contains in request.query_string or self.contains.encode() in request.body)
            and (self.times is None or self.hits < self.times)
        )


class Faults:
    """The faults in force. A request meets the oldest one that matches it, so several can be queued."""

    def __init__(self) -> None:
        self._faults: list[Fault] = []
        self._lock = Lock()

    def add(self, fault: Fault) -> Fault:
        with self._lock:
            self._faults.append(fault)
        return fault

    def all(self) -> list[Fault]:
        with self._lock:
            return list(self._faults)

    def clear(self) -> None:
        """Remove every fault, and let held requests go on."""
        with self._lock:
            for fault in self._faults:
                fault.release()
            self._faults.clear()

    def take(self, app: str, request: Request, is_write: bool) -> Fault | None:
        with self._lock:
            for fault in self._faults:
                if not fault.matches(app, request, is_write):
                    continue
                if fault.skip > 0:
                    fault.skip -= 1
                    continue
                fault.hits += 1
                return fault
        return None
