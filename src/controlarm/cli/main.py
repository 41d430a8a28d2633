"""The `controlarm` command: its table of subcommands, and how errors become exit statuses."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated

import typer

from controlarm.core.errors import InputError
from controlarm.core.text import printable
from controlarm.core.version import __version__

# Each module has a function `command`, or a Typer `app` of subcommands. It imports the API only when called.
COMMANDS = (
    "audit",
    "benchmark",
    "board",
    "check",
    "discover",
    "report",
    "verify",
    "compare",
    "reproduce",
    "calibrate",
    "export",
    "cache",
    "list",
)
GROUPS = ("data", "card")


def build() -> typer.Typer:
    app = typer.Typer(
        help="Run a causal-discovery method beside the controls that a hard reviewer would ask for.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_global_flags)
    for name in COMMANDS + GROUPS:
        module = import_module(f"controlarm.cli.{name}")
        if name in GROUPS:
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(_interruptible(module.command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"controlarm {__version__}")
        raise typer.Exit


def _global_flags(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _interruptible(command: Callable[..., None]) -> Callable[..., None]:
    """Typer ends in silence at Ctrl-C, but an interrupted run has something to say: how to go on."""

    @wraps(command)
    def run(**arguments: object) -> None:
        try:
            command(**arguments)
        except KeyboardInterrupt as interrupt:
            print(printable(str(interrupt)) or "Interrupted.", file=sys.stderr)
            raise

    return run


def run_command(*words: str | os.PathLike[str]) -> int:
    """Run a `controlarm` command in this process, as in `run_command("card", "show", "rivers")`.

    It prints what the command prints, and returns its exit status. Bad input raises `InputError`.
    """
    try:
        build()([os.fspath(word) for word in words], prog_name="controlarm")
    except SystemExit as ended:
        return int(ended.code or 0)
    return 0


def main() -> None:
    atexit.register(gc.freeze)  # Python would spend a fifth of a second on garbage that the system frees anyway.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows may have no "→", nor a user's names.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("controlarm").setLevel(logging.INFO)
    try:
        build()()
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: the machine ran out of memory. Use fewer variables, lags or replicates.", file=sys.stderr)
        sys.exit(2)
