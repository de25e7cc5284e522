"""The `keel` command."""

import sys
from collections.abc import Collection
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from keel.cli.common import printable
from keel.runtime.errors import BadInput, KeelError

# Command name: the module in this package and its function or Typer group. `--help` keeps this order.
COMMANDS = {
    "demo": "start:demo",
    "init": "start:init",
    "import": "book:import_",
    "sync": "sync:sync",
    "accounts": "book:accounts",
    "causes": "book:causes",
    "backtest": "book:backtest",
    "rescue": "rescue:rescue",
    "outcomes": "rescue:outcomes",
    "discover": "work:discover",
    "run": "work:run",
    "cite": "citations:cite",
    "status": "tasks:status",
    "workflow": "tasks:workflow",
    "review": "review:review",
    "approve": "decisions:approve",
    "reject": "decisions:reject",
    "snooze": "decisions:snooze",
    "replay": "decisions:replay",
    "retry": "decisions:retry",
    "resolve": "decisions:resolve",
    "ledger": "tasks:ledger",
    "traces": "traces:traces",
    "investigate": "traces:investigate",
    "serve": "console:serve",
    "user": "console:user",
    "worker": "work:worker",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "preflight": "apps:preflight",
    "seed": "sync:seed",
    "eval": "evals:app",
    "sandbox": "apps:sandbox",
}


def build(names: Collection[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(name="keel", no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in names:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(import_module(f"keel.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show a sparkline.
    # Building only the command that was asked for keeps start-up short.
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build(asked or COMMANDS)(prog_name="keel")
    except KeelError as error:
        _fail(error.message, error.fix, code=2 if isinstance(error, BadInput) else 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        from sqlalchemy.exc import DBAPIError

        if not isinstance(error, DBAPIError):
            raise
        _fail(
            f"The database could not be used: {str(error.orig).splitlines()[0]}",
            "Check KEEL_HOME or KEEL_DATABASE_URL, and that the disk has room. Nothing already recorded is lost.",
        )


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"keel {version('keel-runtime')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A model investigates and proposes. Keel applies policy, waits for you, writes once and keeps the receipts.

    New here? Try `keel demo`, then `keel init`.
    """


def _fail(message: str, fix: str = "", *, code: int = 1) -> NoReturn:
    typer.secho(f"Error: {printable(message)}", fg="red", err=True)
    if fix:
        typer.echo(printable(fix), err=True)
    sys.exit(code)
