"""`keel import`: read and check every file, then update the book in one transaction."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from keel.churn.book import pruning, tables
from keel.churn.book.bulk import bulk_work
from keel.churn.book.files import rows as parse
from keel.churn.book.files.cells import Cells
from keel.churn.book.files.columns import ImportOptions, spelling
from keel.churn.book.files.folder import find_sources, no_accounts_file
from keel.churn.book.files.restrictions import refuse_restrictions
from keel.churn.book.files.rows import KnownAccounts, Row
from keel.churn.book.files.sheets import Sheet, quote, read_sheet
from keel.churn.book.records import IMPORTED
from keel.churn.book.refresh import mark_covered, rank_book
from keel.churn.book.series import load_series, overlay, save_series
from keel.churn.book.store import ACCOUNTS, INVOICES, TICKETS, all_accounts, record_row
from keel.churn.diagnosis.weeks import Series
from keel.churn.wording import count
from keel.runtime.context import Context
from keel.runtime.errors import BadInput

USAGE = "usage"
BATCH = 5000


@dataclass
class Upload:
    """Files that have been read and found sound."""

    rows: dict[str, list[Row]] = field(default_factory=dict)
    usage: dict[str, Series] = field(default_factory=dict)
    headers: dict[str, set[str]] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a person should know about how the files were read."""

    @property
    def counts(self) -> dict[str, int]:
        counts = {kind: len(self.rows.get(kind, ())) for kind in (ACCOUNTS, USAGE, TICKETS, INVOICES)}
        return counts | {USAGE: sum(len(series.days) for series in self.usage.values())}


@bulk_work()
def import_files(context: Context, path: Path, options: ImportOptions, report: Callable[[str], None]) -> Upload:
    upload, now = Upload(), context.clock.now()
    try:
        _read(context, path, options, upload, report)
    except BadInput:
        # A file that was passed over is often why another cannot be read.
        for note in upload.notes:
            report(note)
        raise
    report("Saving and ranking")
    with tables.writing(context) as connection:
        for kind, rows in upload.rows.items():
            _save_records(connection, kind, rows, upload.headers[kind], now)
        _save_usage(connection, upload.usage, now)
        if stale := pruning.left_out(connection, upload.rows):
            _note_left_out(stale, upload, pruned=options.prune)
            if options.prune:
                pruning.prune(connection, stale)
        mark_covered(connection, upload.rows.keys() & {TICKETS, INVOICES})
        rank_book(context, connection)
    return upload


def _read(context: Context, path: Path, options: ImportOptions, upload: Upload, report: Callable[[str], None]) -> None:
    sources = find_sources(path, options, upload.notes)
    names = {account.id: account.name for account in all_accounts(context)}
    if ACCOUNTS not in sources and not names:
        raise no_accounts_file(path)
    for kind, source in sources.items():
        report(f"Reading {source}")
        cells = Cells(read_sheet(source, options, upload.notes), options)
        upload.headers[kind] = {spelling(column.header) for column in cells.sheet.columns}
        upload.files.append(str(source))
        if kind == ACCOUNTS:
            upload.rows[kind] = parse.account_rows(cells, KnownAccounts(names), upload.notes)
            names |= {
                row["account_id"]: row.get("name") or names.get(row["account_id"], "") for row in upload.rows[kind]
            }
        else:
            _read_activity(cells, KnownAccounts(names), upload)
        _note_unused_columns(cells.sheet, upload)
    headers = set().union(*upload.headers.values())
    if unmatched := [header for header in options.mapping if spelling(header) not in headers]:
        raise BadInput(f"--map names {quote(unmatched[0])}, but no file has that header", fix="Check its spelling.")
    tomorrow = context.clock.now().date().toordinal() + 1
    if early := sum(series.days[-1] > tomorrow for series in upload.usage.values()):
        upload.notes.append(f"Accounts with usage dated in the future, which counts only from then: {early:,}.")


