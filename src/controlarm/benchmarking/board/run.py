"""`board`: the shipped results, with the user's methods fitted beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.auditing import wiring_check
from controlarm.auditing.entries import MethodEntry, on_device
from controlarm.benchmarking.board import fitting, ranking, stored
from controlarm.benchmarking.board.fitting import MIXED
from controlarm.benchmarking.board.record import ALL, KIND, Cell, Lead, MethodOnBoard
from controlarm.benchmarking.board.report import Board
from controlarm.benchmarking.board.stored import Entrant, StoredBoard
from controlarm.benchmarking.judge import wiring_flags
from controlarm.benchmarking.plan import MethodOrEntry, Request, named_methods
from controlarm.core.arguments import PathLike, as_folder, spelled
from controlarm.core.arrays import Mask
from controlarm.core.errors import InputError, unknown
from controlarm.core.text import count, listing
from controlarm.core.version import __version__
from controlarm.engine.fit import Fit
from controlarm.engine.run import Execution, Run, open_run
from controlarm.engine.running import counted, refuse_wrong_shape, run_in_foreground
from controlarm.engine.usercode.resolve import refuse_unused_python
from controlarm.methods.catalogue import PUBLISHED
from controlarm.methods.method import Method
from controlarm.report import summary
from controlarm.report.reportable import write_page
from controlarm.report.tables import fits_csv
from controlarm.scenarios.real.catalogue import list_data
from controlarm.scenarios.scenario import Scenario


@dataclass(frozen=True)
class Plan:
    """`named` are all that the user named, and `methods` those of them that the board lacks, and so must be fitted."""

    request: Request
    shipped: StoredBoard
    named: tuple[str, ...] = ()
    methods: Mapping[str, Method] = field(default_factory=dict)
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    absent: tuple[str, ...] = ()

    @property
    def check(self) -> list[Fit]:
        own = {name: method for name, method in self.methods.items() if method.kind == "user"}
        return wiring_check.fits_of(own, fitting.SEEDS, fitting.VISIBLE)

    @property
    def fits(self) -> list[Fit]:
        sizes = {name: len(data.hashes) for name, data in self.shipped.data.items()}
        return [
            fit for name, each in self.scenarios.items() for fit in fitting.fits_on(each, sizes[name], self.methods)
        ]

    def command(self, **more: object) -> str:
        given = {key: getattr(self.request, key) for key in ("scenarios", "params", "device", "python")}
        return spelled("board", self.request.methods, given | more)


def board(
    methods: MethodOrEntry | Sequence[MethodOrEntry] | Mapping[str, MethodOrEntry] = (),
    *,
    scenarios: Sequence[str] | None = None,
    out: PathLike | None = None,
    params: Mapping[str, Any] | None = None,
    device: str | None = None,
    python: PathLike | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
    debug: str | None = None,
    reuse: bool = False,
) -> Board:
    """The ranking of the built-in and published methods, with yours among them. Only yours are fitted.

    Args:
        methods: As for `benchmark`, but without grids. A name that is on the board is compared, and not fitted again.
        scenarios: The board's real data sets to fit on, beside `mixed`; by default all that are on this machine.

    The other arguments are those of `benchmark`.

    Returns:
        The board, which prints as tables. `to_frame()` has its cells, `leads` your methods' paired leads, and
        `table("md")` its text as "md", "latex" or "csv".
    """
    execution = Execution(jobs=jobs, timeout=timeout, scheduler=scheduler, progress=progress, reuse=reuse)
    request = Request.of(methods, scenarios=scenarios, params=params, device=device, python=python)
    plan, folder = make_plan(request, must_fit=debug is not None), as_folder(out)
    if debug is not None:
        run_in_foreground(plan.check + plan.fits, debug)
    return run_board(plan, folder, execution)


def run_board(plan: Plan, folder: Path | None, execution: Execution) -> Board:
    if not plan.methods and folder is None:
        return judge(plan, {}, {})
    with open_run(folder) as store:
        store.record_plan({"kind": KIND, "methods": list(plan.named)}, seeds=KIND)
        report = replace(_run(plan, store, execution), rerun=plan.command(out=folder))
        store.save_report(saved := report.to_dict())
        write_page(store, report, saved)
    return report


def make_plan(request: Request, must_fit: bool = False) -> Plan:
    shipped = stored.shipped()
    for name in request.scenarios:
        if name not in shipped.data:
            raise unknown("data set of the board", str(name), shipped.data)
    for entry in map(MethodEntry.of, request.methods):
        if entry.grid or entry.folder:
            raise InputError(
                "the board takes no grid and no export folder. Use `controlarm benchmark` for those, and give the "
                "board the method itself, with the chosen values as its parameters."
            )
    is_changed = request.params or request.device or request.python
    ready = [m for m in request.methods if isinstance(m, str) and m in shipped.entrants]
    if is_changed and len(ready) == len(request.methods):  # There is no other method for these options to be for.
        ready = []
    if not (new := [method for method in request.methods if method not in ready]):
        if is_changed or request.scenarios or must_fit:
            raise InputError(
                "these options are for a method that has to be fitted, and there is none. Leave all out but --format "
                "and --out, or name a method of yours, as in `controlarm board mine.py:method`."
            )
        return Plan(request, shipped, tuple(dict.fromkeys(ready)))
    _, found = named_methods(new, request.params, None, request.python)
    refuse_unused_python(request.python, found.values())
    found = on_device(request.device, found) if request.device else found
    methods = {f"{name} (yours)" if name in shipped.entrants else name: method for name, method in found.items()}
    here = {MIXED, *(held.card.name for held in list_data() if held.present == held.files)}
    wanted = [name for name in shipped.data if name in {MIXED, *(request.scenarios or here)}]
    absent = () if request.scenarios else tuple(name for name in shipped.data if name not in here)
    scenarios = {name: fitting.scenario_named(name) for name in wanted}
    return Plan(request, shipped, tuple(dict.fromkeys([*methods, *ready])), methods, scenarios, absent)


def _run(plan: Plan, store: Run, execution: Execution) -> Board:
    drawn = {n: fitting.as_drawn_here(each, len(plan.shipped.data[n].hashes)) for n, each in plan.scenarios.items()}
    execution, check, fits = replace(execution, stop_early=False), plan.check, plan.fits
    before = store.execute(check, replace(execution, progress=False))
    refuse_wrong_shape(store.results(check))
    tally = store.execute(fits, execution)
    table = store.results(fits)
    store.write("fits.csv", fits_csv(table))
    entrants = {
        name: Entrant(
            {scenario: fitting.results_of(table, scenario, name, len(data.hashes)) for scenario, data in drawn.items()},
            fitting.usual_seconds(table, name, drawn[MIXED].variables),
            fitting.settings_of(method),
            {"controlarm": __version__, **getattr(method, "packages", {}), **getattr(method, "environment", {})},
        )
        for name, method in plan.methods.items()
    }
    differs = {name: np.not_equal(data.hashes, plan.shipped.data[name].hashes) for name, data in drawn.items()}
    return replace(
        judge(plan, entrants, differs),
        flags=(*wiring_flags(store.results(check)), *(before + tally).flags, *summary.fit_flags(table)),
        failures=summary.failures(table, lambda fit: plan.command(debug=fit.name)),
        fits=counted(tally),
    )


def judge(plan: Plan, fitted: Mapping[str, Entrant], differs: Mapping[str, Mask]) -> Board:
    """`differs` marks, by data set, the replicates that this machine drew otherwise than the board's."""
    shipped, entrants = plan.shipped, {**plan.shipped.entrants, **fitted}
    columns = [
        column
        for name, data in shipped.data.items()
        for column in ranking.columns(name, data, entrants, fitted, differs.get(name, np.zeros(len(data.hashes), bool)))
    ]
    cells, leads = list[Cell](), list[Lead]()
    for its_cells, its_leads in (ranking.rank(column, plan.named) for column in columns):
        cells, leads = cells + its_cells, leads + its_leads
    overall = sorted((c for c in cells if c.scope == ALL), key=lambda c: (c.place is None, c.place, -(c.mean or 0)))
    order = {cell.method: index for index, cell in enumerate(overall)}
    methods = {
        name: MethodOnBoard(e.seconds, e.settings, e.versions, name in plan.named, bool(e.trials))
        for name, e in sorted(entrants.items(), key=lambda item: order[item[0]])
    }
    return Board(
        version=__version__,
        protocol=shipped.protocol,
        processor=shipped.processor,
        methods=methods,
        scopes=tuple(column.scope for column in columns),
        cells=tuple(sorted(cells, key=lambda cell: order[cell.method])),
        leads=tuple(sorted(leads, key=lambda lead: (order[lead.method], order[lead.rival]))),
        notes=tuple(_notes(plan, differs)),
        rerun=plan.command(),
    )


def _notes(plan: Plan, differs: Mapping[str, Mask]) -> list[str]:
    notes = [
        f"On this machine, {marks.sum()} of the {count(len(marks), 'replicate')} of {name} differ from the data that "
        "the board was made on, going by their hashes. They are not paired: your leads and places rest on the other "
        f"{len(marks) - marks.sum()}. Other versions of NumPy or of the data can cause this. For a paired comparison "
        "on all of them, run the rivals too, with `controlarm benchmark`."
        for name, marks in differs.items()
        if marks.any()
    ]
    if plan.absent:
        notes.append(f"Yours was not run on {listing(plan.absent)}: get that data with `controlarm data fetch --all`.")
    if off := [name for name in PUBLISHED if name not in plan.shipped.entrants and name not in plan.named]:
        notes.append(f"Too slow to be on the board as yet: {listing(off)}. Name one to fit it yourself.")
    return notes
