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
from timing import duration, race
from var3 import MAX_LAG, var3

import controlarm as ca

METHODS = ("pcmci", "granger", "lasso", "ols")
VARIABLES = (10, 20, 50, 100, 200)
ROWS = (1_300, 13_000, 100_000, 1_000_000)
MB = 1e6


def large_pcmci() -> tuple[float, float]:
    """Seconds and the process's peak bytes. Run in a fresh process, so that the peak is this fit's."""
    x = var3(200, 5000)
    ca.discover(x[:500, :20], "pcmci", MAX_LAG)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        ca.discover(x, "pcmci", MAX_LAG)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return float(np.median(seconds)), peak * (1 if sys.platform == "darwin" else 1024)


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


def print_table(heading: str, cells: dict[int, dict[str, float]], show=duration) -> None:
    print(f"\n| {heading} | {' | '.join(f'`{method}`' for method in METHODS)} |\n|--:|{'--:|' * len(METHODS)}")
    for size, row in cells.items():
        print(f"| {size:,} | {' | '.join(show(row[method]) for method in METHODS)} |", flush=True)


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
        seconds, peak = pool.submit(large_pcmci).result()
    print(f"PCMCI at K 200, T 5,000: {duration(seconds)}, and {peak / MB:.0f} MB for the whole process.")

    by_variables = {variables: times(var3(variables)) for variables in VARIABLES}
    print_table("K, at T 1,300", by_variables)
    longest = var3(rows=ROWS[-1])
    by_rows = {rows: times(longest[:rows]) for rows in ROWS}
    print_table("T, at K 20", by_rows)
    extra = {rows: {method: extra_bytes(longest[:rows], method) for method in METHODS} for rows in ROWS}
    print_table("Extra memory: T, at K 20", extra, lambda size: f"{size / MB:.1f} MB")
    if plot_path:
        plot(by_variables, by_rows, plot_path)

    targets = {
        "PCMCI in 3 s": seconds <= 3,
        "PCMCI in 1 GB": peak <= 1000 * MB,
        "time linear in rows": all(by_rows[ROWS[-1]][m] <= 15 * by_rows[ROWS[-2]][m] for m in METHODS),
        "extra memory flat": all(extra[ROWS[-1]][m] <= extra[ROWS[0]][m] + 5 * MB for m in METHODS),
    }
    print("\n" + "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items()) + ".")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
