"""Usage series in and out of the database."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from keel.churn.book.records import IMPORTED, Reading
from keel.churn.book.tables import insert_rows, usage
from keel.churn.diagnosis.weeks import Series

SAME_WEEK_DAYS = 3


def to_series(readings: Iterable[Reading]) -> Series:
    by_day = {reading.date.toordinal(): reading.active_seats for reading in readings}
    days = sorted(by_day)
    return Series(np.array(days, dtype=np.int64), np.array([by_day[day] for day in days], dtype=float))


def overlay(under: Series, over: Series, *, within: int = 0) -> Series:
    """Both series, less those readings of `under` that are within so many days of one in `over`."""
    covered = np.searchsorted(over.days, under.days - within) < np.searchsorted(over.days, under.days + within, "right")
    days = np.concatenate([under.days[~covered], over.days])
    order = np.argsort(days, kind="stable")
    return Series(days[order], np.concatenate([under.seats[~covered], over.seats])[order])


def load_series(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> dict[str, Series]:
    """Each account's readings. Where a live source covers a week, its figure stands."""
    query = sa.select(usage.c.account_id, usage.c.days, usage.c.seats).where(*where)
    found: dict[str, Series] = {}
    for account_id, days, seats in sorted_by_standing(connection, query):
        series = Series(np.frombuffer(days, "<i8"), np.frombuffer(seats, "<f8"))
        earlier = found.get(account_id)
        found[account_id] = overlay(earlier, series, within=SAME_WEEK_DAYS) if earlier else series
    return found


def sorted_by_standing(connection: sa.Connection, query: sa.Select[Any, Any, Any]) -> Iterable[sa.Row[Any, Any, Any]]:
    """Imported rows first, and the most recently read live ones last."""
    return connection.execute(query.order_by(usage.c.source != IMPORTED, usage.c.read_at)).all()


def save_series(
    connection: sa.Connection, source: str, series: Mapping[str, Series], read_at: datetime, url: str | None = None
) -> None:
    convert = usage.c.read_at.type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
    moment = convert(read_at) if convert else read_at
    rows = [
        (account_id, source, url, moment, np.asarray(days, "<i8").tobytes(), np.asarray(seats, "<f8").tobytes())
        for account_id, (days, seats) in series.items()
    ]
    insert_rows(connection, usage, rows)
