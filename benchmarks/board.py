"""Rebuild the board that the package ships, and the manual's tables of it. `make board` calls this.

Each finished step of each method is kept in FOLDER as a small file, and each finished fit in a run folder beside those,
so a stopped run goes on. Delete a method's files to fit it again. The step `time` needs a quiet machine. With --method,
only those methods are fitted, and the other rows stay as they are shipped.
"""

import argparse
import json
import platform
import re
import sys
import time
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import manual
import numpy as np
from threadpoolctl import threadpool_limits

import controlarm
from controlarm.benchmarking.board import fitting, stored
from controlarm.benchmarking.board.fitting import MIXED, PROTOCOL, fits_on
from controlarm.benchmarking.board.report import layouts
from controlarm.core.files import write_whole
from controlarm.core.record import from_plain, to_plain
from controlarm.core.version import __version__
from controlarm.engine.fit import Fit, perform
from controlarm.engine.run import Execution, Run, open_run
from controlarm.engine.usercode.packages import installed_versions
from controlarm.engine.usercode.resolve import resolve
from controlarm.methods.catalogue import BUILTINS, PUBLISHED
from controlarm.methods.method import Method
from controlarm.report.blocks import Paragraph
from controlarm.report.markdown import table_markdown
from controlarm.scenarios.crossing import Seeds, cross
from controlarm.scenarios.draws import OBSERVED
from controlarm.stats.table import FitTable

REPLICATES = {MIXED: 108, "platoon": 30, "fmri-feedback": 30, "danube": 30, "causrca": 30}
# The data sets are in the order of their cost. A slow method stops after the one that is named here.
LAST_AFFORDED = {
    "pcmci-plus": "fmri-feedback",
    "dynotears": "fmri-feedback",
    "transfer-entropy": "danube",
    "cmlp": "fmri-feedback",
    "lingam": "fmri-feedback",
    "pyedm-ccm": "fmri-feedback",
    **dict.fromkeys(("cuts-plus", "nts-notears", "tsci", "lpcmci", "pcmci-cmiknn"), "platoon"),
}
DEVELOPMENT = Seeds(0, "board-development")
# The number of development replicates, and the settings to try on them.
GRIDS: dict[str, tuple[int, list[dict[str, Any]]]] = {
    "cuts-plus": (
        4,
        [
            {"batch_size": 128, "epochs": 100, "sparsity": 0.01},
            {"batch_size": 128, "epochs": 100, "sparsity": 0.1},
            {"batch_size": 32, "epochs": 40, "sparsity": 0.01},
            {"batch_size": 32, "epochs": 100, "sparsity": 0.01},
        ],
    ),
    "nts-notears": (
        4,
        [{"lambda1": 0.001, "lambda2": 0.01}, {"lambda1": 0.01, "lambda2": 0.01}, {"lambda1": 0.005, "lambda2": 0.05}],
    ),
    "tsci": (4, [{"theta": 0.5, "fnn_tol": 0.01}, {"theta": 0.5, "fnn_tol": 0.1}, {"theta": 0.2, "fnn_tol": 0.01}]),
    "lpcmci": (4, [{"pc_alpha": 0.01}, {"pc_alpha": 0.05}]),
    "pcmci-cmiknn": (4, [{"knn": 10}, {"knn": 25}, {"knn": 0.1}]),
    "lingam": (12, [{"choose_lags": lags, "prune": prune} for lags in (True, False) for prune in (False, True)]),
    "pyedm-ccm": (12, [{"smallest": rows} for rows in (20, 50)]),  # A larger dimension fails the wiring check.
}
TOP_ROWS, ALSO_SHOWN = 3, ("pcmci", "cuts-plus", "mamba")  # in the README
STEPS = ("tune", "fit", "time", "write")
LIBRARIES = ("numpy", "scipy", "numba", "torch", "tigramite", "pandas", "scikit-learn")
TIMED_FOR = 3.0  # seconds a method, after its first fit
scenario_named = cache(fitting.scenario_named)


