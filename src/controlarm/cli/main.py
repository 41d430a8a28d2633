"""The `controlarm` command: its table of subcommands, and how errors become exit statuses."""

import logging
import sys
from importlib import import_module

import typer

from controlarm.core.errors import InputError
from controlarm.core.text import printable

# Each module has a function `command`, or a Typer `app` of subcommands. It imports the API only when called.
COMMANDS = ("audit", "check", "discover", "report", "compare", "reproduce", "calibrate", "export", "list")
GROUPS = ("data", "card")


def build() -> typer.Typer:
    app = typer.Typer(
        help="Run a causal-discovery method beside the controls that a hard reviewer would ask for.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS + GROUPS:
        try:
            module = import_module(f"controlarm.cli.{name}")
        except ModuleNotFoundError:
            continue
        if name in GROUPS:
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("controlarm").setLevel(logging.INFO)
    try:
        build()()
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
