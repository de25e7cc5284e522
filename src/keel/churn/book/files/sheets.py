"""From a CSV file or a worksheet to columns of text. Each distinct value is kept, and later parsed, once."""

import csv
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, count, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keel.churn.book.files.columns import REQUIRED, ImportOptions, dated_columns, match_columns, spelling
from keel.churn.book.files.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS, MAX_WORKBOOK_BYTES
from keel.runtime.errors import BadInput

HEADER_WITHIN = 30
CHUNK = 2000
TOTAL = re.compile(r"(grand |sub ?)?totals?:?|sum", re.IGNORECASE)

Codes = NDArray[np.int32]
Tops = dict[str, list[list[str]]]
"""A file's first rows, for each way of reading it: by separator, or by worksheet."""


@dataclass(frozen=True)
class Source:
    """Where one kind of record is to be read from."""

    kind: str
    path: Path
    worksheet: str | None = None

    def __str__(self) -> str:
        return f"{self.path.name} [{self.worksheet}]" if self.worksheet else self.path.name


@dataclass(frozen=True)
class Column:
    header: str
    texts: list[str]
    """Each distinct value, trimmed."""
    codes: Codes
    """For each row, its place in `texts`."""

    def keep(self, rows: NDArray[np.bool_]) -> "Column":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column(self.header, [self.texts[code] for code in used.tolist()], codes.astype(np.int32))

    def holds(self, text: str) -> NDArray[np.bool_]:
        return np.array([own == text for own in self.texts], dtype=bool)[self.codes]


@dataclass(frozen=True)
class Sheet:
    source: Source
    columns: list[Column]
    positions: dict[str, int]
    """Where each of Keel's columns is."""
    numbers: Codes
    """Each row's number, as a spreadsheet shows it."""

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.positions[name]]

    def keep(self, rows: NDArray[np.bool_]) -> "Sheet":
        if rows.all():
            return self
        return Sheet(self.source, [column.keep(rows) for column in self.columns], self.positions, self.numbers[rows])

    def refuse(self, row: int, cause: str, fix: str) -> BadInput:
        return BadInput(f"{self.source}, row {self.numbers[row]}: {cause}", fix=fix)

    def refuse_value(self, column: Column, code: int, cause: str, fix: str) -> BadInput:
        row = int((column.codes == code).argmax())
        return self.refuse(row, f"{quote(column.header)} is {quote(column.texts[code])}, {cause}", fix)


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…") if text else "empty"


def read_sheet(source: Source, options: ImportOptions, notes: list[str]) -> Sheet:
    try:
        if source.path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{source} is over {MAX_FILE_BYTES // 10**6} MB", fix="Import it in parts.")
        read = _read_workbook if source.path.suffix.lower() == ".xlsx" else _read_csv
        return _one_reading_a_row(_without_furniture(read(source, options), notes))
    except UnicodeError:
        raise BadInput(
            f"{source} is not {options.encoding.removesuffix('-sig').upper()} text",
            fix='Save it as "CSV UTF-8", or name its encoding, as in --encoding cp1252 or --encoding utf-16.',
        ) from None
    except OSError as error:
        raise BadInput(f"Cannot read {source}: {error.strerror}", fix="Check the file and try again.") from None


def first_rows(path: Path, encoding: str) -> Tops:
    if path.suffix.lower() == ".xlsx":
        with open_workbook(path) as book:
            return {sheet.title: list(islice(_cells(sheet), HEADER_WITHIN)) for sheet in book.worksheets}
    with path.open(encoding=encoding, newline="") as file:
        head = file.read(csv.field_size_limit()).splitlines(keepends=True)
    return {mark: list(islice(csv.reader(head, delimiter=mark), HEADER_WITHIN)) for mark in ",;\t|"}


def columns_in(kind: str, row: Sequence[str], options: ImportOptions) -> set[str]:
    """Which of Keel's columns a file would have, if this row were its header."""
    found = match_columns(kind, row[:MAX_COLUMNS], options.mapping)
    return {*found, *(("date", "active_seats") if dated_columns(kind, row[:MAX_COLUMNS], found) else ())}


def _read_csv(source: Source, options: ImportOptions) -> Sheet:
    delimiter, header_at = _find_header(source, first_rows(source.path, options.encoding), options)
    with source.path.open(encoding=options.encoding, newline="") as file:
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            return _to_columns(source, rows, header_at, options)
        except csv.Error as error:
            raise BadInput(
                f"{source}, row {rows.line_num}: {error}",
                fix="Look for a stray or unclosed quotation mark on or above that line.",
            ) from None


def _read_workbook(source: Source, options: ImportOptions) -> Sheet:
    with open_workbook(source.path) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets if source.worksheet in (None, sheet.title)}
        tops = {title: list(islice(_cells(sheet), HEADER_WITHIN)) for title, sheet in sheets.items()}
        title, header_at = _find_header(source, tops, options)
        return _to_columns(source, _cells(sheets[title]), header_at, options)


