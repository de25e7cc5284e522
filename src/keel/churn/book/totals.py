"""Figures for the whole book, and the causes that its declining accounts share."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from keel.churn.book.tables import ranking, state
from keel.runtime.context import Context

LISTED, NAMED = 20, 3
AT_RISK_LEVELS = ("high", "medium")


def save_totals(context: Context, connection: sa.Connection) -> None:
    connection.execute(state.update().values(overview=_overview(context, connection), causes=_causes(connection)))


def _overview(context: Context, connection: sa.Connection) -> dict[str, Any]:
    column, count, total = ranking.c, sa.func.count, sa.func.sum
    is_current = column.level != "churned"
    figures = {
        "accounts": count(),
        "churned": count().filter(~is_current),
        "at_risk": count().filter(column.level.in_(AT_RISK_LEVELS)),
        "without_usage": count().filter(is_current, column.outcome == "no_data"),
        "unexplained": count().filter(is_current, column.outcome.in_(("unexplained", "no_tickets"))),
        "unvalued": count().filter(is_current, column.mrr_usd.is_(None)),
        "mrr_usd": total(column.mrr_usd).filter(is_current),
        "revenue_at_risk": total(column.revenue_at_risk),
    }
    values = connection.execute(sa.select(*figures.values()).select_from(ranking)).one()
    owners = sa.select(sa.func.min(column.owner)).where(column.owner_key > "").group_by(column.owner_key)
    dip = connection.execute(sa.select(state.c.baseline)).scalar_one()["season"]["dip"]
    return {
        **{name: round(value or 0, 2) for name, value in zip(figures, values, strict=True)},
        "owners": sorted(connection.scalars(owners), key=str.casefold),
        "shared_dip": dip,
        "as_of": str(context.clock.now().date()),
    }


def _causes(connection: sa.Connection) -> list[dict[str, Any]]:
    """Each account counts once: under its ticket if another account has the same one, or else under its class."""
    column = ranking.c
    query = sa.select(
        *column["account_id", "cause", "cause_title", "cause_class", "mrr_usd", "revenue_at_risk", "summary"]
    )
    explained = connection.execute(
        query.where(column.cause.is_not(None), column.level != "churned").order_by(column.place, column.account_id)
    ).all()
    sharing = Counter(row.cause for row in explained)
    groups = defaultdict(list)
    for row in explained:
        groups[("ticket", row.cause) if sharing[row.cause] > 1 else ("class", row.cause_class)].append(row)
    causes = [_cause(kind, key, rows) for (kind, key), rows in groups.items()]
    return sorted(causes, key=lambda cause: (-cause["revenue_at_risk"], -cause["accounts"], cause["key"]))


def _cause(kind: str, key: str, rows: Sequence[Any]) -> dict[str, Any]:
    of_class = f"{key.replace('sign_in', 'sign-in').replace('_', ' ').capitalize()} faults"
    return {
        "kind": kind,
        "key": key,
        "title": rows[0].cause_title if kind == "ticket" else of_class,
        "class": rows[0].cause_class,
        "accounts": len(rows),
        "mrr_usd": round(sum(row.mrr_usd or 0 for row in rows), 2),
        "revenue_at_risk": round(sum(row.revenue_at_risk or 0 for row in rows), 2),
        "unvalued": sum(row.mrr_usd is None for row in rows),
        "account_ids": [row.account_id for row in rows[:LISTED]],
        "worst_hit": [json.loads(row.summary)["name"] for row in rows[:NAMED]],
        "ticket_ids": list(dict.fromkeys(row.cause for row in rows[:LISTED])),
    }
