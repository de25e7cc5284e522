"""Replay the book as of past dates, and compare what Keel would have flagged with who left.

Only usage and tickets take part. Invoice statuses, renewal dates, scheduled cancellations and labels are stored
as they stand today, so any of them could give the future away.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from statistics import median
from typing import Any

from keel.churn.book.assess import Assessor, account_ids, baseline_sample, in_batches
from keel.churn.book.records import Account, Ticket
from keel.churn.book.settings import BookSettings
from keel.churn.book.snapshot import AT_RISK
from keel.churn.book.store import TICKETS, Dossier, all_accounts
from keel.churn.book.tables import reading
from keel.churn.diagnosis.classes import load_classifier
from keel.churn.diagnosis.onset import Baseline
from keel.churn.diagnosis.weeks import by_week
from keel.churn.wording import count
from keel.runtime.context import Context
from keel.runtime.errors import BadInput

MOST_WEEKS = 52


def backtest(
    context: Context,
    *,
    dates: Sequence[date] = (),
    horizon: int = 90,
    threshold: int = AT_RISK,
    report: Callable[[str], None] = lambda message: None,
) -> dict[str, Any]:
    """A leaver counts as flagged if it scored `threshold` or more in the `horizon` days before it left."""
    today, accounts = context.clock.now().date(), all_accounts(context)
    left = {account.id: account.churned_at for account in accounts if account.churned_at and account.has_left(today)}
    if not left:
        raise BadInput(
            "No account in the book has left, so there is nothing to test against",
            fix="Import past customers too, with a churned_at date and their usage.",
        )
    if any(day > today for day in dates):
        raise BadInput("A backtest cannot replay a date in the future", fix="Give dates up to today.")
    dates = sorted(set(dates)) or _weekly_dates(left.values(), horizon, today)
    flags = flagged_on(context, dates, threshold, report)

    leavers = [
        _leaver(account, left[account.id], flags.get(account.id, []), horizon)
        for account in accounts
        if account.id in left and any(0 < (left[account.id] - day).days <= horizon for day in dates)
    ]
    warnings = [leaver["days_early"] for leaver in leavers if leaver["first_flagged"]]
    alarms = [days[0] for account_id, days in flags.items() if account_id not in left]
    stayers = len(accounts) - len(left)
    return {
        "dates": list(map(str, dates)),
        "horizon_days": horizon,
        "threshold": threshold,
        "leavers": len(leavers),
        "leavers_flagged": len(warnings),
        "flagged_rate": round(len(warnings) / len(leavers), 3) if leavers else None,
        "median_days_early": median(warnings) if warnings else None,
        "stayers": stayers,
        "false_alarms": len(alarms),
        "false_alarm_rate": round(len(alarms) / stayers, 3) if stayers else None,
        "recent_false_alarms": sum((today - first).days < horizon for first in alarms),
        "accounts": leavers,
    }


def flagged_on(
    context: Context, dates: Sequence[date], threshold: int, report: Callable[[str], None]
) -> Mapping[str, list[date]]:
    """For each account, the dates on which it was still a customer and would have been flagged."""
    settings = context.config.read(BookSettings)
    classifier = load_classifier(settings.fault_classes)
    flags: dict[str, list[date]] = {}
    with reading(context) as connection:
        ids = account_ids(connection)
        sample = baseline_sample(connection, ids)
        baselines = {day: Baseline.learn(by_week(sample, day.toordinal()), settings.onset_rule) for day in dates}
        done = 0
        for dossiers, series in in_batches(connection, ids):
            batch = f"accounts {done + 1:,} to {done + len(dossiers):,} of {len(ids):,}"
            report(f"Replaying {count(len(dates), 'date')} for {batch}")
            done += len(dossiers)
            for day, baseline in baselines.items():
                assessor = Assessor(day, day.toordinal(), settings, classifier, baseline, {TICKETS})
                known = [_as_known(dossier, day) for dossier in dossiers if not dossier.account.has_left(day)]
                for found in assessor.assess(known, series):
                    if found.risk.score >= threshold:
                        flags.setdefault(found.account.id, []).append(day)
    return flags


def _weekly_dates(departures: Iterable[date], horizon: int, today: date) -> list[date]:
    """Every seventh day, on today's weekday, from `horizon` days before the first departure to the last."""
    first, *_, last = sorted([*departures] * 2)
    end = today - timedelta(weeks=(today - last).days // 7 + 1)
    weeks = max(1, min(MOST_WEEKS, ((end - first).days + horizon) // 7 + 1))
    return [end - timedelta(weeks=back) for back in reversed(range(weeks))]


def _as_known(dossier: Dossier, day: date) -> Dossier:
    account = Account(id=dossier.account.id)
    tickets = [_ticket_as_known(ticket, day) for ticket in dossier.tickets if ticket.created_at <= day]
    return Dossier(account, account, tickets, [])


def _ticket_as_known(ticket: Ticket, day: date) -> Ticket:
    """Closed only if it is known to have been closed by then."""
    if ticket.closed_at and ticket.closed_at <= day:
        return replace(ticket, status="closed", labels=())
    return replace(ticket, status="open", closed_at=None, labels=())


def _leaver(account: Account, left_on: date, flagged: Sequence[date], horizon: int) -> dict[str, Any]:
    first = next((day for day in flagged if (left_on - day).days <= horizon), None)
    return {
        "id": account.id,
        "name": account.name,
        "churned_at": str(left_on),
        "first_flagged": first and str(first),
        "days_early": first and (left_on - first).days,
    }
