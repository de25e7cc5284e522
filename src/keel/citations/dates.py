"""A source's date, which is kept as `2021`, `2021-06` or `2021-06-12`: as exact as it is known."""

import datetime as dt
import re
from contextlib import suppress

ISO_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", re.ASCII)
AS_IN_ARTICLES = {"%d %B %Y": "%Y-%m-%d", "%B %d, %Y": "%Y-%m-%d", "%B %Y": "%Y-%m"}


def as_iso(text: str) -> str:
    """A date written as articles write it. Anything else is returned as it is."""
    for written, kept in AS_IN_ARTICLES.items():
        with suppress(ValueError):
            return dt.datetime.strptime(text, written).strftime(kept)  # noqa: DTZ007
    return text


def is_date_by(text: str, latest: dt.date) -> bool:
    parts = ISO_DATE.fullmatch(text)
    try:
        # The source's own time zone may be a day ahead.
        return parts is not None and dt.date(*map(int, parts.groups("1"))) <= latest + dt.timedelta(days=1)
    except ValueError:
        return False
