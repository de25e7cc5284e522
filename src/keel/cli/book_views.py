"""The book in a terminal."""

import shlex
from collections.abc import Sequence
from typing import Any

from rich.table import Column, Table
from rich.text import Text

from keel.churn.book.money import format_money
from keel.cli.common import console, text

Json = dict[str, Any]

LEVEL_STYLES = {"high": "bold red", "medium": "yellow", "low": "green", "unknown": "dim", "churned": "dim"}
VERDICT_STYLES = {"likely": "bold red", "possible": "yellow", "ruled_out": "dim"}
EMPTY = "The book is empty. Load it with `keel import DIR` or `keel sync`."


def print_import(result: Json) -> None:
    nouns = {"accounts": "account", "usage": "usage reading", "tickets": "ticket", "invoices": "invoice"}
    for note in result["notes"]:
        _say(note, "yellow")
    _say(f"Imported {', '.join(_count(result[kind], noun) for kind, noun in nouns.items())}.")
    _say("Next: keel accounts", "dim")


def print_book(accounts: Sequence[Json], total: int, overview: Json) -> None:
    if not accounts:
        _say("No account matches." if overview["accounts"] else EMPTY)
        return
    table = _table(
        Column("Risk", justify="right", no_wrap=True),
        Column("Account", ratio=4, overflow="fold"),
        Column("Seats", no_wrap=True),
        Column("At risk", justify="right", no_wrap=True),
        Column("Why", ratio=9, overflow="fold"),
    )
    for account in accounts:
        name = text(account["name"], "bold")
        if account["name"] != account["id"]:
            name += text(f"\n{account['id']}", "not bold dim")
        if account["do_not_contact"]:
            name += text("\ndo not contact", "not bold magenta")
        seats = text(account["sparkline"], "cyan") if account["sparkline"] else text("no data", "dim")
        table.add_row(_score(account), name, seats, _dollars(account["revenue_at_risk"]), _why(account))
    console().print(table)
    _say("")
    if len(accounts) < total:
        _say(f"Showing {len(accounts):,} of {total:,}; use --limit, --search or --owner for others.", "dim")
    _print_totals(overview)
    top = shlex.quote(accounts[0]["id"])
    _say(f"Next: keel accounts {top}, or keel rescue {top}", "dim")


def print_account(account: Json) -> None:
    diagnosis = account["diagnosis"]
    console().print(text(account["name"], "bold") + text(f"  {account['id']}", "not bold dim"))
    facts = {
        "Risk": _score(account) + text(f" ({account['level']})"),
        "MRR": format_money(account["mrr"], account["currency"]),
        "At risk": account["revenue_at_risk"] is not None and f"{_dollars(account['revenue_at_risk'])} a month",
        "Renewal": account["renewal_date"] or "unknown",
        "Owner": account["owner"],
        "Contact": account["contact_email"],
        "Tags": ", ".join(account["tags"]),
        "Seats": account["sparkline"] and f"{account['sparkline']}  {_seats(account['seats'])}",
        "Missing": ", ".join(account["missing"]),
    }
    _print_pairs([(label, value) for label, value in facts.items() if value])
    if account["signals"]:
        _say("\nWhy this score", "bold")
        _print_pairs([(f"+{signal['points']}", signal["text"]) for signal in account["signals"]])
    _say("\nDiagnosis", "bold")
    _say(diagnosis["summary"])
    for ticket in diagnosis["tickets"]:
        verdict = ticket["verdict"].replace("_", " ") + (f" {ticket['confidence']:.0%}" if ticket["confidence"] else "")
        _say(f"\n{ticket['id']}  {ticket['title']}")
        _print_pairs([(text(verdict, VERDICT_STYLES[ticket["verdict"]]), ticket["reason"])])
    if diagnosis["shared_dip"]:
        _say(f"\n{diagnosis['shared_dip']['summary']}", "yellow")
    if account["level"] in ("high", "medium"):
        _say(f"\nNext: keel rescue {shlex.quote(account['id'])}", "dim")


