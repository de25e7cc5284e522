"""Work on the whole book at once."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def bulk_work() -> Iterator[None]:
    """Collect garbage seldom. Millions of short-lived rows hold no cycles, so looking for any only costs time."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if usual[0] != OBJECTS_BETWEEN_COLLECTIONS:  # Otherwise whoever raised it first restores it.
            gc.set_threshold(*usual)
