"""Several methods on the same replicates: who is best, who can't be told from the best, and their mean ranks."""

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Mask
from controlarm.stats.paired import ROUNDING, Estimate, estimate, holm, mean_of_present


def among_the_best(values: Floats, complete: Mask, level: float) -> Mask:
    """The best of `(method, replicate)` values, where higher is better, and those not significantly behind it.

    The test is a two-sided paired t-test, with Holm's correction over the other methods. The mean of a method that is
    not `complete` leaves out the fits that failed, perhaps the hardest, so it is never among the best.
    """
    means = np.where(complete, mean_of_present(values, axis=1), np.nan)
    marked = ~np.isnan(means)
    if marked.any():
        best = int(np.nanargmax(means))
        others = np.flatnonzero(marked & (np.arange(len(means)) != best))
        p = np.minimum(2 * estimate(values[best] - values[others]).p_above_zero(), 1.0)
        marked[others] = holm(p) > level
    return marked


def mean_ranks(scenarios: list[tuple[Floats, Mask]]) -> Estimate:
    """Each method's mean rank, from each scenario's `(method, replicate)` values and which of those fits failed.

    Higher values rank first, ties share their ranks, and a failed fit ranks last. Scenarios count equally.
    """
    measured = np.any([~np.isnan(values).all(axis=1) for values, _ in scenarios], axis=0)
    means, errors, sizes = [], [], []
    for values, failed in scenarios:
        filled = np.where(failed & measured[:, None], -np.inf, values)
        mine, theirs = filled[:, None], filled[None]
        ahead, not_behind = (theirs > mine + ROUNDING).sum(axis=1), (theirs >= mine - ROUNDING).sum(axis=1)
        found = estimate(np.where(np.isnan(filled), np.nan, (ahead + 1 + not_behind) / 2))
        means.append(found.mean)
        errors.append(np.where(found.n > 0, found.error, 0.0))
        sizes.append(found.n)
    counted = (np.array(sizes) > 0).sum(axis=0)
    error = np.sqrt(np.square(errors).sum(axis=0)) / np.maximum(counted, 1)
    return Estimate(mean_of_present(np.array(means), axis=0), error, np.sum(sizes, axis=0) - counted + 1)


def median_interval(values: Floats, level: float) -> tuple[float, float, float]:
    """The median, between the order statistics that miss it with probability `level` at most.

    Too few values for that, which at 5% is under six, give their range.
    """
    ordered, n = np.sort(values), len(values)
    dropped = max(int((scipy.special.bdtr(np.arange(n), n, 0.5) <= level / 2).sum()) - 1, 0)
    return float(np.median(ordered)), float(ordered[dropped]), float(ordered[-1 - dropped])
