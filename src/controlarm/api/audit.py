"""An audit from end to end: plan, run, judge, render."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from controlarm.api.check import refuse_wrong_shape
from controlarm.api.config import ConfigSource
from controlarm.api.planning import Planned, by_source, plan_audit
from controlarm.api.request import MethodLike, PathLike, Request, as_tuple
from controlarm.core.errors import InputError, unknown
from controlarm.core.findings import Section
from controlarm.core.record import FitCounts
from controlarm.core.version import __version__
from controlarm.datasets.options import ReadOptions
from controlarm.engine.run import Execution, Tally, open_run
from controlarm.engine.work import perform
from controlarm.fits import Result, Results
from controlarm.report.html import render_html
from controlarm.report.report import Report
from controlarm.stages import planted, summary
from controlarm.stages.catalogue import STAGES
from controlarm.stages.presets import FEWEST_FINAL_SYSTEMS


def audit(
    method: MethodLike,
    preset: str = "quick",
    stages: Sequence[str] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    *,
    controls: Sequence[MethodLike] | None = None,
    data: PathLike | Sequence[PathLike] | None = None,
    card: PathLike | None = None,
    read: Mapping[str, Any] | None = None,
    config: ConfigSource | None = None,
    confirm: bool = False,
    device: str | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
    debug: str | None = None,
) -> Report:
    """Run `method` beside its controls, and say which of its claims survive.

    Args:
        method: A function `(x, max_lag) -> scores`, a built-in name, "file.py:function" or "package.module:function".
        preset: "quick", "standard" or "full".
        stages: The stages to run; all of the preset's by default.
        out: A run folder, which keeps every fit, `report.json` and `report.html`. A second run there resumes.
        seed: The seed from which all others derive.
        jobs: Worker processes; one for each core by default.
        controls: Further methods for the candidate to beat.
        data: Files of your own data set, for the real-data stage.
        card: The card for `data`.
        read: Options for reading `data`, such as `{"decimal": ","}`.
        config: A TOML file or a dict of settings. It overrides `preset` and `seed` only where they have their defaults.
        confirm: Draw fresh seeds from the hash of the candidate's code, for the run that goes into a paper.
        device: Where networks train, such as "cuda".
        timeout: Seconds after which one fit is ended.
        scheduler: A Dask scheduler's address, or a Dask client.
        progress: Whether to show progress on standard error.
        debug: The name of one fit, as a failure gives it. It runs first, in this process, and its exception is raised.
    """
    if out is not None and not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be the path of a folder, not {out!r}.")
    request = Request(
        method,
        preset=None if preset == "quick" else preset,
        stages=as_tuple(stages),
        seed=None if type(seed) is int and seed == 0 else seed,
        controls=as_tuple(controls),
        data=as_tuple(data),
        card=card,
        read=ReadOptions.of(read),
        config=dict(config) if isinstance(config, Mapping) else config,
        confirm=confirm,
        device=device,
    )
    execution = Execution(jobs=jobs, timeout=timeout, scheduler=scheduler, progress=progress)
    planned = plan_audit(request)
    if debug is not None:
        run_in_foreground(planned, debug)
    return run_audit(request, planned, execution, None if out is None else Path(out))


def run_audit(request: Request, planned: Planned, execution: Execution, folder: Path | None) -> Report:
    plan = planned.plan
    # Confirming runs never share seeds, so all of them count as tries at the same thing.
    seeds = f"{plan.preset}/{'confirm' if plan.confirm else plan.seed}"
    with open_run(folder) as run:
        run.record_plan(asdict(plan), seeds=seeds, candidate=planned.design.candidate)
        tally = run.execute(planned.check, replace(execution, progress=False))
        refuse_wrong_shape(run.results(planned.check))
        if not tally.stopped:
            tally += run.execute(by_source(planned.fits), execution, total=len(planned.fits))
        results = run.results(planned.check + planned.fits)
        report = _judge(request, planned, results, tally, run.versions_tried(seeds), folder)
        run.save_report(report.to_dict())
        if folder:
            run.write("report.html", render_html(report))
    return report


def check_required(planned: Planned, required: Sequence[str]) -> None:
    """Refuse, before any fit, to gate on a stage that this plan can't decide."""
    for name in required:
        if name not in STAGES:
            raise unknown("stage", name, STAGES)
        if planned.plan.provisional:
            raise InputError(
                f"--require needs final verdicts, and those of the quick preset, or of under {FEWEST_FINAL_SYSTEMS} "
                "systems, are provisional. Use --preset standard."
            )
        if name not in planned.plan.stages:
            raise InputError(f"--require {name} names a stage that is not being run. Add --stage {name}.")


def run_in_foreground(planned: Planned, name: str) -> Result:
    """Run one fit in this process, letting its exception through to a debugger."""
    for fit in planned.check + planned.fits:
        if fit.name == name:
            return perform(fit, propagate=True)
    raise InputError(f'this plan has no fit "{name}". A fit is named like "{planned.check[0].name}".')


def _judge(
    request: Request, planned: Planned, results: Results, tally: Tally, versions: int, folder: Path | None
) -> Report:
    judged = [(stage, stage.judge(planned.design, results.of_stage(stage.NAME))) for stage in planned.stages]
    staged = Results(pair for pair in results if pair[0].stage != planted.NAME)
    checked = planted.judge(results.of_stage(planted.NAME))
    # A confirming run's seed is spelled out, so that the fit keeps its data while the code is being mended.
    same_data = replace(request, confirm=False, seed=planned.plan.seed) if request.confirm else request
    return Report(
        version=__version__,
        plan=planned.plan,
        claims=tuple(claim for _, findings in judged for claim in findings.claims),
        flags=checked + summary.fit_flags(staged) + tuple(flag for _, findings in judged for flag in findings.flags),
        scores=summary.mean_scores(staged),
        fits=FitCounts(tally.ok, tally.failed, tally.timeout, tally.cached),
        sections=tuple(Section(s.NAME, s.QUESTION, s.CONTROLS, found.exhibits, found.notes) for s, found in judged),
        failures=summary.failures(results, lambda fit: same_data.command(debug=fit.name)),
        notes=summary.redraw_notes(staged),
        versions_tried=versions,
        stopped=tally.stopped,
        rerun=request.command(out=folder),
    )
