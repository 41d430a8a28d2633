"""Inference on paired differences, one difference for each independently drawn system."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from controlarm.core.arrays import Floats

# AUROCs that are equal in exact arithmetic can differ by rounding once they are averaged and subtracted.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """Means with their standard errors, each from `n` replicates. Under two replicates, nothing can be told."""

    mean: Floats
    error: Floats
    n: Floats

    @property
    def all_zero(self) -> Floats:
        return (self.mean == 0) & (self.error == 0)

    def reach(self, tail: float) -> Floats:
        """How far from the mean a one-sided t bound with this tail probability lies."""
        return stdtrit(self.n - 1, 1 - tail) * self.error

    def interval(self, level: float = 0.05) -> tuple[Floats, Floats]:
        """The two-sided t interval that misses with probability `level`."""
        reach = self.reach(level / 2)
        return self.mean - reach, self.mean + reach

    def p_above_zero(self) -> Floats:
        """The one-sided t-test's p-value; 1 where the differences are all zero or too few."""
        with np.errstate(divide="ignore", invalid="ignore"):
            p = stdtr(self.n - 1, -self.mean / self.error)
        return np.where(np.isnan(p), 1.0, p)


def estimate(differences: Floats) -> Estimate:
    """The mean of `(..., replicate)` differences along the last axis, leaving out NaN."""
    differences = np.where(np.abs(differences) < ROUNDING, 0.0, differences)
    n = np.isfinite(differences).sum(axis=-1).astype(np.float64)
    mean = mean_of_present(differences, axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = mean_of_present((differences - mean[..., None]) ** 2, axis=-1) / (n - 1)
    return Estimate(mean, np.sqrt(variance), n)


def mean_of_present(values: Floats, axis: int | None = None) -> Floats:
    """The mean of the values that aren't NaN; NaN, with no warning, where there are none."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(present, values, 0.0).sum(axis=axis) / present.sum(axis=axis))


def wilcoxon_p(differences: Floats) -> float:
    """The one-sided signed-rank p-value that `(replicate,)` differences lie above zero; 1 if all are zero.

    Zeros are dropped. The p-value is exact, ties included, by counting sign assignments.
    """
    kept = np.round(differences[np.abs(differences) >= ROUNDING], 12)
    sizes = np.sort(np.abs(kept))
    doubled_ranks = sizes.searchsorted(np.abs(kept), "left") + sizes.searchsorted(np.abs(kept), "right") + 1
    chances = np.zeros(doubled_ranks.sum() + 1)
    chances[0] = 1.0
    for rank in doubled_ranks:
        chances[rank:] = chances[rank:] + chances[:-rank]
        chances /= 2
    return min(1.0, float(chances[doubled_ranks[kept > 0].sum() :].sum()))


def holm(p: Floats) -> Floats:
    """Holm's adjustment of `(claims,)` p-values."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def fieller(part: Floats, whole: Floats, level: float = 0.05) -> tuple[float, float, float]:
    """The ratio of two paired `(replicate,)` means, with Fieller's interval.

    The interval is unbounded, and given as NaN, when `whole` can't be told from zero.
    """
    both = np.isfinite(part) & np.isfinite(whole)
    n = int(both.sum())
    if n < 2 or abs(whole[both].mean()) < ROUNDING:
        return np.nan, np.nan, np.nan
    top, bottom = part[both].mean(), whole[both].mean()
    spread = np.cov(part[both], whole[both]) / n * stdtrit(n - 1, 1 - level / 2) ** 2
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    if a <= 0:
        return float(top / bottom), np.nan, np.nan
    root = np.sqrt(max(b * b - a * c, 0.0))
    return float(top / bottom), float((b - root) / a), float((b + root) / a)
