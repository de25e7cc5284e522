"""When to try again, and how to word a failure."""

import logging
from datetime import datetime, timedelta

from keel.runtime.context import Context
from keel.runtime.errors import KeelError

log = logging.getLogger(__name__)

GROWTH = 4
LONGEST_BACKOFF = 3600


def retry_at(context: Context, failures: int, error: Exception | None = None) -> datetime:
    backoff = min(context.settings.backoff_seconds * GROWTH ** min(failures - 1, 10), LONGEST_BACKOFF)
    return context.clock.now() + timedelta(seconds=max(backoff, getattr(error, "retry_after", None) or 0))


def describe(context: Context, error: Exception) -> str:
    if isinstance(error, KeelError):
        return context.config.redact(str(error))
    log.debug("Unexpected error", exc_info=error)
    return context.config.redact(f"Unexpected {type(error).__name__}: {error}")
