"""An audit from end to end: plan, run, judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from controlarm.auditing.budget import as_seconds
from controlarm.auditing.judge import judge
from controlarm.auditing.plan import Plan
from controlarm.auditing.planning import make_plan
from controlarm.auditing.protocols.catalogue import ProtocolLike
from controlarm.auditing.report.report import Report
from controlarm.auditing.running import run
from controlarm.auditing.settings import ConfigSource, Settings
from controlarm.auditing.stages.catalogue import STAGES, StageLike
from controlarm.core.arguments import MethodLike, PathLike, as_folder, as_tuple
from controlarm.core.errors import InputError, unknown
from controlarm.engine.run import Execution, open_run
from controlarm.engine.running import run_in_foreground
from controlarm.report.reportable import write_page
from controlarm.report.tables import fits_csv
from controlarm.scenarios.catalogue import ScenarioLike
from controlarm.stats.verdict import FEWEST_FINAL_REPLICATES


def audit(
    method: MethodLike,
    preset: str | None = None,
    stages: Sequence[StageLike] | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    *,
    scenarios: Sequence[ScenarioLike] | None = None,
    family: str | None = None,
    replicates: int | None = None,
    ablations: Sequence[MethodLike] | None = None,
    params: Mapping[str, Any] | None = None,
    name: str | None = None,
    protocol: ProtocolLike | None = None,
    controls: Sequence[MethodLike] | None = None,
    data: PathLike | Sequence[PathLike] | None = None,
    card: PathLike | None = None,
    read: Mapping[str, Any] | None = None,
    config: ConfigSource | None = None,
    confirm: bool = False,
    device: str | None = None,
    python: PathLike | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
    debug: str | None = None,
    budget: str | float | None = None,
    require: Sequence[str] | None = None,
    reuse: bool = False,
) -> Report:
    """Run `method` beside its controls, and say which of its claims survive.

    Args:
        method: A function `(x, max_lag) -> scores`, a built-in name, "file.py:function" or "package.module:function".
        preset: "quick" (the default), "standard" or "full".
        stages: The stages to run; all of the preset's by default.
        out: A run folder, which keeps every fit, `fits.csv` and the report. A second run there resumes.
        seed: The seed from which all others derive; 0 by default.
        jobs: Worker processes; one for each core by default.
        scenarios: Run only these: built-in names, simulators `draw(seed) -> (x, graph)`, or `Scenario` objects.
        family: Claim only this family of systems: "linear", "nonlinear", "interacting" or "chaotic".
        replicates: A fixed number of replicates of each scenario. By default each claim takes as many as it needs.
        ablations: Simpler versions of the method, for it to beat in the stage `architecture`.
        params: Keyword arguments of the method.
        name: What the report calls the method.
        protocol: The number of the protocol; the newest by default.
        controls: Further methods for it to beat.
        data: Files of your own data set, for the real-data stage.
        card: The card for `data`.
        read: Options for reading `data`, such as `{"decimal": ","}`.
        config: A TOML file or a dict of settings. An argument that is given overrides its key.
        confirm: Draw fresh seeds from the hash of the method's code, for the run that goes into a paper.
        device: Where networks train, such as "cuda".
        python: The interpreter of another environment, for those of the methods that are your own files.
        timeout: Seconds after which one fit is ended.
        scheduler: A Dask scheduler's address, or a Dask client.
        progress: Whether to show progress on standard error.
        debug: The name of one fit, as a failure gives it. It runs first, in this process, and its exception is raised.
        budget: The most time to spend on fits, as in "10m" or in seconds. A second run in `out` goes on from there.
        require: Stages whose verdict you will gate on. The audit is refused, before any fit, if it can't decide them.
        reuse: Keep a finished run's fits even of a method that gives other scores each time, and so can't be checked.

    Returns:
        The report, which prints as text and shows itself in a notebook. `survives(stage)` gives a stage's answer, and
            `to_frame()` a row for each claim. `to_dict()` is `report.json`, whose keys are attributes too, such as
            `claims`, `flags`, `scores` and `fits`. Failed fits raise nothing, so look at `failures`.
    """
    settings = Settings.of(
        preset=preset,
        stages=stages,
        seed=seed,
        controls=controls,
        data=data,
        card=card,
        read=read,
        config=config,
        confirm=confirm,
        device=device,
        python=python,
        scenarios=scenarios,
        replicates=replicates,
        ablations=ablations,
        params=params,
        name=name,
        protocol=protocol,
        family=family,
    )
    execution = Execution(jobs=jobs, timeout=timeout, scheduler=scheduler, progress=progress, reuse=reuse)
    folder, seconds = as_folder(out), None if budget is None else as_seconds(budget)

    plan = make_plan(method, settings)
    _check_required(plan, as_tuple(require))
    if debug is not None:
        run_in_foreground(plan.fits_around(debug), debug)
    with open_run(folder, inputs=plan.inputs) as store:
        outcome = run(plan, store, execution, seconds)
        report = judge(plan, outcome, folder)
        store.save_report(stored := report.to_dict(), finished=not report.cut_short)
        if folder:
            store.write("fits.csv", fits_csv(outcome.table))
            write_page(store, report, [stored[key] for key in ("plan", "claims", "sections")])
    return report


def _check_required(plan: Plan, required: Sequence[str]) -> None:
    for name in required:
        if name not in STAGES:
            raise unknown("stage", name, STAGES)
        if plan.preset.provisional:
            raise InputError(
                f"--require needs final verdicts, and those of a first look, or of under {FEWEST_FINAL_REPLICATES} "
                "replicates, are provisional. Leave out --replicates; under protocol 1 or 2, use --preset standard."
            )
        if STAGES[name] not in plan.running:
            raise InputError(f"--require {name} names a stage that is not being run. Add --stage {name}.")