class Steps:
    """One method's. Each returns what its file holds, and makes that file first if there is none."""

    def __init__(self, name: str, folder: Path, run: Run, python: str | None, jobs: int | None) -> None:
        self.name, self.folder, self.run, self.python = name, folder, run, python
        self.execution = Execution(jobs=jobs, progress=True, stop_early=False, label=name)

    def tune(self) -> tuple[stored.Trial, ...]:
        replicates, grid = GRIDS.get(self.name, (0, []))

        def trials() -> list[stored.Trial]:
            roles = {str(setting): self._untuned.with_params(**setting) for setting in grid}
            table = self._run(cross("tuning", roles, [scenario_named(MIXED)], replicates, DEVELOPMENT, fitting.VISIBLE))
            means = [round(float(table.metric(MIXED, OBSERVED, role).mean()), 4) for role in roles]
            return [
                stored.Trial({key: repr(value) for key, value in each.items()}, None if np.isnan(m) else m, replicates)
                for each, m in zip(grid, means, strict=True)
            ]

        return self._kept("tuning", tuple[stored.Trial, ...], trials) if grid else ()

    def fit(self) -> dict[str, stored.Results]:
        def on(name: str) -> stored.Results:
            table = self._run(fits_on(scenario_named(name), REPLICATES[name], {self.name: self._tuned}))
            return fitting.results_of(table, name, self.name, REPLICATES[name])

        names = list(REPLICATES)
        afforded = names[: 1 + names.index(LAST_AFFORDED.get(self.name, names[-1]))]
        self._kept("method", list, self._described)
        return {name: self._kept(name, stored.Results, lambda name=name: on(name)) for name in afforded}

    def time(self) -> float | None:
        return self._kept("seconds", float, lambda: seconds_a_fit(self._tuned, self.folder))

    def entrant(self) -> stored.Entrant:
        return stored.Entrant(self.fit(), self.time(), *self._kept("method", list, self._described), self.tune())

    def _described(self) -> list[dict[str, str]]:
        here = {"python": platform.python_version(), **installed_versions(LIBRARIES)}
        there = getattr(self._tuned, "environment", here)
        wanted = {"python", *LIBRARIES, *(each.package.lower() for each in PUBLISHED.values())}
        versions = {name: version for name, version in there.items() if name.lower() in wanted}
        return [fitting.settings_of(self._tuned), {"controlarm": __version__, **versions}]

    @cached_property
    def _untuned(self) -> Method:
        control = PROTOCOL.controls.get(self.name)
        return control.method() if control else resolve(self.name, self.python)

    @cached_property
    def _tuned(self) -> Method:
        """Only what differs from the defaults is set, so that the default audit finds these fits in the cache."""
        if not (trials := self.tune()):
            return self._untuned
        best = GRIDS[self.name][1][int(np.argmax([trial.auroc or 0 for trial in trials]))]
        defaults = fitting.settings_of(self._untuned)
        return self._untuned.with_params(**{key: value for key, value in best.items() if repr(value) != defaults[key]})

    def _run(self, fits: list[Fit]) -> FitTable[Fit]:
        self.run.execute(fits, self.execution)
        return self.run.results(fits)

    def _kept(self, step: str, kind: Any, make: Callable[[], Any]) -> Any:
        return kept(self.folder / f"{self.name}.{step}.json", kind, make)


def seconds_a_fit(method: Method, folder: Path) -> float | None:
    """Alone on one core, and sharing no work with another method."""
    variables, timed = data_set(MIXED, folder).variables, []
    fits = fits_on(scenario_named(MIXED), REPLICATES[MIXED], {method.name: method})
    with threadpool_limits(1):
        perform(min(fits, key=lambda fit: variables[fit.replicate]))  # This one imports and compiles.
        end = time.monotonic() + TIMED_FOR
        for fit in fits:
            if variables[fit.replicate] == fitting.USUAL_VARIABLES and time.monotonic() < end:
                timed.append((fit, perform(fit)))
    return fitting.usual_seconds(FitTable(timed), method.name, variables)


