"""Imported records that a newer export no longer has."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from keel.churn.book.records import IMPORTED
from keel.churn.book.store import ACCOUNTS, INVOICES, TICKETS
from keel.churn.book.tables import records, state, usage

Key = tuple[str, str]
"""An account's id, and a ticket's or invoice's."""


def left_out(connection: sa.Connection, files: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, list[Key]]:
    """For each kind that has a file, the imported records that are not in it."""
    found = {}
    for kind, rows in files.items():
        given = {(row["account_id"], row.get("id", "")) for row in rows}
        query = sa.select(records.c.account_id, records.c.id).where(_imported(kind)).order_by(records.c.account_id)
        if keys := [(account, id_) for account, id_ in connection.execute(query) if (account, id_) not in given]:
            found[kind] = keys
    return found


def prune(connection: sa.Connection, stale: Mapping[str, Sequence[Key]]) -> None:
    """An account takes with it all that was imported about it."""
    for kind, keys in stale.items():
        named = [{"account": account, "record": id_} for account, id_ in keys]
        if kind == ACCOUNTS:
            for table in (records, usage):
                own = (table.c.source == IMPORTED, table.c.account_id == sa.bindparam("account"))
                connection.execute(table.delete().where(*own), named)
        else:
            own = (records.c.account_id == sa.bindparam("account"), records.c.id == sa.bindparam("record"))
            connection.execute(records.delete().where(_imported(kind), *own), named)
    # With the last invoice gone, invoices are missing again, and not all paid.
    kinds = connection.scalars(sa.select(records.c.kind).where(records.c.kind.in_((TICKETS, INVOICES))).distinct())
    covered = set(kinds).intersection(connection.execute(sa.select(state.c.covered)).scalar_one())
    connection.execute(state.update().values(covered=sorted(covered)))


def _imported(kind: str) -> sa.ColumnElement[bool]:
    return sa.and_(records.c.kind == kind, records.c.source == IMPORTED)