def _read_activity(cells: Cells, known: KnownAccounts, upload: Upload) -> None:
    refuse_restrictions(cells)
    if cells.options.skip_unknown:
        cells = parse.without_unknown(cells, known, upload.notes)
    kind = cells.sheet.source.kind
    if kind == USAGE:
        upload.usage = dict(parse.usage_series(cells, known))
    else:
        upload.rows[kind] = (parse.ticket_rows if kind == TICKETS else parse.invoice_rows)(cells, known)


def _note_unused_columns(sheet: Sheet, upload: Upload) -> None:
    used = {spelling(sheet.columns[at].header) for at in sheet.positions.values()}
    for row in upload.rows.get(sheet.source.kind, [])[:1]:
        used.update(row.get("restrictions", ()))
    unused = [quote(one.header) for one in sheet.columns if one.header and spelling(one.header) not in used]
    if unused:
        more = f" and {len(unused) - 8} more" if len(unused) > 8 else ""
        upload.notes.append(f"{sheet.source}: columns not used: {', '.join(unused[:8])}{more}.")


def _note_left_out(stale: Mapping[str, Sequence[pruning.Key]], upload: Upload, *, pruned: bool) -> None:
    what = ", ".join(
        f"{count(len(keys), kind.removesuffix('s'))} (such as {quote(keys[0][1] or keys[0][0])})"
        for kind, keys in stale.items()
    )
    upload.notes.append(
        f"Removed, as these files no longer have them: {what}."
        if pruned
        else f"Kept from earlier imports, though not in these files: {what}. Importing with --prune removes them."
    )


def _save_records(connection: sa.Connection, kind: str, rows: Sequence[Row], headers: set[str], now: datetime) -> None:
    """A column that the file lacks keeps its old value, so that a narrower export cannot erase a tag."""
    column = tables.records.c
    own = (column.kind == kind, column.source == IMPORTED)
    saved = connection.execute(sa.select(column.account_id, column.id, column.fields).where(*own))
    ids = {row.get("id", row["account_id"]) for row in rows}
    # By id alone, so that a ticket which has moved to another account leaves the first.
    replaced = {(account, id_): fields for account, id_, fields in saved if (id_ or account) in ids}
    if replaced:
        key = (column.account_id == sa.bindparam("account"), column.id == sa.bindparam("record"))
        keys = [{"account": account, "record": id_} for account, id_ in replaced]
        connection.execute(tables.records.delete().where(*own, *key), keys)
    read_at = now.isoformat()

    def updated(row: Row) -> Row:
        stored = replaced.get((row["account_id"], row.get("id", "")))
        old = json.loads(stored) if stored else {}
        # Only the column that imposed a restriction can lift it.
        standing = {header: tag for header, tag in old.get("restrictions", {}).items() if header not in headers}
        imposed = {header: tag for header, tag in row.get("restrictions", {}).items() if tag}
        return {**old, **row, "restrictions": standing | imposed, "read_at": read_at}

    for start in range(0, len(rows), BATCH):
        batch = [record_row(kind, IMPORTED, updated(row)) for row in rows[start : start + BATCH]]
        tables.insert_rows(connection, tables.records, batch)


def _save_usage(connection: sa.Connection, usage: Mapping[str, Series], now: datetime) -> None:
    own = tables.usage.c.source == IMPORTED
    saved = set(connection.scalars(sa.select(tables.usage.c.account_id).where(own)))
    for ids in _batches(list(usage)):
        earlier = {}
        if again := saved.intersection(ids):
            earlier = load_series(connection, own, tables.usage.c.account_id.in_(again))
            connection.execute(tables.usage.delete().where(own, tables.usage.c.account_id.in_(again)))
        merged = {id_: overlay(earlier[id_], usage[id_]) if id_ in earlier else usage[id_] for id_ in ids}
        save_series(connection, IMPORTED, merged, now)


def _batches(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))
