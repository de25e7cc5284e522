"""Rate limits and schedules that hold across workers: one row a name, holding when it may next happen."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa

from keel.runtime.store.tables import paces

if TYPE_CHECKING:
    from keel.runtime.context import Context


def wait_for_turn(context: Context, name: str, seconds: float) -> None:
    if seconds <= 0:
        return
    with context.db.write() as connection:
        wait = take_turn(context, connection, name, seconds)
    if wait:
        context.clock.sleep(wait)


def take_turn(context: Context, connection: sa.Connection, name: str, seconds: float) -> float:
    """Take the next turn, and return how many seconds away it is."""
    now = context.clock.now().timestamp()
    return _push(context, connection, name, now, then=seconds) - (now + seconds)


def hold(context: Context, connection: sa.Connection, name: str, seconds: float) -> None:
    """Give nobody a new turn for `seconds` from now."""
    _push(context, connection, name, context.clock.now().timestamp() + seconds, then=0)


def take_period(context: Context, name: str, every: timedelta) -> bool:
    """True for exactly one caller in each period."""
    now = context.clock.now().timestamp()
    statement = context.db.insert(paces).values(name=name, next_at=now + every.total_seconds())
    statement = statement.on_conflict_do_update(
        index_elements=[paces.c.name], set_={"next_at": statement.excluded.next_at}, where=paces.c.next_at <= now
    )
    with context.db.write() as connection:
        return connection.execute(statement.returning(paces.c.name)).first() is not None


def _push(context: Context, connection: sa.Connection, name: str, earliest: float, *, then: float) -> float:
    later = sa.case((paces.c.next_at > earliest, paces.c.next_at), else_=earliest) + then
    statement = context.db.insert(paces).values(name=name, next_at=earliest + then)
    statement = statement.on_conflict_do_update(index_elements=[paces.c.name], set_={"next_at": later})
    return float(connection.execute(statement.returning(paces.c.next_at)).scalar_one())
