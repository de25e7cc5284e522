"""A small invented book with one account for each situation, dated relative to today."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from keel.churn.book.records import Account, Invoice, Reading, Ticket, Usage

# id: name, contact, owner, MRR, days to renewal, tags
ACCOUNTS = {
    "acme": ("Acme Robotics", "dana", "Priya Shah", 6800, 41, ("enterprise",)),
    "borealis": ("Borealis Health", "it", "Marcus Lee", 4200, 75, ("do-not-contact",)),
    "cobalt": ("Cobalt Freight", "ops", "Priya Shah", 3100, 140, ()),
    "driftwood": ("Driftwood Media", "accounts", "Elena Ruiz", 1450, 200, ()),
    "evergreen": ("Evergreen Schools", "admin", "Marcus Lee", 2300, 110, ()),
    "foxglove": ("Foxglove Labs", "sam", "Elena Ruiz", 1900, 230, ()),
    "granite": ("Granite Insurance", "lee", "Priya Shah", 9400, 18, ("enterprise",)),
    "harbor": ("Harbor Design", "studio", "Elena Ruiz", 780, 290, ()),
    "ironwood": ("Ironwood Energy", "tools", "Marcus Lee", 3600, 170, ()),
}
# Weekly active seats; the last reading is today's.
SEATS = {
    "acme": (312, 305, 318, 297, 241, 186, 142, 119),
    "borealis": (181, 178, 184, 180, 183, 179, 182, 180, 151, 128, 109, 96),
    "cobalt": (140, 143, 139, 142, 141, 144, 140, 142, 141, 122, 108, 99),
    "driftwood": (61, 63, 60, 62, 64, 61, 63, 62, 60, 63, 62, 63),
    "evergreen": (118, 121, 119, 122, 120, 118, 121, 108, 97, 88, 80, 73),
    "foxglove": (88, 90, 87, 91, 89, 90, 89, 76, 67, 62, 59, 57),
    "granite": (402, 398, 405, 401, 407, 399, 404, 406, 401, 405, 403, 406),
    "harbor": (24, 25, 25, 26, 27, 27, 28, 30, 30, 31, 32, 33),
    "ironwood": (155, 158, 154, 157, 159, 156, 158, 155, 157, 160, 158, 159),
}
# id, account, age in days, title, description, labels
TICKETS = (
    (
        "SUP-101",
        "acme",
        38,
        "SSO login fails after identity provider migration",
        "Since the move to a new identity provider, staff are sent back to the sign-in page in a loop.",
        ("bug",),
    ),
    ("SUP-102", "acme", 5, "CSV export drops the last column", "The monthly export lacks its totals column.", ("bug",)),
    ("SUP-103", "borealis", 31, "Clinicians cannot sign in with SAML", "Half of all attempts are refused.", ("bug",)),
    ("SUP-104", "cobalt", 23, "Dispatch board is very slow", "It takes a minute to load.", ("escalation",)),
    ("SUP-105", "foxglove", 6, "Calendar integration skips recurring events", "Only the first event syncs.", ()),
    ("SUP-106", "ironwood", 12, "Download icon is misaligned", "It sits too low in the toolbar.", ()),
)
FAILED_PAYMENT = "driftwood"


@dataclass(frozen=True)
class SampleBook:
    accounts: list[Account]
    usage: list[Usage]
    tickets: list[Ticket]
    invoices: list[Invoice]

    def write(self, folder: Path) -> None:
        """Save the four CSV files that `keel import` reads."""
        folder.mkdir(parents=True, exist_ok=True)
        _write_csv(
            folder / "accounts.csv",
            "account_id,name,contact_email,owner,tags,mrr,currency,renewal_date,domain",
            (
                (a.id, a.name, a.contact_email, a.owner, ";".join(a.tags), a.mrr, a.currency, a.renewal_date, a.domain)
                for a in self.accounts
            ),
        )
        _write_csv(
            folder / "usage.csv",
            "account_id,date,active_seats",
            ((usage.account_id, *reading) for usage in self.usage for reading in usage.readings),
        )
        _write_csv(
            folder / "tickets.csv",
            "ticket_id,account_id,created_at,title,description,labels,status",
            (
                (t.id, t.account_id, t.created_at, t.title, t.description, ";".join(t.labels), t.status)
                for t in self.tickets
            ),
        )
        _write_csv(
            folder / "invoices.csv",
            "invoice_id,account_id,amount,status,due_date",
            ((i.id, i.account_id, i.amount, i.status, i.due_date) for i in self.invoices),
        )


def sample_book(today: date) -> SampleBook:
    accounts = [
        Account(
            id=key,
            name=name,
            contact_email=f"{contact}@{key}.example",
            owner=owner,
            tags=tags,
            mrr=mrr,
            renewal_date=today + timedelta(days),
            domain=f"{key}.example",
        )
        for key, (name, contact, owner, mrr, days, tags) in ACCOUNTS.items()
    ]
    usage = [
        Usage(
            account_id=key,
            readings=tuple(Reading(today - timedelta(weeks=len(seats) - week), n) for week, n in enumerate(seats, 1)),
        )
        for key, seats in SEATS.items()
    ]
    tickets = [
        Ticket(id=id_, account_id=key, created_at=today - timedelta(age), title=title, description=text, labels=labels)
        for id_, key, age, title, text, labels in TICKETS
    ]
    invoices = [
        Invoice(
            id=f"INV-{number}",
            account_id=account.id,
            amount=account.mrr or 0,
            status="failed" if account.id == FAILED_PAYMENT else "paid",
            due_date=today - timedelta(9),
        )
        for number, account in enumerate(accounts, 2001)
    ]
    return SampleBook(accounts, usage, tickets, invoices)


def _write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])
