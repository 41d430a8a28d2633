"""A benchmark from end to end: plan, run, judge."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from controlarm.auditing.protocols.catalogue import ProtocolLike
from controlarm.auditing.settings import ConfigSource
from controlarm.benchmarking.figures import sweep_figures
from controlarm.benchmarking.judge import Outcome, judge
from controlarm.benchmarking.plan import MethodOrEntry, Plan, Request, make_plan
from controlarm.benchmarking.report import Benchmark
from controlarm.benchmarking.table import table_latex
from controlarm.benchmarking.tuning import tune
from controlarm.core.arguments import PathLike, as_folder
from controlarm.core.files import SWEEPS, TABLE
from controlarm.core.record import to_plain
from controlarm.engine.run import Execution, Run, open_run
from controlarm.engine.running import by_source, counted, run_in_foreground
from controlarm.report.reportable import write_page
from controlarm.report.tables import fits_csv
from controlarm.scenarios.catalogue import ScenarioLike
from controlarm.stats.metrics import METRICS, Metric


def benchmark(
    methods: Sequence[MethodOrEntry] | Mapping[str, MethodOrEntry] = (),
    scenarios: Sequence[ScenarioLike] | None = None,
    *,
    replicates: int | None = None,
    metrics: Sequence[str | Metric] | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    preset: str | None = None,
    params: Mapping[str, Any] | None = None,
    config: ConfigSource | None = None,
    protocol: ProtocolLike | None = None,
    device: str | None = None,
    python: PathLike | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
    debug: str | None = None,
    reuse: bool = False,
) -> Benchmark:
    """Run every method on every scenario, and compare them in one table.

    Args:
        methods: Functions, built-in names, "file.py:function" or folders of `export`. A dict with the keys `method`,
            `name`, `params`, `grid`, `trials` and `python` is a method with its settings. In place of the list, a dict
            gives each method its name.
        scenarios: Built-in names, simulators `draw(seed) -> (x, graph)`, or `Scenario` objects.
        replicates: How many of each scenario: by default 60, or all that a recorded data set has. Under an earlier
            protocol, the preset's number and at least 20.
        metrics: Names or `Metric` objects, each of which gets a table; "auroc" by default.
        params: Keyword arguments. Each goes to every method that takes it.

    The other arguments are those of `audit`.

    Returns:
        The table, which prints as text. `to_frame()` has a row for each method, scenario and metric.
    """
    request = Request.of(
        methods,
        scenarios=scenarios,
        replicates=replicates,
        metrics=metrics,
        seed=seed,
        preset=preset,
        params=params,
        config=config,
        device=device,
        python=python,
        protocol=protocol,
    )
    execution = Execution(jobs=jobs, timeout=timeout, scheduler=scheduler, progress=progress, reuse=reuse)
    folder = as_folder(out)

    plan = make_plan(request)
    if debug is not None:
        run_in_foreground(plan.check + plan.development + plan.untuned, debug)
    with open_run(folder, inputs=plan.inputs) as store:
        outcome = run(plan, store, execution)
        report = judge(plan, outcome, folder)
        store.save_report(stored := report.to_dict())
        if store.folder:
            store.write("fits.csv", fits_csv(outcome.table, [metric.name for metric in _own_metrics(plan)]))
            write_page(store, report, [stored["plan"], stored["table"]])
            _write_for_a_paper(store, report)
    return report


def run(plan: Plan, store: Run, execution: Execution) -> Outcome:
    """The wiring check, then the grids, then the table at the settings that those chose."""
    execution = replace(execution, stop_early=False)  # One broken method must not cost the others their fits.
    store.record_plan({"kind": "benchmark", **to_plain(plan.record)}, seeds=f"benchmark/{plan.record.seed}")
    before = store.execute(plan.check, replace(execution, progress=False))
    before += store.execute(by_source(plan.development), execution)
    developed = store.results(plan.development).measured(_own_metrics(plan))
    choices = tune(developed, plan.grids, plan.folds, plan.metrics)
    fits = plan.tuned(choices)
    tally = store.execute(fits, execution)
    return Outcome(
        checked=store.results(plan.check),
        developed=developed,
        tuned=tuple(choice.record for choice in choices),
        table=store.results(fits).measured(_own_metrics(plan)),
        fits=counted(tally),
        flags=(before + tally).flags,
    )


def _own_metrics(plan: Plan) -> list[Metric]:
    return [metric for metric in plan.metrics if metric.name not in METRICS]


def _write_for_a_paper(store: Run, report: Benchmark) -> None:
    """The table as LaTeX, and the sweeps as a PDF with a page for each."""
    assert store.folder
    store.write(TABLE, table_latex(report.table, report.plan.scenarios))
    if figures := list(sweep_figures(report.table, report.plan.scenarios)):
        from controlarm.report.drawing import panels_pdf

        store.write(SWEEPS, panels_pdf(*(figure.panels for figure in figures)))
    else:  # An earlier run's figure would pass for this one's.
        (store.folder / SWEEPS).unlink(missing_ok=True)
