"""The last step of a benchmark: from its fits to the table of a paper, with what a reader should know about them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from controlarm.auditing import wiring_check
from controlarm.benchmarking.plan import Plan, sees_one_episode
from controlarm.benchmarking.record import (
    STAGE,
    BenchmarkPlan,
    BesidePublished,
    Cell,
    MeanRank,
    MetricRecord,
    ScoreTable,
    Timing,
    Tuned,
)
from controlarm.benchmarking.report import Benchmark
from controlarm.core.arrays import Floats, Mask
from controlarm.core.findings import Flag, finite
from controlarm.core.record import FitCounts, PublishedResult, ScenarioRecord
from controlarm.core.text import count, listing
from controlarm.core.version import __version__
from controlarm.engine.fit import Fit
from controlarm.report import summary
from controlarm.scenarios.draws import OBSERVED
from controlarm.stats.metrics import Metric
from controlarm.stats.paired import estimate
from controlarm.stats.standings import among_the_best, mean_ranks, median_interval
from controlarm.stats.table import FitTable

_MEAN = "mean"  # the head of a column that is no one recording's


@dataclass(frozen=True)
class Outcome:
    """What running a plan gave: the fits of the wiring check, the tuning and the table, and the engine's flags."""

    checked: FitTable[Fit]
    developed: FitTable[Fit]
    tuned: tuple[Tuned, ...]
    table: FitTable[Fit]
    fits: FitCounts
    flags: tuple[Flag, ...]


def judge(plan: Plan, outcome: Outcome, folder: Path | None) -> Benchmark:
    table = outcome.table
    scores = replace(benchmark_table(plan.record, table, plan.metrics), tuned=outcome.tuned, cut=_cut(table))
    return Benchmark(
        version=__version__,
        plan=plan.record,
        table=scores,
        flags=(*wiring_flags(outcome.checked), *outcome.flags, *_tuning_flags(outcome), *summary.fit_flags(table)),
        fits=outcome.fits,
        failures=summary.failures(table, lambda fit: plan.request.command(debug=fit.name)),
        notes=(*_notes(plan), *summary.redraw_notes(table)),
        rerun=plan.request.command(out=folder),
    )


def benchmark_table(plan: BenchmarkPlan, table: FitTable, metrics: Sequence[Metric]) -> ScoreTable:
    return score_table(table, plan.scenarios, list(plan.methods), metrics, plan.level, untimed=plan.exports)


def score_table(
    table: FitTable,
    scenarios: Sequence[ScenarioRecord],
    methods: Sequence[str],
    metrics: Sequence[Metric],
    level: float,
    untimed: Collection[str] = (),
) -> ScoreTable:
    """`table` must hold these metrics, and each method on the same replicates of each scenario.

    The `untimed` methods were fitted elsewhere, so their fits' seconds are only those of reading a file.
    """
    names = [scenario.name for scenario in scenarios]
    times = tuple(_times(table, names, [method for method in methods if method not in untimed], level))
    medians = {(each.scenario, each.method): each.median for each in times}
    cells = [
        replace(cell, seconds=medians.get((name, cell.method)))
        for metric in metrics
        for name in names
        for cell in _cells(table, name, methods, metric, level)
    ]
    first = metrics[0]
    ranks = mean_ranks([(_sign(first) * _values(table, s, methods, first), _failed(table, s, methods)) for s in names])
    ends = np.clip(ranks.interval(level), 1, len(methods))
    return ScoreTable(
        metrics=tuple(MetricRecord(metric.name, metric.label, metric.better) for metric in metrics),
        replicates={name: len(table.cell(name, OBSERVED, methods[0])) for name in names},
        level=level,
        cells=tuple(cells),
        ranks=tuple(MeanRank(name, *map(finite, (ranks.mean[row], *ends[:, row]))) for row, name in enumerate(methods)),
        times=times,
        published=tuple(found for m in metrics for s in scenarios for found in _published(table, s, methods, m)),
    )


def _cells(table: FitTable, scenario: str, methods: Sequence[str], metric: Metric, level: float) -> Iterator[Cell]:
    values, failed = _values(table, scenario, methods, metric), _failed(table, scenario, methods)
    means = estimate(values)
    low, high = np.clip(means.interval(level), *metric.range)
    best = among_the_best(_sign(metric) * values, np.asarray(~failed.any(axis=1)), level)
    for row, method in enumerate(methods):
        figures = finite(means.mean[row]), finite(low[row]), finite(high[row]), int(means.n[row])
        yield Cell(scenario, method, metric.name, *figures, bool(best[row]), None, int(failed[row].sum()))


