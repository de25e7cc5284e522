"""Backup and restore."""

from pathlib import Path
from typing import Annotated

import typer

from keel.cli import render
from keel.cli.common import AsJson, open_keel, print_json


def backup(
    file: Annotated[Path | None, typer.Argument(help="Where to write it; KEEL_HOME/backups by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Copy the whole database to one file, while work goes on."""
    from keel.service.backup import back_up

    with open_keel() as context:
        path = file or context.config.home / "backups" / f"keel-{context.clock.now():%Y%m%d-%H%M%S}.db"
        _report(f"Backed up to {path}", path, back_up(context, path), as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `keel backup` wrote.")], as_json: AsJson = False
) -> None:
    """Load a backup into an empty database, of either kind.

    To move to PostgreSQL: stop Keel, back up, set KEEL_DATABASE_URL, and restore.
    """
    from keel.service import backup

    with open_keel() as context:
        _report(f"Restored {file}", file, backup.restore(context, file), as_json)


def _report(what: str, path: Path, rows: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json({"path": str(path), "rows": rows})
    else:
        render.say(f"{what}: {rows['tasks']:,} tasks, {rows['events']:,} events, {sum(rows.values()):,} rows in all.")
