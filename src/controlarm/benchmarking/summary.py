"""A benchmark's answer in a few sentences. They are read off the first metric's cells, and so agree with the table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from controlarm.benchmarking.record import FEWEST_TO_TEST, BenchmarkRecord, Cell, MetricRecord, ScoreTable
from controlarm.benchmarking.table import seconds, short_names
from controlarm.core.text import abridged, count
from controlarm.report.blocks import Answer
from controlarm.report.wording import clipped, number, protocol_name
from controlarm.stats.paired import ROUNDING

_LONGEST_NAME = 72
_MOST = 4  # names in a list, and lists in a sentence

Columns = Mapping[str, Sequence[Cell]]


def summarise(record: BenchmarkRecord) -> Answer:
    table, plan = record.table, record.plan
    metric = table.metrics[0]
    names = short_names(table.replicates)
    columns = {names[scenario]: column for scenario, column in table.columns(metric).items()}
    lost = record.fits.failed + record.fits.timeout
    failures = [f"{count(lost, 'fit')} failed or timed out; the reasons are under Failures."] * bool(lost)
    if not any(cell.is_complete for column in columns.values() for cell in column):
        return Answer([f"No method has a value of {metric.label} from every fit of a scenario.", *failures])
    if len(table.methods) == 1:
        means = (f"{_mean(cell)} on {name}" for name, (cell,) in columns.items() if cell.is_complete)
        outcome = f"the mean {metric.label} of {table.methods[0]} is {_some(means)}"
        more = ["It ran alone: name another method to compare it with."]
    else:
        outcome, more = _leaders(columns, metric), [*_tests(columns), *_times(table)]
    quotable = (
        f"We ran {count(len(plan.methods), 'method')} on {count(len(columns), 'scenario')} with controlarm "
        f"{record.version} ({protocol_name(plan.protocol, plan.draft)}, seed {plan.seed}), all on the same "
        f"replicates; {outcome}."
    )
    return Answer([f"{outcome[0].upper()}{outcome[1:]}.", *more, *failures], quotable)


def _leaders(columns: Columns, metric: MetricRecord) -> str:
    sign, led = 1 if metric.better == "higher" else -1, dict[str, list[str]]()
    for scenario, column in columns.items():
        if means := {cell.method: sign * (cell.mean or 0) for cell in column if cell.is_complete}:
            top = [cell for cell in column if cell.is_complete and means[cell.method] > max(means.values()) - ROUNDING]
            led.setdefault(_some(cell.method for cell in top), []).append(f"{scenario} ({_mean(top[0])})")
    failed = any(cell.failed for column in columns.values() for cell in column)
    return (
        f"{'among the methods that finished every fit of a scenario, ' * failed}the "
        f"{'highest' if sign > 0 else 'lowest'} mean {metric.label} is that of {_where(led)}"
    )


def _tests(columns: Columns) -> Iterator[str]:
    """What the bold cells say."""
    alone, shared, untested = dict[str, list[str]](), dict[str, list[str]](), list[str]()
    for scenario, column in columns.items():
        if bold := [cell.method for cell in column if cell.best]:
            (shared if bold[1:] else alone).setdefault(_some(bold), []).append(scenario)
        else:
            untested.append(scenario)
    if alone:
        yield f"A paired test confirms the lead of {_where(alone)}."
    if shared:
        yield f"A paired test leaves first place open between {_where(shared)}."
    if untested:
        yield (
            f"No difference was tested on {_some(untested)}: that needs {FEWEST_TO_TEST} replicates, and two "
            "methods with a value on all of them."
        )


def _times(table: ScoreTable) -> Iterator[str]:
    times = {method: time for method in table.methods if (time := table.seconds(method)) is not None}
    if len(set(map(seconds, times.values()))) > 1:
        quickest, *_, slowest = sorted(times, key=times.__getitem__)
        spans = (f"{seconds(times[name])} s for {_some([name])}" for name in (quickest, slowest))
        yield f"One fit takes from {' to '.join(spans)}.".replace(seconds(0), "under 0.001")


def _where(scenarios: Mapping[str, Sequence[str]]) -> str:
    """`lasso on a and b; ols on c`, from the scenarios of each. Those with the most come first."""
    ordered = sorted(scenarios.items(), key=lambda item: -len(item[1]))
    parts = [f"{methods} on {_some(names)}" for methods, names in ordered[:_MOST]]
    rest = sum(len(names) for _, names in ordered[_MOST:])
    return "; ".join(parts + [f"and others on {count(rest, 'more scenario')}"] * bool(rest))


def _some(names: Iterable[str]) -> str:
    """`a, b, c and 5 more`. Only a very long name is clipped, since those of a sweep differ in their middle."""
    return abridged([clipped(name, _LONGEST_NAME) for name in names], _MOST)


def _mean(cell: Cell) -> str:
    return number(cell.mean, ".3f" if abs(cell.mean or 0) < 10 else ".1f")
