"""Methods beside their own code in an earlier release: CPU time on one thread, in two processes that take turns.

Usage: python benchmarks/speedups.py [METHOD ...]. The exit status is 1 if the scores differ, or a floor is missed.
The DREAM3 rows need `controlarm data fetch dream3`.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import release
from targets import Table, times
from timing import duration
from var3 import var3

import controlarm as ca

FITS = """
import sys, time, numpy as np, threadpoolctl, controlarm as ca
data, method = dict(np.load(sys.argv[1])), sys.argv[2]
x, episode, max_lag = data["x"], data["episode"], int(data["max_lag"])
ca.discover(x[:500, :20], method, max_lag)
with threadpoolctl.threadpool_limits(1):
    for _ in sys.stdin:
        start = time.process_time()
        values = ca.discover(x, method, max_lag, episode=episode).values
        seconds = time.process_time() - start
        np.save(sys.argv[3], values)
        print(seconds, flush=True)
"""


def one_episode(x: np.ndarray) -> dict:
    return {"x": x, "episode": np.zeros(len(x), int), "max_lag": 3}


def additive(variables: int) -> dict:
    return one_episode(ca.simulate("additive", seed=0, variables=variables, rows=500, coupling=0.45).x)


def dream3() -> dict:
    series = ca.load_data("dream3")[0].series
    return {"x": series.x, "episode": series.episode, "max_lag": 2}


DATA: dict[str, Callable[[], dict]] = {
    **{f"K {variables}": lambda k=variables: additive(k) for variables in (5, 10)},
    "DREAM3": dream3,
    "K 20, T 1,300": lambda: one_episode(var3()),
    "K 200, T 5,000": lambda: one_episode(var3(200, 5000)),
}


@dataclass(frozen=True)
class Row:
    method: str
    data: str
    floor: float
    turns: int
    version: str = release.LAST


ROWS = [
    Row("forest", "K 5", 1.2, 21),
    Row("forest", "K 10", 0.95, 21),
    Row("forest", "DREAM3", 1.0, 1),
    Row("forward-selection", "K 10", 1.4, 101),
    Row("forward-selection", "DREAM3", 1.6, 3),
    Row("granger", "K 20, T 1,300", 0.9, 501, "0.1"),
    Row("lasso", "K 200, T 5,000", 5, 3, "0.1"),
]


def measure(row: Row, folder: Path, table: Table) -> bool:
    """False if its data is absent."""
    try:
        np.savez(folder / "data.npz", **DATA[row.data]())
    except ca.InputError as absent:
        print(f"Not run, so the manual keeps its table: {row.method} on {row.data}. {absent}")
        return False
    outputs = folder / "before.npy", folder / "now.npy"
    with ExitStack() as stack:
        workers = []
        for output, environment in zip(outputs, (release.environment(row.version), os.environ), strict=True):
            command = [sys.executable, "-c", FITS, folder / "data.npz", row.method, output]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            workers.append(stack.enter_context(subprocess.Popen(command, env=environment, **pipes)))
        turns = np.array([[turn(worker) for worker in workers] for _ in range(row.turns)])
    ratio, same = np.median(turns[:, 0] / turns[:, 1]), np.allclose(*map(np.load, outputs), rtol=0, atol=1e-8)
    cells = row.data, row.version, duration(np.median(turns[:, 1])), times(ratio), times(row.floor)
    table.add(f"`{row.method}`" + ", with other scores" * (not same), *cells, met=same and ratio >= row.floor)
    return True


def turn(worker: subprocess.Popen) -> float:
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main(methods: list[str], folder: Path) -> int:
    if unknown := set(methods) - {row.method for row in ROWS}:
        sys.exit(f"No row for {', '.join(sorted(unknown))}.\n{__doc__}")
    if hasattr(os, "sched_setaffinity"):  # Two cores can differ by a third, when something else shares one of them.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    table = Table("speed-releases", "Method", "Data", "Beside release", "Ours", "Ratio", "Floor")
    measured = [measure(row, folder, table) for row in ROWS if row.method in methods or not methods]
    return int(not table.finish(whole=all(measured) and not methods))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1:], Path(scratch)))
