"""`controlarm board`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from controlarm.cli import options
from controlarm.cli.options import flag
from controlarm.cli.rehearsal import debug_fit, show_costs
from controlarm.core.text import printable

Methods = Annotated[
    list[str] | None,
    typer.Argument(metavar="[METHOD]...", help="Yours, as file.py:function, or a name to compare.", show_default=False),
]
Scenarios = Annotated[
    list[str] | None, flag("--scenario", "NAME", "Fit only on mixed and on this data set of the board. Repeatable.")
]


def command(
    methods: Methods = None,
    form: Annotated[str | None, flag("--format", "NAME", "Print the tables as md, latex or csv.")] = None,
    out: Annotated[Path | None, flag("--out", "DIR", "The run folder; runs/board if a method is fitted.")] = None,
    scenario: Scenarios = None,
    param: options.Params = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    python: options.Python = None,
    reuse: options.Reuse = False,
    dry_run: options.DryRun = False,
    debug: options.Debug = None,
) -> None:
    """Rank the built-in and published methods from stored results, and fit only yours to give it a place."""
    from rich.console import Console

    from controlarm.benchmarking.board.report import check_format
    from controlarm.benchmarking.board.run import make_plan, run_board
    from controlarm.benchmarking.plan import Request
    from controlarm.core.arguments import parse_params
    from controlarm.core.files import PAGE
    from controlarm.engine.run import Execution

    if form is not None:
        check_format(form)
    execution = Execution(jobs=jobs, timeout=timeout, scheduler=scheduler, progress=True, reuse=reuse)
    given: dict[str, Any] = {"scenarios": scenario or None, "params": parse_params(param or ()), "device": device}
    plan = make_plan(Request.of(methods, python=python, **given), must_fit=bool(debug or dry_run))
    if debug:
        return debug_fit(plan.check + plan.fits, debug)
    if dry_run:
        return show_costs(plan.check, plan.fits, execution, by_scenario=True)
    folder = out or (Path("runs", "board") if plan.methods else None)
    report = run_board(plan, folder, execution)
    if form:
        sys.stdout.buffer.write(report.table(form).encode())  # Every format is UTF-8, whatever the terminal's encoding.
    else:
        report.print_to(Console(width=None if sys.stdout.isatty() else 160))
    remarks = report.cautions if form == "csv" and plan.named else []  # A CSV file has no place for them.
    for remark in [*remarks, *([f"The report is in {folder / PAGE}"] if folder else [])]:
        print(printable(remark), file=sys.stderr)
    if report.fits.failed or report.fits.timeout:
        raise typer.Exit(1)
    return None
