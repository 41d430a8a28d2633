"""Do simulations predict real data? Rank correlations, over methods, between real data and `mixed`.

Usage: python benchmarks/transfer.py FOLDER NAME... [--write], with those data sets fetched. FOLDER keeps the scores.
With --write, the table for all of `mixed` goes into the manual.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import manual
import numpy as np
from scipy.stats import rankdata
from scored import METRICS, scored

from controlarm.auditing.protocols.catalogue import DEFAULT
from controlarm.core.arrays import Floats

USING_TIME = (
    *("ols-lag1", "ols", "ridge", "lasso", "rrr", "granger"),
    *("spline-granger", "pcmci", "forward-selection", "bottleneck"),
)
METHODS = (*USING_TIME, "correlation", "partial-correlation")
REPLICATES, SIMULATED = 8, 24  # of a real data set, and of each family
RESAMPLES = 4000


def correlation(real: Sequence[Floats], other: Sequence[Floats], methods: int) -> str:
    """Spearman's, with a 95% interval from resampling both the methods and each scenario's replicates."""
    rng = np.random.default_rng(0)

    def means(scenarios: Sequence[Floats]) -> Floats:
        """`(1 + resample, method)`; the first is as measured."""
        found = []
        for scores in scenarios:
            count = scores.shape[1]
            picks = np.vstack([np.arange(count), rng.integers(count, size=(RESAMPLES, count))])
            found.append(np.nanmean(scores[:methods, picks], axis=2).T)
        return np.mean(found, axis=0).round(12)

    chosen = np.vstack([np.arange(methods), rng.integers(methods, size=(RESAMPLES, methods))])
    a, b = (rankdata(np.take_along_axis(means(side), chosen, 1), axis=1) - (methods + 1) / 2 for side in (real, other))
    with np.errstate(invalid="ignore"):  # A resample in which all tie has no correlation.
        rho = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    low, high = np.nanquantile(rho[1:], [0.025, 0.975])
    return f"{rho[0]:+z.2f} ({low:+z.1f}, {high:+z.1f})".replace("-", "−")


def main(folder: Path, names: Sequence[str], write: bool) -> None:
    def scores(name: str, replicates: int, metric: str) -> Floats:
        found = scored(name, METHODS, replicates, folder)[METRICS.index(metric)]
        means = " ".join(f"{mean:.3f}" for mean in np.nanmean(found, axis=1))
        print(f"{name:28}{means}  {np.isnan(found).sum()} failed", flush=True)
        return found

    print(*METHODS)
    families = {family: [scores(each.name, SIMULATED, "auroc")] for family, each in DEFAULT.families.items()}
    simulated = {"mixed": [part for parts in families.values() for part in parts], **families}
    real = {name: scores(name, REPLICATES, "directed_auroc_any_lag") for name in names}
    counts = len(USING_TIME), len(METHODS)
    for count in counts:
        rows = [[name, *(correlation([real[name]], other, count) for other in simulated.values())] for name in real]
        print("", manual.table([f"The first {count} methods", *simulated], rows), sep="\n")
    if write:
        rows = [[f"`{name}`", *(correlation([real[name]], simulated["mixed"], n) for n in counts)] for name in real]
        table = manual.table(["Data", f"{counts[0]} methods that use time", "With two that ignore it"], rows)
        methods = ", ".join(f"`{method}`" for method in METHODS)
        sizes = f"{SIMULATED} replicates of each family, and up to {REPLICATES} of each data set"
        manual.write("transfer", f"{manual.with_command(table)} The methods are {methods}, on {sizes}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--write", action="store_true")
    main(**vars(parser.parse_args()))
