"""How the classical methods grow with variables and rows, through `controlarm.discover`.

Usage: python benchmarks/scale.py [PLOT.png]. The exit status is 1 if a target is missed.
"""

import multiprocessing
import resource
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from targets import Table
from timing import duration, race
from var3 import MAX_LAG, var3

import controlarm as ca

METHODS = ("pcmci", "granger", "lasso", "ols")
VARIABLES = (10, 20, 50, 100, 200)
ROWS = (1_300, 13_000, 100_000, 1_000_000)
MB = 1e6


def large_pcmci() -> tuple[float, float, float]:
    """Its seconds, Granger's, and the process's peak bytes. Run in a fresh process, so that the peak is these fits'."""
    x = var3(200, 5000)
    calls = {method: partial(ca.discover, x, method, MAX_LAG) for method in ("pcmci", "granger")}
    timed = race(calls, rounds=3, clock=time.process_time)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return timed["pcmci"].seconds, timed["granger"].seconds, peak * (1 if sys.platform == "darwin" else 1024)


def times(x: np.ndarray) -> dict[str, float]:
    calls = {method: partial(ca.discover, x, method, MAX_LAG) for method in METHODS}
    return {method: timed.seconds for method, timed in race(calls, rounds=3, clock=time.process_time).items()}


def extra_bytes(x: np.ndarray, method: str) -> int:
    """The peak of what a fit allocates. Our kernels allocate nothing themselves, so tracemalloc sees it all."""
    tracemalloc.start()
    ca.discover(x, method, MAX_LAG)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def plot(by_variables: dict[int, dict[str, float]], by_rows: dict[int, dict[str, float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = ("Variables K, at T 1,300", by_variables), ("Rows T, at K 20", by_rows)
    for axes, (label, cells) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for method, marker in zip(METHODS, "os^d", strict=True):
            axes.loglog(list(cells), [row[method] for row in cells.values()], marker=marker, label=method)
        axes.set_xticks(list(cells), [f"{size:,}" for size in cells])
        axes.set_xlabel(label)
        axes.yaxis.set_major_formatter(lambda seconds, _: duration(seconds))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel(f"CPU time of a fit at max_lag {MAX_LAG}")
    figure.axes[1].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main(plot_path: str | None = None) -> int:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, granger, peak = pool.submit(large_pcmci).result()
    print(f"PCMCI at K 200, T 5,000: {duration(seconds)}, {seconds / granger:.1f}× Granger's, in {peak / MB:.0f} MB.")

    by_variables = {variables: times(var3(variables)) for variables in VARIABLES}
    longest = var3(rows=ROWS[-1])
    by_rows = {rows: times(longest[:rows]) for rows in ROWS}
    extra = {rows: {method: extra_bytes(longest[:rows], method) for method in METHODS} for rows in ROWS}
    table = Table("speed-growth", "K", "T", *(f"`{method}`" for method in METHODS), "Most extra memory")
    most = max(extra_bytes(var3(VARIABLES[-1]), method) for method in METHODS)
    table.add(f"{VARIABLES[-1]}", "1,300", *map(duration, by_variables[VARIABLES[-1]].values()), f"{most / MB:.1f} MB")
    for rows in ROWS[-2:]:
        table.add("20", f"{rows:,}", *map(duration, by_rows[rows].values()), f"{max(extra[rows].values()) / MB:.1f} MB")
    table.finish()
    if plot_path:
        plot(by_variables, by_rows, plot_path)

    targets = {
        "PCMCI within 20 times Granger": seconds <= 20 * granger,
        "PCMCI in 1 GB": peak <= 1000 * MB,
        "time linear in rows": all(by_rows[ROWS[-1]][m] <= 15 * by_rows[ROWS[-2]][m] for m in METHODS),
        "extra memory flat": all(extra[ROWS[-1]][m] <= extra[ROWS[0]][m] + 5 * MB for m in METHODS),
    }
    print("\n" + "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items()) + ".")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
