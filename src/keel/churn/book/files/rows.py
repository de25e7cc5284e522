"""Each kind of file as rows for the book. A row holds only the columns that its file has."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from keel.churn.book import records
from keel.churn.book.files import values
from keel.churn.book.files.cells import Cells, required
from keel.churn.book.files.restrictions import read_restrictions
from keel.churn.book.files.sheets import quote
from keel.churn.book.names import plain_name, short_name
from keel.churn.diagnosis.weeks import Series

Row = dict[str, Any]

INVOICE_STATUSES = records.FAILED_STATUSES | records.OVERDUE_STATUSES | records.OPEN_STATUSES | records.SETTLED_STATUSES
DEPARTED = frozenset({"churned", "canceled", "cancelled", "lost", "former customer", "inactive", "terminated"})


class KnownAccounts:
    """Finds the account that a row of another file means, by id or else by an unambiguous name."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def find(self, text: str) -> str | None:
        for account_id in (text, values.without_point(text)):
            if account_id in self._names:
                return account_id
        exact, plain, short = self._spellings
        # Either side may leave out an ending such as Inc, but Acme Inc is not Acme GmbH.
        name = plain_name(text)
        matches = exact.get(text.casefold()) or plain.get(name) or short.get(name) or plain.get(short_name(text))
        if matches and len(matches) > 1:
            raise values.BadValue("which is the name of several accounts", "Use the account's id.")
        return min(matches) if matches else None

    @cached_property
    def _spellings(self) -> list[dict[str, set[str]]]:
        exact, plain, short = indexes = [defaultdict[str, set[str]](set) for _ in range(3)]
        for account_id, name in self._names.items():
            exact[account_id.casefold()].add(account_id)
            for index, spelling in ((exact, name.casefold()), (plain, plain_name(name)), (short, short_name(name))):
                if spelling:
                    index[spelling].add(account_id)
        return list(indexes)

    def id_for(self, name: str) -> str:
        """For an accounts file without ids: the id of the account so named, or else one made from the name."""
        return self.find(name) or values.parse_id(plain_name(name))

    def require(self, text: str) -> str:
        if account_id := self.find(text):
            return account_id
        raise values.BadValue(
            "which is not an account in the book" if text else "but every row needs one",
            "Correct it, add the account to the accounts file, or pass --skip-unknown to leave such rows out.",
        )


def without_unknown(cells: Cells, known: KnownAccounts, notes: list[str]) -> Cells:
    sheet, column = cells.sheet, cells.sheet["account_id"]
    wanted = np.array([found is not None for found in cells.distinct(column, known.find)], dtype=bool)[column.codes]
    if not wanted.all():
        names = ", ".join(map(quote, column.keep(~wanted).texts[:3]))
        notes.append(f"{sheet.source}: rows left out for unknown accounts: {(~wanted).sum():,}, such as {names}.")
    return Cells(sheet.keep(wanted), cells.options)


def account_rows(cells: Cells, known: KnownAccounts, notes: list[str]) -> list[Row]:
    parsers: dict[str, Callable[[str], Any]] = {
        "name": _one_line,
        "contact_email": values.parse_email,
        "owner": _optional,
        "timezone": values.parse_timezone,
        "stripe_customer_id": _optional,
        "domain": values.parse_domain,
    }
    columns: dict[str, list[Any]] = {"account_id": _account_ids(cells, known, notes)}
    columns |= {name: cells.read(name, parse) for name, parse in parsers.items() if name in cells}
    columns |= _dates(cells, "renewal_date", "last_contacted", "churned_at")
    if "tags" in cells:
        columns["tags"] = cells.lists("tags")
    if revenue := next((name for name in ("mrr", "arr") if name in cells), None):
        amounts = cells.read(revenue, cells.number_parser(revenue))
        columns["mrr"] = amounts if revenue == "mrr" else [yearly and round(yearly / 12, 2) for yearly in amounts]
        if any(currencies := cells.currencies(revenue)) or "currency" in cells:
            columns["currency"] = currencies
    elif "currency" in cells:
        columns["currency"] = cells.read("currency", values.parse_currency)
    columns["restrictions"] = read_restrictions(cells, notes)
    if "churned_at" not in cells:
        notes.extend(_unheeded_departures(cells))
    return _unique_rows(cells, columns, "account_id")


def _account_ids(cells: Cells, known: KnownAccounts, notes: list[str]) -> list[str]:
    sheet = cells.sheet
    if sheet.positions["account_id"] != sheet.positions.get("name"):
        return cells.read("account_id", values.parse_id)
    notes.append(
        f"{sheet.source}: accounts are known by {quote(sheet['name'].header)}."
        ' If another column holds their ids, pass --map account_id="Its header".'
    )
    return cells.read("account_id", known.id_for)