def _times(table: FitTable, scenarios: Sequence[str], methods: Sequence[str], level: float) -> Iterator[Timing]:
    for method in methods:
        taken: dict[str | None, list[float]] = {
            name: [r.seconds for r in table.cell(name, OBSERVED, method) if r and r.status == "ok"]
            for name in scenarios
        }
        taken[None] = [seconds for some in taken.values() for seconds in some]
        yield from (Timing(at, method, *median_interval(np.array(some), level)) for at, some in taken.items() if some)


def _published(
    table: FitTable, scenario: ScenarioRecord, methods: Sequence[str], metric: Metric
) -> Iterator[BesidePublished]:
    """For each source. Our mean stands beside a published one only if it is over all of the recordings."""
    sources: dict[str, list[PublishedResult]] = defaultdict(list)
    for result in scenario.published:
        if result.metric == metric.name:
            sources[result.source].append(result)
    for source, results in sources.items():
        heads = list(dict.fromkeys(head for result in results for head in result.by_replicate or [_MEAN]))
        theirs = {result.method: {_MEAN: result.mean, **result.by_replicate} for result in results}
        ours = {}
        for method, row in zip(methods, _values(table, scenario.name, methods, metric), strict=True):
            whole = {_MEAN: finite(row.mean())} if len(row) == scenario.available else {}
            ours[method] = whole | dict(zip(scenario.replicate_names, map(finite, row), strict=False))
        rows = ({name: tuple(map(row.get, heads)) for name, row in side.items()} for side in (theirs, ours))
        yield BesidePublished(scenario.name, metric.name, source, tuple(heads), *rows)


def _sign(metric: Metric) -> int:
    """The factor after which higher is better."""
    return 1 if metric.better == "higher" else -1


def _values(table: FitTable, scenario: str, methods: Sequence[str], metric: Metric) -> Floats:
    return np.stack([table.metric(scenario, OBSERVED, method, metric.name) for method in methods])


def _failed(table: FitTable, scenario: str, methods: Sequence[str]) -> Mask:
    return np.array([[not r or r.status != "ok" for r in table.cell(scenario, OBSERVED, method)] for method in methods])


def _cut(table: FitTable[Fit]) -> dict[str, tuple[str, ...]]:
    cut: dict[str, dict[str, None]] = defaultdict(dict)
    for fit, _ in table:
        if sees_one_episode(fit):
            cut[fit.role][fit.scenario] = None
    return {method: tuple(scenarios) for method, scenarios in cut.items()}


def wiring_flags(checked: FitTable[Fit]) -> Iterator[Flag]:
    """A method may rightly refuse the check's data, so a failure there is said, and counts against nothing."""
    yield from wiring_check.judge(checked, "method")
    for failure in summary.failures(checked, str):
        message = f"{failure.method} failed in {count(failure.count, 'fit')} of the wiring check: {failure.cause}"
        yield Flag("check-failed", message, failure.method)


def _tuning_flags(outcome: Outcome) -> Iterator[Flag]:
    for each in summary.failures(outcome.developed, str):
        yield Flag(
            "tuning", f"{each.method} failed in {count(each.count, 'development fit')}: {each.cause}", each.method
        )
    for method, scenario in dict.fromkeys((t.method, t.scenario) for t in outcome.tuned if t.chosen is None):
        yield Flag("untuned", f"Every setting of {method} failed on {scenario}, so the table has its first.", method)


def _notes(plan: Plan) -> Iterator[str]:
    record = plan.record
    yield from (f"{scenario.name}: {note}" for scenario in plan.scenarios for note in scenario.notes)
    if (record.variables or record.rows) and (own := [s.name for s in plan.scenarios if not s.system]):
        yield f"variables and rows resize only the built-in systems, and not {listing(own)}."
    if record.exports:
        yield f"The scores of {listing(record.exports)} were made elsewhere, so no time is known for them."
    if record.purpose != STAGE:
        yield f"{record.exports[0]} was exported for an audit, so every method got that audit's data sets."