@contextmanager
def open_workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise BadInput(f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES // 10**6} MB", fix="Save it as CSV.")
            yield load_workbook(file, read_only=True, data_only=True)
    # Malformed XML is a SyntaxError, and a missing part a KeyError.
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, TypeError, ValueError):
        raise BadInput(
            f"{path.name} is not a readable xlsx workbook", fix="Save it again as xlsx, without a password, or as CSV."
        ) from None


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some tools record the wrong size, which would cut the sheet short.
    return ([_cell_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # With many decimals, 1.234 cannot be mistaken for thousands.
        return str(int(cell)) if cell.is_integer() else f"{cell:.8f}"
    if isinstance(cell, date):
        return cell.isoformat()
    return "" if cell is None else str(cell)


def _find_header(source: Source, tops: Tops, options: ImportOptions) -> tuple[str, int]:
    """Of several ways to read the first rows, the way and the row with the most columns that Keel knows."""
    required = REQUIRED[source.kind]
    candidates = [
        (way, at, row, columns_in(source.kind, row, options))
        for way, rows in tops.items()
        for at, row in enumerate(rows)
        if any(cell.strip() for cell in row)
    ]
    if not candidates:
        raise BadInput(f"{source} is empty", fix=f"It needs a header with {', '.join(required)}.")
    way, at, row, found = max(candidates, key=lambda it: (it[3] >= {*required}, len(it[3]), -it[1], len(it[2])))
    if lacking := [column for column in required if column not in found]:
        raise BadInput(
            f"{source}, row {at + 1}: the header has no {' or '.join(lacking)} column"
            f" (it has {', '.join(map(quote, row[:12]))})",
            fix=f'Add or rename the column, or pass --map {lacking[0]}="Your header".',
        )
    if len(row) > MAX_COLUMNS:
        raise BadInput(f"{source} has over {MAX_COLUMNS:,} columns", fix="Delete those that Keel does not use.")
    return way, at


def _to_columns(source: Source, rows: Iterator[list[str]], header_at: int, options: ImportOptions) -> Sheet:
    header = [name.strip() for name in next(islice(rows, header_at, None))]
    seen: list[dict[str, int]] = [defaultdict(count().__next__) for _ in header]
    parts: list[list[Codes]] = [[np.zeros(0, np.int32)] for _ in header]
    numbers = [np.zeros(0, np.int32)]
    for number in count(header_at + 2, CHUNK):
        if not (chunk := list(islice(rows, CHUNK))):
            break
        if not any(map(any, chunk)):  # A spreadsheet can end in a million empty rows.
            continue
        if set(map(len, chunk)) != {len(header)}:
            chunk = list(_evened(source, chunk, len(header), number))
        for at, (codes, part) in enumerate(zip(seen, parts, strict=True)):
            part.append(np.fromiter(map(codes.__getitem__, map(itemgetter(at), chunk)), np.int32, len(chunk)))
        numbers.append(np.arange(number, number + len(chunk), dtype=np.int32))
        if (len(numbers) - 2) * CHUNK + len(chunk) > MAX_ROWS[source.kind]:
            raise BadInput(f"{source} has over {MAX_ROWS[source.kind]:,} rows", fix="Import it in parts.")
    columns = [
        Column(name, [text.replace("\0", "").strip().strip("\u200b\ufeff") for text in codes], np.concatenate(part))
        for name, codes, part in zip(header, seen, parts, strict=True)
    ]
    positions = match_columns(source.kind, header, options.mapping)
    for at in positions.values():
        if sum(spelling(name) == spelling(header[at]) for name in header) > 1 and at not in _list_columns(positions):
            raise BadInput(
                f"{source}, row {header_at + 1}: two columns are named {quote(header[at])}", fix="Delete or rename one."
            )
    return Sheet(source, columns, positions, np.concatenate(numbers))


def _list_columns(positions: dict[str, int]) -> list[int]:
    """Some tools repeat a column for each tag."""
    return [at for name, at in positions.items() if name in ("tags", "labels")]


def _evened(source: Source, rows: Iterable[list[str]], width: int, first: int) -> Iterator[list[str]]:
    for number, row in enumerate(rows, first):
        if any(cell.strip() for cell in row[width:]):
            raise BadInput(
                f"{source}, row {number}: it has {len(row)} cells, but the header has {width}",
                fix="Put quotation marks around any value that holds the separator, or name the extra column.",
            )
        yield row + [""] * (width - len(row))


def _without_furniture(sheet: Sheet, notes: list[str]) -> Sheet:
    """Drop empty rows, repeats of the header, and a total or a remark under the table."""
    blank, repeated = np.ones(len(sheet.numbers), bool), np.ones(len(sheet.numbers), bool)
    for column in sheet.columns:
        blank &= column.holds("")
        repeated &= column.holds(column.header)
    wanted = ~blank & ~repeated
    for row in np.flatnonzero(wanted)[:0:-1][:5].tolist():
        if not _is_footer([column.texts[column.codes[row]] for column in sheet.columns]):
            break
        wanted[row] = False
        notes.append(f"{sheet.source}, row {sheet.numbers[row]}: left out, as a total or remark under the table.")
    return sheet.keep(wanted)


def _one_reading_a_row(sheet: Sheet) -> Sheet:
    """Usage that has a column for each date, as if it had a row for each."""
    dated = dated_columns(sheet.source.kind, [column.header for column in sheet.columns], sheet.positions)
    if not dated:
        return sheet
    weeks = [sheet.columns[at] for at in dated]
    starts = accumulate((len(week.texts) for week in weeks), initial=0)
    seats = np.concatenate([week.codes + start for week, start in zip(weeks, starts, strict=False)])
    days = np.arange(len(weeks), dtype=np.int32).repeat(len(sheet.numbers))
    others = {at: one for at, one in enumerate(sheet.columns) if at not in dated}
    columns = [
        Column("date", [week.header for week in weeks], days),
        Column("seats", [text for week in weeks for text in week.texts], seats),
        *(Column(one.header, one.texts, np.tile(one.codes, len(weeks))) for one in others.values()),
    ]
    positions = {"date": 0, "active_seats": 1, "account_id": 2 + list(others).index(sheet.positions["account_id"])}
    return Sheet(sheet.source, columns, positions, np.tile(sheet.numbers, len(weeks)))


def _is_footer(cells: Sequence[str]) -> bool:
    first, *rest = filter(None, cells)
    if TOTAL.fullmatch(first):
        return not any(re.search(r"[^\W\d]{4}", cell) for cell in rest)
    is_remark = len(first.split()) > 2 or not first[0].isalnum()
    return not rest and len(cells) > 2 and first == cells[0] and is_remark