def print_causes(causes: Sequence[Json], overview: Json) -> None:
    if not overview["accounts"]:
        _say(EMPTY)
        return
    table = _table(
        Column("At risk", justify="right", no_wrap=True),
        Column("Accounts", justify="right", no_wrap=True),
        Column("Cause", ratio=1, overflow="fold"),
        Column("Worst hit", ratio=1, overflow="fold"),
    )
    for cause in causes:
        title = text(cause["title"], "bold") + text(f"\n{_some(cause['ticket_ids'])}", "not bold dim")
        at_risk = _dollars(cause["revenue_at_risk"]) + ("+" if cause["unvalued"] else "")
        table.add_row(at_risk, f"{cause['accounts']:,}", title, text(_some(cause["account_ids"])))
    console().print(table if causes else "No declining account has a likely cause.")
    _say("")
    if overview["unexplained"]:
        _say(f"No ticket explains the decline of {_count(overview['unexplained'], 'account')}.")
    _print_totals(overview)
    if causes:
        _say(f"Next: keel accounts {shlex.quote(causes[0]['account_ids'][0])}", "dim")


def print_backtest(result: Json) -> None:
    dates, early, horizon = result["dates"], result["median_days_early"], result["horizon_days"]
    _say(f"Replayed {_count(len(dates), 'date')} from {dates[0]} to {dates[-1]}, with usage and tickets only.")
    _say(f"A flag is a score of {result['threshold']} or more; it counts within {horizon} days of leaving.\n")
    alarms = _share(result["false_alarms"], result["stayers"]) + " that stayed"
    if recent := result["recent_false_alarms"]:
        alarms += f"; {recent:,} first flagged in the last {horizon} days may yet leave"
    _print_pairs(
        [
            ("Leavers flagged", _share(result["leavers_flagged"], result["leavers"])),
            ("How early", "never flagged" if early is None else f"{early:g} days (median)"),
            ("False alarms", alarms),
        ]
    )
    if missed := [account["id"] for account in result["accounts"] if not account["first_flagged"]]:
        _say(f"\nMissed: {_some(missed, 10)}")


def _print_totals(overview: Json) -> None:
    _say(
        f"{overview['at_risk']:,} of {_count(overview['accounts'] - overview['churned'], 'account')} at risk;"
        f" {_dollars(overview['revenue_at_risk'])} of {_dollars(overview['mrr_usd'])} a month at stake."
    )
    if overview["unvalued"]:
        _say(
            f"That leaves out {_count(overview['unvalued'], 'account')} with no MRR or no rate in KEEL_EXCHANGE_RATES."
        )
    if overview["shared_dip"]:
        _say(overview["shared_dip"]["summary"], "yellow")


def _score(account: Json) -> Text:
    label = {"unknown": f"{account['risk']}?", "churned": "left"}.get(account["level"], account["risk"])
    return text(label, LEVEL_STYLES[account["level"]])


def _why(account: Json) -> Text:
    lines = [text(reason) for reason in account["reasons"]]
    if account["missing"]:
        lines.append(text(f"Missing: {', '.join(account['missing'])}", "dim"))
    return Text("\n").join(lines or [text("No warning signs", "dim")])


def _dollars(amount: float | None) -> str:
    return format_money(amount and round(amount))


def _seats(seats: Sequence[int | None]) -> str:
    return " ".join("·" if count is None else str(count) for count in seats)


def _table(*columns: Column) -> Table:
    return Table(*columns, box=None, expand=True, pad_edge=False, padding=(0, 1), header_style="dim")


def _print_pairs(pairs: Sequence[tuple[Any, Any]]) -> None:
    grid = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for pair in pairs:
        grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in pair))
    console().print(grid)


def _say(message: str, style: str = "") -> None:
    console().print(text(message, style))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})" if whole else "none"


def _some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")
