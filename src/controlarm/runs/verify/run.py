"""`verify`: does a run folder hold what its report says?"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.auditing.plan import Stage
from controlarm.auditing.protocols.protocol import Protocol
from controlarm.auditing.report.report import Report
from controlarm.benchmarking.board.report import Board
from controlarm.benchmarking.report import Benchmark
from controlarm.core import migrations
from controlarm.core.arguments import PathLike, as_tuple
from controlarm.core.errors import InputError, unknown, whole_number
from controlarm.core.findings import CANDIDATE
from controlarm.core.text import count, listing
from controlarm.engine.fit import Fit
from controlarm.engine.keys import build
from controlarm.engine.run import Execution
from controlarm.engine.store.reader import StoredFit, StoredRun
from controlarm.engine.store.schema import Damaged
from controlarm.paper.report import Reproduction
from controlarm.report.tables import fits_csv
from controlarm.runs.saved import finished_run, in_order_of_stages, report_in
from controlarm.runs.verify import refitting
from controlarm.runs.verify.at_hand import OwnCode
from controlarm.runs.verify.differences import csv_rows, differences
from controlarm.runs.verify.rejudging import Rejudged, rejudge_audit, rejudge_benchmark, rejudge_reproduction
from controlarm.stats.metrics import METRICS
from controlarm.stats.table import FitTable

_REMEDY = "Run verify in the folder that holds that code or data, or pass the function to controlarm.verify."
_SHOWN = 12  # differences of one kind
_UNREPEATABLE = ("nondeterministic", "unstable")


@dataclass(frozen=True, repr=False)
class Verification:
    """Each of `differences` names one thing that is not as the folder says. `unchecked` says what was skipped.

    It is not `complete` where verdicts rest on a stage or a protocol that the check was not given.
    """

    differences: tuple[str, ...]
    checked: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    complete: bool = True

    @property
    def ok(self) -> bool:
        return self.complete and not self.differences

    def __repr__(self) -> str:
        parts = {"Checked:": self.checked, "Not checked:": self.unchecked, "Differences:": self.differences}
        lines = [line for title, items in parts.items() if items for line in (title, *(f"  {item}" for item in items))]
        if self.differences:
            closing = "The folder does not hold what its report says."
        elif not self.complete:
            closing = "The verdicts could not be checked. Give controlarm.verify the run's own stages or protocol."
        else:
            closing = "Nothing differs" + (" in what was checked." if self.unchecked else ".")
        return "\n".join([*lines, closing])


def verify(
    folder: PathLike,
    method: Callable[..., Any] | Mapping[str, Callable[..., Any]] | None = None,
    *,
    refits: int = 3,
    stages: Sequence[Stage] = (),
    protocol: Protocol | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> Verification:
    """Judge a run's stored scores again, and fit each method again on some of its data sets, picked at random.

    Args:
        folder: The run folder. Nothing is written to it.
        method: The audited function, if it was passed from Python; or a dict of such functions by their names.
        refits: How many fits of each method to repeat. They import the files that the run names; 0 runs none.
        stages: The run's own stages, if it had any.
        protocol: The run's own protocol, if it had one.

    Returns:
        The result, with `ok`, the `differences` that were found, and what was left `unchecked`.
    """
    refits, execution = whole_number("refits", refits, 0), Execution(jobs=jobs, timeout=timeout, progress=progress)
    damaged: list[StoredFit] = []
    try:
        run = finished_run(Path(folder))
        table = run.table(damaged).measured()
    except Damaged as error:
        return Verification((str(error),))
    report = report_in(run)
    if isinstance(report, Board):
        raise InputError(
            f"{folder} holds a board, which has no verdict to verify. To repeat some of its fits and rank them afresh, "
            f"run it again: {report.rerun}"
        )
    own = OwnCode(refits > 0, _by_name(method, report), as_tuple(stages), protocol)
    try:
        again = _rejudged(run, table, own)
    except InputError as error:
        return Verification((f"the report's plan is not one that controlarm can have run: {error}",))
    stored, broken = {fit.name: result for fit, result in table}, {fit.name for fit in damaged}
    expected = dict.fromkeys([*(fit.name for fit in again.fits), *stored])
    missing = [] if getattr(report, "stopped", "") else [n for n in expected if not stored.get(n) and n not in broken]
    judged = differences(again.stated, again.found, "", ("the report", "a new judgement of the stored scores"))
    found = [
        *_some([f"the fit {name} was changed after it was stored: it fails its checksum." for name in sorted(broken)]),
        *_some([f"the fit {name} is missing from the store." for name in missing]),
        *_some(list(_against_the_plan(run, again.fits, table))),
        *_some(list(_against_report_json(run))),
        *_some(list(judged)),
        *_some(list(_against_fits_csv(run, table))),
    ]

    random = {flag.method for flag in report.flags if flag.code in _UNREPEATABLE}
    repeatable = [fit for fit in again.fits if not {fit.role, fit.method.name} & random]
    sample, absent = refitting.choose(repeatable, stored, refits)
    refitted = refitting.refit(sample, stored, execution) if sample else []
    found += _some(refitted)
    if (refitted or again.stated != again.found) and found and not _same_build(run):
        found.append(f"Note that controlarm {run.versions.get('controlarm')} made the run, and this is {build()}.")
    unchecked = [
        *again.unjudged,
        *again.unchecked,
        *(f"Refits of {name}, which is nondeterministic." for name in sorted(map(str, random))),
    ]
    if absent and refits:
        unchecked.append(f"Refits that need {listing(absent)}. {_REMEDY}")
    verdicts = sum(name.startswith("the claim") for name in again.stated)
    checked = (
        f"{count(len(stored), 'stored fit')}, against their checksums and the plan.",
        "report.json and fits.csv, against the store.",
        f"{count(verdicts, 'verdict')} and {count(len(again.stated) - verdicts, 'other figure')}, judged again.",
        f"{count(len(sample), 'refit')} of {count(len({fit.role for fit in sample}), 'method')}.",
    )
    return Verification(tuple(found), checked, tuple(unchecked), complete=not again.unjudged)


def _by_name(given: Any, report: Report | Benchmark | Reproduction) -> dict[str, Callable[..., Any]]:
    if given is None:
        return {}
    names = list(report.plan.methods) if isinstance(report, Report | Benchmark) else []
    if isinstance(report, Report):
        names[names.index(CANDIDATE)] = report.plan.candidate
        given = {report.plan.candidate: given} if callable(given) else given
    if not isinstance(given, Mapping):
        raise InputError(f"give the functions by their names in the report, as in {{{(names or ['name'])[0]!r}: f}}.")
    if strangers := [name for name in given if name not in names]:
        raise unknown("method", strangers[0], names)
    return dict(given)


def _against_the_plan(run: StoredRun, planned: Sequence[Fit], table: FitTable[StoredFit]) -> Iterator[str]:
    """The plan was stored before the first fit, and each fit's seed follows from it."""
    assert run.report is not None
    if "plan" in run.report:
        first = {key: value for key, value in run.plan.items() if key != "kind"}
        yield from differences(run.report["plan"], first, "the plan", ("the report", "the plan that was fixed first"))
    seeds = {fit.name: fit.seed for fit, _ in table}
    if others := [fit.name for fit in planned if seeds.get(fit.name, fit.seed) != fit.seed]:
        yield f"{count(len(others), 'fit')} had other seeds than the report's plan gives, such as {others[0]}."


