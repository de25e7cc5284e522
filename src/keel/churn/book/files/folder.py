"""Which file of a folder, or sheet of a workbook, holds which kind of record."""

from pathlib import Path

from keel.churn.book.files.columns import HEADERS
from keel.churn.book.files.sheets import Source, open_workbook
from keel.churn.book.records import words
from keel.runtime.errors import BadInput

READABLE = (".csv", ".tsv", ".txt", ".xlsx")
OTHER_SPREADSHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
KINDS = {name: kind for kind in HEADERS for name in (kind, kind.removesuffix("s"))}


def find_sources(path: Path, notes: list[str]) -> dict[str, Source]:
    try:
        files = sorted(path.iterdir()) if not path.is_file() else [path]
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", fix="Name the folder with your exports.") from None
    # Office and macOS leave hidden companions beside a file.
    files = [file for file in files if file.is_file() and not file.name.startswith((".", "~$"))]
    candidates = [source for file in files for source in _sources_in(file, notes)]
    sources = {}
    for kind in HEADERS:
        named = [source for source in candidates if source.kind == kind]
        readable = [source for source in named if source.path.suffix.lower() in READABLE]
        if named and not readable:
            raise BadInput(f"Keel cannot read {named[0]}", fix="Save it as xlsx or CSV.")
        if len(readable) > 1:
            raise BadInput(f"Both {readable[0]} and {readable[1]} look like the {kind} file", fix="Move one away.")
        if readable:
            sources[kind] = readable[0]
    if not sources:
        raise BadInput(
            f"Found no accounts file in {path.name or path}",
            fix="Name the files accounts, usage, tickets and invoices, each ending in .csv or .xlsx.",
        )
    return sources


def _sources_in(file: Path, notes: list[str]) -> list[Source]:
    suffix = file.suffix.lower()
    if suffix not in READABLE + OTHER_SPREADSHEETS:
        return []
    sources = [Source(kind, file)] if (kind := _kind(file.stem)) else []
    if suffix == ".xlsx":
        with open_workbook(file) as book:
            sheets = [Source(kind, file, title) for title in book.sheetnames if (kind := _kind(title))]
        sources = sheets if len({sheet.kind for sheet in sheets}) > 1 or not sources else sources
    if not sources and suffix != ".txt":
        notes.append(f"{file.name}: not read, as its name is not accounts, usage, tickets or invoices.")
    return sources


def _kind(name: str) -> str | None:
    """The last word that names a kind, so that "account usage" is usage."""
    return next((KINDS[word] for word in reversed(words(name).split()) if word in KINDS), None)
