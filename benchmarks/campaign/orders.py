"""How a fault reaches whichever worker comes to its moment first.

An order is an empty file. Removing it takes it, which needs no lock that a killed process could leave held,
and making one needs no disk space.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ANY_MOMENT = "any moment"
KILL, STOP, FILL_DISK = "kill", "stop", "fill disk"


class Order(NamedTuple):
    point: str
    action_type: str
    effect: str
    milliseconds: int
    """How long the disk fails."""
    label: str

    @property
    def filename(self) -> str:
        return ",".join(map(str, self))


class Orders:
    def __init__(self, folder: Path) -> None:
        self._open, self._fired = folder / "open", folder / "fired"
        for each in (self._open, self._fired):
            each.mkdir(parents=True, exist_ok=True)

    def post(self, order: Order) -> None:
        (self._open / order.filename).touch()

    def waiting(self, point: str, action_type: str) -> Iterator[Order]:
        for path in self._open.glob(f"{point},{action_type},*"):
            _, _, effect, milliseconds, label = path.name.split(",")
            yield Order(point, action_type, effect, int(milliseconds), label)

    def take(self, order: Order) -> bool:
        try:
            (self._open / order.filename).unlink()
        except FileNotFoundError:
            return False
        return True

    def report(self, order: Order) -> None:
        """Say that the order has taken effect in this process."""
        (self._fired / f"{order.label},{os.getpid()}").touch()

    def fired_in(self, order: Order) -> int | None:
        return next((int(path.name.split(",")[1]) for path in self._fired.glob(f"{order.label},*")), None)