def _rejudged(run: StoredRun, table: FitTable[StoredFit], own: OwnCode) -> Rejudged:
    report = report_in(run)
    if isinstance(report, Report):
        return rejudge_audit(report, table, own, _same_build(run))
    if isinstance(report, Benchmark):
        return rejudge_benchmark(report, table, own)
    assert isinstance(report, Reproduction)
    return rejudge_reproduction(report, run.plan, table)


def _same_build(run: StoredRun) -> bool:
    return run.versions.get("controlarm") == build()


def _against_report_json(run: StoredRun) -> Iterator[str]:
    try:
        written = json.loads((run.folder / "report.json").read_bytes())
    except (OSError, ValueError) as error:
        yield f"report.json can't be read ({error}). `controlarm report DIR --format json` gives the stored one."
    else:
        yield from differences(written, run.report, "", ("report.json", "the store"))


def _against_fits_csv(run: StoredRun, table: FitTable[StoredFit]) -> Iterator[str]:
    assert run.report is not None
    if not migrations.has_fits_csv(run.report):
        return
    try:
        written = csv_rows((run.folder / "fits.csv").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        yield f"fits.csv can't be read ({error})."
        return
    stored = csv_rows(fits_csv(in_order_of_stages(run, table)))
    # A user's own metric has no code here, so its column is passed over. Any other must be there, under its own name.
    own = {metric["name"] for metric in run.report.get("table", {}).get("metrics", ())} - METRICS.keys()
    later = migrations.later_metrics(run.report)
    for rows, passed in ((written, own), (stored, later)):
        for place, row in rows.items():
            rows[place] = {key: cell for key, cell in row.items() if key not in passed}
    yield from differences(written, stored, "", ("fits.csv", "the store"))


def _some(found: list[str]) -> list[str]:
    return found if len(found) <= _SHOWN else [*found[:_SHOWN], f"… and {len(found) - _SHOWN:,} more like these."]
