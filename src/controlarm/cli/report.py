"""`controlarm report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from controlarm.cli.options import flag


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run's folder.", show_default=False)],
    form: Annotated[
        str | None, flag("--format", "NAME", "html, md, latex, csv or json; by default, what --out ends in.")
    ] = None,
    out: Annotated[Path | None, flag("--out", "FILE", "Write to this file instead of standard output.")] = None,
) -> None:
    """Show a finished run's summary again, or write its report in a format. Nothing is fitted."""
    from controlarm.studies.saved import choose_format, export_report

    form = choose_format(form, out)
    if form is None:
        _show_summary(folder)
        return
    text = export_report(folder, form, out)
    if out is None:
        sys.stdout.buffer.write(text.encode())  # Every format is UTF-8, whatever the terminal's encoding.


def _show_summary(folder: Path) -> None:
    from rich.console import Console

    from controlarm.report.reproduction import Reproduction, print_reproduction
    from controlarm.report.terminal import print_report
    from controlarm.studies.saved import load_report

    report = load_report(folder)
    if isinstance(report, Reproduction):
        print_reproduction(report, Console(width=None if sys.stdout.isatty() else 120))
    else:
        print_report(report, Console())