def _unheeded_departures(cells: Cells) -> Iterator[str]:
    """A former customer has no usage, and so would rank as a customer in trouble."""
    for column in cells.sheet.columns:
        if said := next((text for text in column.texts if records.words(text) in DEPARTED), None):
            yield (
                f"{cells.sheet.source}: {quote(column.header)} says {quote(said)} of some accounts, but they count as"
                " customers until they have a churned_at date."
            )


def ticket_rows(cells: Cells, known: KnownAccounts) -> list[Row]:
    columns: dict[str, list[Any]] = {
        "id": cells.read("ticket_id", values.parse_id),
        "account_id": cells.read("account_id", known.require),
        "created_at": cells.read("created_at", required(cells.date_parser("created_at"))),
        **_dates(cells, "closed_at"),
    }
    parsers: dict[str, Callable[[str], Any]] = {"title": _one_line, "description": str, "status": _one_line}
    columns |= {name: cells.read(name, parse) for name, parse in parsers.items() if name in cells}
    if "labels" in cells:
        columns["labels"] = cells.lists("labels")
    return _unique_rows(cells, columns, "id", "account_id")


def invoice_rows(cells: Cells, known: KnownAccounts) -> list[Row]:
    columns: dict[str, list[Any]] = {
        "id": cells.read("invoice_id", values.parse_id),
        "account_id": cells.read("account_id", known.require),
        "amount": cells.read("amount", required(cells.number_parser("amount", signed=True))),
        "currency": cells.currencies("amount"),
        "status": cells.read("status", _invoice_status),
        **_dates(cells, "due_date"),
    }
    return _unique_rows(cells, columns, "id", "account_id")


def usage_series(cells: Cells, known: KnownAccounts) -> Iterator[tuple[str, Series]]:
    """Millions of rows, so they stay in arrays throughout."""
    sheet = cells.sheet
    names, owners = np.unique(cells.distinct(sheet["account_id"], known.require), return_inverse=True)
    dates = cells.distinct(sheet["date"], required(cells.date_parser("date")))
    counts = cells.distinct(sheet["active_seats"], cells.number_parser("active_seats", whole=True))
    owner = owners[sheet["account_id"].codes]
    days = np.array([day.toordinal() for day in dates], dtype=np.int64)[sheet["date"].codes]
    seats = np.array(counts, dtype=float)[sheet["active_seats"].codes]

    rows = np.flatnonzero(~np.isnan(seats))  # An empty cell is a gap.
    key = (owner << 32 | days)[rows]
    order = np.argsort(key, kind="stable")
    rows, starts = rows[order], np.flatnonzero(np.diff(key[order], prepend=-1))
    if len(starts) < len(rows):
        _refuse_two_readings(cells, rows, starts, seats)
    # Of several readings at different times of one day, the busiest stands.
    owner, days, seats = owner[rows[starts]], days[rows[starts]], np.maximum.reduceat(seats[rows], starts)
    edges = np.searchsorted(owner, np.arange(len(names) + 1)).tolist()
    for name, start, end in zip(names.tolist(), edges, edges[1:], strict=False):
        if start < end:
            yield name, Series(days[start:end], seats[start:end])


def _refuse_two_readings(cells: Cells, rows: Any, starts: Any, seats: Any) -> None:
    sheet = cells.sheet
    repeats = np.setdiff1d(np.arange(len(rows)), starts, assume_unique=True)
    earlier, later = rows[repeats - 1], rows[repeats]
    clash = (seats[earlier] != seats[later]) & (sheet["date"].codes[earlier] == sheet["date"].codes[later])
    if clash.any():
        first, second = earlier[clash.argmax()], later[clash.argmax()]
        raise sheet.refuse(
            second,
            f"{seats[second]:g} seats, but row {sheet.numbers[first]} gives {seats[first]:g} for that account and date",
            "Keep one reading for each account and date.",
        )


def _unique_rows(cells: Cells, columns: dict[str, list[Any]], *key: str) -> list[Row]:
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    first: dict[tuple[str, ...], int] = {}
    for at, identity in enumerate(zip(*(columns[name] for name in key), strict=True)):
        earlier = first.setdefault(identity, at)
        if earlier != at and rows[earlier] != rows[at]:
            differing = next(name for name in columns if rows[earlier][name] != rows[at][name])
            raise cells.sheet.refuse(
                at,
                f"{quote(identity[0])} is also in row {cells.sheet.numbers[earlier]}, and they differ in {differing}",
                "Keep one of the two rows.",
            )
    return [rows[at] for at in first.values()]


def _dates(cells: Cells, *names: str) -> dict[str, list[Any]]:
    return {name: cells.read(name, cells.date_parser(name)) for name in names if name in cells}


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _optional(text: str) -> str | None:
    return None if values.is_nothing(text) else _one_line(text)


def _invoice_status(text: str) -> str:
    if records.words(text) not in INVOICE_STATUSES:
        raise values.BadValue(
            "which does not say whether it was paid", "Use paid, open, failed, overdue, uncollectible, void or draft."
        )
    return records.words(text).replace(" ", "_")
