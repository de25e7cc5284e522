"""Which column of a file is which, by Keel's own names, other tools' names and the user's `--map`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from keel.churn.book.files.values import is_date
from keel.churn.book.records import words
from keel.runtime.errors import BadInput

IGNORE, DO_NOT_CONTACT = "ignore", "do_not_contact"

_ACCOUNT_ID = "account id, customer id, company id, organization id, organisation id, org id, client id, workspace id"
_ACCOUNT_NAME = "account name, company name, customer name, company, account, customer, organization, organisation"

# For each file and column, the headers that mean it, the best first.
HEADERS = {
    "accounts": {
        "account_id": f"{_ACCOUNT_ID}, id, account number, customer number, record id",
        "name": f"name, {_ACCOUNT_NAME}, organization name, client, client name",
        "contact_email": "contact email, email, email address, primary email, primary contact email, customer email,"
        " contact email address, billing email",
        "owner": "owner, account owner, csm, customer success manager, account manager, owner name, company owner",
        "tags": "tags, tag, labels, account tags, flags",
        "timezone": "timezone, tz",
        "mrr": "mrr, monthly recurring revenue, monthly revenue, current mrr, mrr amount",
        "arr": "arr, annual recurring revenue, current arr, acv, annual contract value",
        "currency": "currency, currency code, billing currency",
        "renewal_date": "renewal date, renewal, renews, renews on, renews at, next renewal, next renewal date,"
        " contract end, contract end date, contract renewal date, subscription end date",
        "last_contacted": "last contacted, last contacted at, last contacted date, last contact, last contact date,"
        " last touch, last outreach",
        "stripe_customer_id": "stripe customer id, stripe id, stripe customer",
        "domain": "domain, company domain, company domain name, email domain, website",
        "churned_at": "churned at, churned on, churn date, churned date, canceled at, cancelled at, cancellation date",
    },
    "usage": {
        "account_id": f"{_ACCOUNT_ID}, {_ACCOUNT_NAME}, id",
        "date": "date, reading date, usage date, day, week, week ending, week of, week start, timestamp, recorded at,"
        " week starting, week beginning, week commencing, week end, as of, snapshot date",
        "active_seats": "active seats, active users, weekly active users, wau, seats active, seats used, seats, users",
    },
    "tickets": {
        "ticket_id": "ticket id, issue key, issue id, case number, case id, ticket number, ticket, identifier, key, id",
        "account_id": f"{_ACCOUNT_ID}, {_ACCOUNT_NAME}",
        "created_at": "created at, submitted at, opened at, reported at, created, created date, created on,"
        " date created, create date, submitted, opened, date opened, requested, requested at, reported, date",
        "title": "title, subject, summary, ticket name, ticket title",
        "description": "description, body, details",
        "labels": "labels, label, tags, tag",
        "status": "status, state, ticket status",
        "closed_at": "closed at, resolved at, solved at, completed at, closed date, date closed, close date, closed on",
    },
    "invoices": {
        "invoice_id": "invoice id, invoice number, invoice no, invoice, id, number",
        "account_id": f"{_ACCOUNT_ID}, {_ACCOUNT_NAME}",
        "amount": "amount, invoice amount, amount due, total",
        "status": "status, invoice status, payment status, state",
        "due_date": "due date, due, due at, due on, date due",
        "currency": "currency, currency code",
    },
}
REQUIRED = {
    "accounts": ("account_id",),
    "usage": ("account_id", "date", "active_seats"),
    "tickets": ("ticket_id", "account_id", "created_at"),
    "invoices": ("invoice_id", "account_id", "amount", "status"),
}


@dataclass(frozen=True)
class ImportOptions:
    mapping: Mapping[str, str] = field(default_factory=dict)
    """A header, with the column that it holds: `mrr`, `accounts.mrr`, `do_not_contact` or `ignore`."""
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    skip_unknown: bool = False
    """Leave out rows for accounts that are not in the book, instead of refusing the file."""
    prune: bool = False
    """Remove the imported accounts, tickets and invoices that the file of their kind leaves out."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise BadInput(f"{self.encoding!r} is not a text encoding", fix="Try utf-8, cp1252 or utf-16.") from None


def parse_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """`--map` values, written either way round: `mrr=Monthly fee` or `Monthly fee=mrr`."""
    targets = {IGNORE, DO_NOT_CONTACT, *(column for columns in HEADERS.values() for column in columns)}
    targets |= {f"{kind}.{column}" for kind, columns in HEADERS.items() for column in columns}
    mapping = {}
    for pair in pairs:
        left, _, right = (part.strip() for part in pair.partition("="))
        if not (left and right and targets & {left, right}):
            names = ", ".join(sorted(target for target in targets if "." not in target))
            raise BadInput(f"Cannot use --map {pair!r}", fix=f'Write COLUMN="Your header". The columns are: {names}.')
        column, header = (left, right) if left in targets else (right, left)
        mapping[header] = column
    return mapping


def dated_columns(kind: str, header: Sequence[str], found: Mapping[str, int]) -> list[int]:
    """The positions headed by a date, if this is usage laid out with a row for each account."""
    if kind != "usage" or "account_id" not in found or "date" in found:
        return []
    return [at for at, name in enumerate(header) if is_date(name.strip())]


def spelling(header: str) -> str:
    """What two spellings of one header have in common."""
    return words(header).replace(" ", "")


def mapped(kind: str, header: Sequence[str], mapping: Mapping[str, str]) -> dict[int, str]:
    """What the user said about each position of this header."""
    wanted = {spelling(name): target.removeprefix(f"{kind}.") for name, target in mapping.items()}
    known = {*HEADERS[kind], IGNORE, DO_NOT_CONTACT}
    return {at: wanted[spelling(name)] for at, name in enumerate(header) if wanted.get(spelling(name)) in known}


def match_columns(kind: str, header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """The position of each column that the header has."""
    told = mapped(kind, header, mapping)
    found = {column: at for at, column in told.items() if column in HEADERS[kind]}
    free: dict[str, int] = {}
    for at, name in enumerate(header):
        if at not in told:
            free.setdefault(spelling(name), at)
    # A unit in brackets, as in "MRR (USD)", does not change what the column is.
    for at, name in enumerate(header):
        if at not in told and at in free.values():
            free.setdefault(spelling(name.replace("[", "(").partition("(")[0]), at)
    for column, names in HEADERS[kind].items():
        candidates = (free[name] for name in map(spelling, names.split(",")) if name in free)
        position = next((at for at in candidates if at not in found.values()), None)
        if column not in found and position is not None:
            found[column] = position
    if kind == "accounts" and "name" in found:
        found.setdefault("account_id", found["name"])
    if "mrr" in found:
        found.pop("arr", None)
    return found
