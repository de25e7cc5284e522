"""One account as Keel sees it on one day: its combined records, its risk and its diagnosis."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from keel.churn.book.records import Account, Invoice, Reading, Ticket, Usage
from keel.churn.diagnosis.findings import Diagnosis

AT_RISK = 25
HIGH_RISK = 50
SPARKLINE_WEEKS = 12
BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True, slots=True)
class Reason:
    signal: str
    """One of usage, payments, cancellation, renewal, tickets and escalation."""
    points: int
    text: str


@dataclass(frozen=True, slots=True)
class Risk:
    score: int
    reasons: tuple[Reason, ...]
    missing: tuple[str, ...]
    """What could not be scored: any of usage, invoices, tickets, renewal, mrr and "exchange rate"."""
    revenue_at_risk: float | None
    """MRR times the score as a share, in US dollars a month. None without an MRR or an exchange rate."""
    level: str
    """One of high, medium, low, unknown (a low score without usage data) and churned."""

    @property
    def at_risk(self) -> bool:
        return self.score >= AT_RISK


@dataclass(frozen=True, slots=True)
class Snapshot:
    as_of: date
    account: Account
    """Imported and live records combined."""
    billing: Account
    """The record that gave the MRR: cite its source, URL and reading time for money and renewal."""
    mrr_usd: float | None
    usage: Usage | None
    """One reading a week, oldest first."""
    tickets: tuple[Ticket, ...]
    """Open and closed, oldest first."""
    invoices: tuple[Invoice, ...]
    risk: Risk
    diagnosis: Diagnosis

    @property
    def readings(self) -> tuple[Reading, ...]:
        return self.usage.readings if self.usage else ()

    @property
    def open_tickets(self) -> tuple[Ticket, ...]:
        return tuple(ticket for ticket in self.tickets if ticket.is_open)

    @property
    def unpaid_invoices(self) -> tuple[Invoice, ...]:
        return tuple(invoice for invoice in self.invoices if invoice.problem(self.as_of))

    def summary(self) -> dict[str, Any]:
        """The account as `keel accounts --json` lists it."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """The summary, and the records behind it."""
        raise NotImplementedError