def kept(path: Path, kind: Any, make: Callable[[], Any]) -> Any:
    if not path.exists():
        write_whole(path, json.dumps(to_plain(make())))
    return from_plain(kind, json.loads(path.read_bytes()))


def data_set(name: str, folder: Path) -> stored.DataSet:
    path = folder / f"data.{name}.json"
    return kept(path, stored.DataSet, lambda: fitting.as_drawn_here(scenario_named(name), REPLICATES[name]))


def write(entrants: dict[str, stored.Entrant], folder: Path, replace_all: bool) -> None:
    data = {name: data_set(name, folder) for name in REPLICATES}
    if not replace_all and stored.FILE.exists():
        if data != stored.shipped().data:
            sys.exit("The data here is not the shipped board's, so no row can be added to it. Leave out --method.")
        entrants = {**stored.shipped().entrants, **entrants}
    board = stored.StoredBoard(int(PROTOCOL.name), fitting.SEEDS.root, processor(), data, entrants)
    # A list of numbers stays on one line, so that a change to one method shows as a few lines.
    text = re.sub(r"\[[^][{}]*\]", lambda found: re.sub(r"\n *", "", found[0]), json.dumps(to_plain(board), indent=1))
    write_whole(stored.FILE, text + "\n")
    stored.shipped.cache_clear()
    write_manual()


def write_manual() -> None:
    """Each table under the name that its page keeps a place for."""
    board = controlarm.board()
    overall, by_family, real = layouts(board)
    for name, layout in {"board-overall": overall, "board-families": by_family, "board-real": real}.items():
        manual.write(name, table_markdown(layout.block, [Paragraph(f"{layout.caption}.")]))
    shown = [row for n, row in enumerate(overall.rows) if n < TOP_ROWS or row[0].rstrip("†") in ALSO_SHOWN]
    rows = [(cells[1].text, f"`{name.rstrip('†')}`", cells[0].text, cells[3].text) for name, cells in shown]
    head = (f"Place, of {len(overall.rows)}", "Method", "AUROC on simulations", "Seconds a fit")
    manual.write("board", manual.table(head, rows))
    grids = [
        (f"`{name}`", "; ".join(_trial(trial, entrant) for trial in entrant.trials), entrant.trials[0].replicates)
        for name, entrant in stored.shipped().entrants.items()
        if entrant.trials
    ]
    manual.write("board-grids", manual.table(("Method", "Each setting's mean AUROC", "Replicates"), grids))


def _trial(trial: stored.Trial, entrant: stored.Entrant) -> str:
    text = ",".join(f"{key}={value}" for key, value in trial.setting.items())
    result = "failed" if trial.auroc is None else f"{trial.auroc:.3f}"
    return f"`{text}` " + (f"**{result}**" if trial.setting.items() <= entrant.settings.items() else result)


def processor() -> str:
    listed = Path("/proc/cpuinfo")
    found = listed.exists() and re.search(r"model name\s*: (.*)", listed.read_text())
    return found[1] if found else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", action="append", choices=[*BUILTINS, *PUBLISHED], help="By default, all.")
    parser.add_argument("--until", choices=STEPS, default=STEPS[-1], help="The last step to take.")
    parser.add_argument("--python", action="append", default=[], metavar="PACKAGE=PATH", help="Your own environment.")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    pythons = dict(each.split("=", 1) for each in given.python)
    names, steps = given.method or [*BUILTINS, *PUBLISHED], STEPS[: STEPS.index(given.until) + 1]
    with open_run(given.folder / names[0]) as run:  # So that other methods can be fitted at the same time.
        run.record_plan({"kind": fitting.STAGE}, seeds=fitting.STAGE)
        python = {name: pythons.get(entry.package) for name, entry in PUBLISHED.items()}
        methods = [Steps(name, given.folder, run, python.get(name), given.jobs) for name in names]
        for step in steps[:3]:
            for method in methods:
                getattr(method, step)()
        if "write" in steps:
            write({method.name: method.entrant() for method in methods}, given.folder, not given.method)


if __name__ == "__main__":
    main()
