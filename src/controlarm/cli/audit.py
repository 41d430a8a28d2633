"""`controlarm audit`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from controlarm.cli import options
from controlarm.cli.options import flag
from controlarm.cli.reading import reads_files
from controlarm.datasets.options import ReadOptions

if TYPE_CHECKING:
    from controlarm.api.planning import Planned
    from controlarm.engine.run import Execution


@reads_files
def command(
    method: options.Method,
    preset: options.Preset = None,
    stage: options.Stages = None,
    out: Annotated[Path | None, flag("--out", "DIR", "The run folder; runs/METHOD-PRESET by default.")] = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    scheduler: Annotated[str | None, flag("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers.")] = None,
    device: Annotated[str | None, flag("--device", "NAME", "Where networks train: cpu, cuda or cuda:N.")] = None,
    control: Annotated[list[str] | None, flag("--control", "METHOD", "A further method to beat. Repeatable.")] = None,
    require: Annotated[
        list[str] | None, flag("--require", "STAGE", "Exit with 1 unless a claim of this stage survives. Repeatable.")
    ] = None,
    config: options.Config = None,
    dry_run: Annotated[
        bool, flag("--dry-run", None, "Show the fits and their likely time, and store nothing.")
    ] = False,
    confirm: Annotated[bool, flag("--confirm", None, "Draw fresh seeds from the hash of the method's code.")] = False,
    debug: Annotated[str | None, flag("--debug", "FIT", "Run only this fit, in the foreground.")] = None,
    data: options.Data = None,
    card: options.Card = None,
    *,
    read: ReadOptions,
) -> None:
    """Run a method beside its controls, and say which claims survive."""
    from rich.console import Console

    from controlarm.api.audit import check_required, run_audit, run_in_foreground
    from controlarm.api.planning import plan_audit
    from controlarm.api.request import Request, as_tuple
    from controlarm.engine.run import Execution
    from controlarm.report.terminal import print_report

    execution = Execution(jobs=jobs, timeout=timeout, scheduler=scheduler, progress=True)
    request = Request(
        method, preset, as_tuple(stage), seed, as_tuple(control), as_tuple(data), card, read, config, confirm, device
    )
    planned = plan_audit(request)
    check_required(planned, require or ())
    if debug:
        metrics = run_in_foreground(planned, debug).metrics
        print("The fit finished: " + ", ".join(f"{name} {value:.3f}" for name, value in metrics.items()))
        return
    if dry_run:
        _show_costs(planned, execution)
        return
    folder = out or Path("runs", re.sub(r"[^\w]+", "-", f"{Path(method).name}-{planned.plan.preset}"))
    report = run_audit(request, planned, execution, folder)
    print_report(report, Console())
    print(f"The report is in {folder / 'report.html'}", file=sys.stderr)
    survived = {claim.stage for claim in report.claims if claim.verdict == "survives"}
    unmet = [name for name in require or () if name not in survived]
    for name in unmet:
        print(f"required, but no claim survives: {name}", file=sys.stderr)
    if unmet or report.fits.failed or report.fits.timeout:
        raise typer.Exit(1)


def _show_costs(planned: "Planned", execution: "Execution") -> None:
    from controlarm.api.estimate import estimate_costs

    costs = estimate_costs(planned, execution)
    print(f"{'stage':14}{'fits':>9}{'not shared':>12}  time on one core")
    for cost in costs:
        print(f"{cost.stage:14}{cost.fits:9,}{cost.new:12,}  {_duration([cost.seconds])}")
    print(f"{'total':14}{'':9}{sum(cost.new for cost in costs):12,}  {_duration([cost.seconds for cost in costs])}")
    print(
        "These are the methods' own times, from a few trial fits. Divide them by the number of workers, and add a few "
        "seconds for start-up and about a millisecond a fit."
    )


def _duration(parts: list[float | None]) -> str:
    if None in parts:
        return "unknown: a trial fit failed"
    seconds = sum(part or 0.0 for part in parts)
    unit, size = next(
        (unit, size) for unit, size in (("h", 3600), ("min", 60), ("s", 1)) if seconds >= 2 * size or size == 1
    )
    return f"{seconds / size:.1f} {unit}"
