"""What the engine costs beside the fits themselves.

Usage: python benchmarks/engine.py [stored | overhead | share | workers | default ...]; by default, all.
It needs both cores to itself. The exit status is 1 if a target is missed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import release
from targets import Table, times
from timing import duration

from controlarm.auditing.planning import make_plan
from controlarm.auditing.settings import Settings
from controlarm.core.series import Series
from controlarm.core.truth import Sample, Truth
from controlarm.engine.fit import Fit
from controlarm.engine.run import Execution, open_run
from controlarm.engine.running import by_source
from controlarm.engine.usercode.resolve import resolve

TRIVIAL_FITS = 20_000
ROUNDS = 5
LAST = f"release {release.LAST}"
QUICK = "bottleneck", "--protocol", "1"
HEADER = "Work", "Time", "Beside", "Ratio", "Ceiling"
THREE_LINES = """import numpy as np
def method(x, max_lag):
    return np.abs(np.linalg.lstsq(x[:-1], x[1:], rcond=None)[0])
"""
# What every audit loads. Typer loads more when it parses a command.
LIBRARIES = "import jinja2, numpy, rich.console, scipy.special, typer{more}; typer.run(lambda flag='': None)"
os.environ["CONTROLARM_CACHE"] = "off"  # Fits are to be timed, not fetched.


@dataclass(frozen=True)
class Noise:
    key: str

    def load(self) -> Sample:
        x = np.random.default_rng(int(self.key)).random((20, 5))
        return Sample(Series.of(x), Truth(np.eye(5, k=1, dtype=bool)))


def overhead(folder: Path, table: Table) -> None:
    """A user's function that does nothing, so each fit is a task of its own. All of the time counts as overhead."""
    method = resolve(lambda x, max_lag: x[:5])
    fits = [
        Fit("stage", "noise", "observed", number, "candidate", method, Noise(str(number // 10)), 1, number)
        for number in range(TRIVIAL_FITS)
    ]
    with open_run(folder / "now") as run:
        cpu, own, memory = _cpu_seconds(), time.process_time(), psutil.Process().memory_info().rss
        tally = run.execute(fits, Execution(jobs=2))
        each, own = (_cpu_seconds() - cpu) / TRIVIAL_FITS, (time.process_time() - own) / TRIVIAL_FITS
        growth = (psutil.Process().memory_info().rss - memory) / TRIVIAL_FITS
    print(f"Of a trivial fit, the main process takes {duration(own)}. It grows by {growth:.0f} bytes; 1,000 may be.")
    code = f"import engine as e; e.TRIVIAL_FITS = {TRIVIAL_FITS}; e.overhead(e.Path({str(folder / 'released')!r}))"
    where = {"cwd": release.checkout() / "benchmarks", "env": release.environment()}  # Its own, alike but for imports.
    said = subprocess.check_output([sys.executable, "-c", code], text=True, **where)
    before = float(re.search(r"take ([\d.]+) ms", said)[1]) / 1e3
    _add(table, "A fit that does nothing, CPU", each, LAST, before, 1.3, tally.ok == TRIVIAL_FITS and growth < 1000)


def share(folder: Path, table: Table) -> None:
    """The part of a quick audit's CPU time, on one worker, that running its fits takes beyond the methods' own."""
    _warm_up(folder)
    cpu = _cpu_seconds()
    _audit(folder, "whole", *QUICK, "--jobs", "1")
    whole = _cpu_seconds() - cpu

    planned = make_plan("bottleneck", Settings(protocol=1))
    execution = Execution(jobs=1)
    with open_run(folder / "parts") as run:
        run.execute(planned.check[:1], execution)
        started = _cpu_seconds()
        run.execute(by_source(planned.check + planned.listed), execution)
        running = _cpu_seconds() - started
        results = {id(result): result for _, result in list(run.results(planned.check + planned.listed))[1:] if result}
    methods = sum(result.seconds for result in results.values())  # Wall time: CPU time only on a quiet machine.
    rest = running - methods
    _add(table, "Simulating, scoring and storing, CPU", rest, "the whole audit", whole, 0.25, rest > 0)


def workers(folder: Path, table: Table) -> None:
    """Half is out of reach: the main process has a core to itself beside one worker, but shares one beside two."""
    _warm_up(folder)
    one = _audit(folder, "1", *QUICK, "--preset", "standard", "--jobs", "1")
    cpu = _cpu_seconds()
    two = _audit(folder, "2", *QUICK, "--preset", "standard", "--jobs", "2")
    busy = (_cpu_seconds() - cpu) / (2 * two)
    _add(table, f"`standard` on two workers, {busy:.0%} busy", two, "one worker", one, 0.6)


def default(folder: Path, table: Table) -> None:
    """The README's method loses early. The bottleneck takes interventions, and so runs two more stages."""
    (folder / "mine.py").write_text(THREE_LINES)
    for environment in None, release.environment():  # This compiles the kernels.
        _audit(folder, f"warm-{bool(environment)}", "bottleneck", "--replicates", "2", environment=environment)
    for method in ("mine.py:method", "bottleneck", "forward-selection"):
        now, before = (
            _audit(folder, f"{method[:4]}-{bool(environment)}", method, "--jobs", "2", environment=environment)
            for environment in (None, release.environment())
        )
        name = "the README's method" if method.startswith("mine") else f"`{method}`"
        _add(table, f"Auditing {name}", now, LAST, before, 3)


def stored(folder: Path) -> bool:
    """The CPU time of an audit whose every fit is stored, and its limit: loading the libraries that it uses."""
    environments = {"now": None, "released": release.environment()}
    for out, environment in environments.items():
        _audit(folder, out, *QUICK, "--jobs", "1", environment=environment)
    table = Table("speed-stored", *HEADER)
    for draws in False, True:
        rounds = []
        for _ in range(ROUNDS):
            marks = [_cpu_seconds()]
            for out, environment in environments.items():
                if draws:
                    (folder / out / ".figures.json").unlink()
                _audit(folder, out, *QUICK, environment=environment)
                marks.append(_cpu_seconds())
            subprocess.run([sys.executable, "-c", LIBRARIES.format(more=", matplotlib.figure" * draws)], check=True)
            rounds.append(np.diff([*marks, _cpu_seconds()]))
        now, before, libraries = np.median(rounds, axis=0)
        refitted = json.loads((folder / "now/report.json").read_text())["fits"]["ok"]
        work = f"{'Drawing' if draws else 'Reusing'} the figures ({libraries / now:.0%} is loading libraries)"
        _add(table, work, now, LAST, before, 0.9, not refitted)
    return table.finish()


def _add(table: Table, work: str, seconds: float, beside: str, other: float, most: float, sound: bool = True) -> None:
    ratio = seconds / other
    table.add(work, duration(seconds), beside, times(ratio), times(most), met=sound and ratio <= most)


def _warm_up(folder: Path) -> None:
    _audit(folder, "warm-up", *QUICK, "--replicates", "2")


def _audit(folder: Path, out: str, *arguments: str, environment: dict[str, str] | None = None) -> float:
    """Wall time, without real data."""
    command = [sys.executable, "-m", "controlarm", "audit", *arguments, "--out", out]
    environment = (environment or os.environ) | {"CONTROLARM_DATA": str(folder / "no data")}
    start = time.perf_counter()
    subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def _cpu_seconds() -> float:
    """Of this process and all that it has started, running or ended."""
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (this, *this.children(recursive=True)))


def main(names: list[str]) -> int:
    parts = {part.__name__: part for part in (overhead, share, workers, default)}
    if unknown := set(names) - {"stored", *parts}:
        sys.exit(f"No part is called {', '.join(sorted(unknown))}.\n{__doc__}")
    met = []
    if "stored" in names or not names:
        with tempfile.TemporaryDirectory() as folder:
            met.append(stored(Path(folder)))
    if chosen := [part for name, part in parts.items() if name in names or not names]:
        table = Table("speed-engine", *HEADER)
        for part in chosen:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), table)
        met.append(table.finish(whole=len(chosen) == len(parts)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
