"""Inference on paired differences, one difference for each independently drawn system."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Mask

# AUROCs that are equal in exact arithmetic can differ by rounding once they are averaged and subtracted.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """Means with their standard errors, each from `n` replicates. Under two replicates, nothing can be told.

    With a `skew`, bounds and p-values allow for the long tail on that side, and stay the plain t ones on the other.
    `ties` are differences of exactly zero, which say little about the spread and so earn no degree of freedom.
    """

    mean: Floats
    error: Floats
    n: Floats
    skew: Floats | float = 0.0
    ties: Floats | float = 0.0
    most_freedom: Floats | float = np.inf

    @property
    def all_zero(self) -> Mask:
        return (self.mean == 0) & (self.error == 0)

    def widened(self, variance: Floats, freedom: Floats) -> "Estimate":
        """With a second, independent source of error. The degrees of freedom are Satterthwaite's."""
        own, total = self.error**2, self.error**2 + variance
        with np.errstate(divide="ignore", invalid="ignore"):
            together = total**2 / (own**2 / self._freedom + variance**2 / freedom)
        return replace(self, error=np.sqrt(total), most_freedom=np.where(variance > 0, together, np.inf))

    def reach(self, tail: float, side: int = 1) -> Floats:
        """How far above the mean (or, for `side` −1, below it) a one-sided bound with this tail probability lies."""
        t = scipy.special.stdtrit(self._freedom, 1 - tail)
        return (t + self._lean(side) * (2 * t * t + 1)) * self.error

    def interval(self, level: float = 0.05) -> tuple[Floats, Floats]:
        """The two-sided interval that misses with probability `level`."""
        return self.mean - self.reach(level / 2, -1), self.mean + self.reach(level / 2)

    def p_above_zero(self) -> Floats:
        """The one-sided p-value: the tail at which the lower bound is zero. 1 if the differences are all zero."""
        lean = self._lean(-1)
        with np.errstate(divide="ignore", invalid="ignore"):
            t = self.mean / self.error - lean
            t = np.where(np.isfinite(t) & (t > 0), 2 * t / (1 + np.sqrt(1 + 8 * lean * t)), t)
        p = scipy.special.stdtr(self._freedom, -t)
        return np.where(np.isnan(p), 1.0, p)

    @property
    def _freedom(self) -> Floats:
        return np.minimum(np.minimum(self.n - 1, np.maximum(self.n - self.ties - 1, 1)), self.most_freedom)

    def _lean(self, side: int) -> Floats:
        """The size of the first Cornish-Fisher term of a t statistic's quantile, where it widens this side."""
        return np.maximum(side * self.skew, 0.0) / (6 * np.sqrt(np.maximum(self.n, 1)))


def estimate(differences: Floats, cautious: bool = False) -> Estimate:
    """The mean of `(..., replicate)` differences, leaving out NaN. A `cautious` one allows for skew and ties."""
    differences = np.where(np.abs(differences) < ROUNDING, 0.0, differences)
    n = np.isfinite(differences).sum(axis=-1).astype(np.float64)
    mean = mean_of_present(differences, axis=-1)
    centred = differences - mean[..., None]
    squares = centred * centred
    variance = mean_of_present(squares, axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(variance / (n - 1))
        if not cautious:
            return Estimate(mean, error, n)
        skew = mean_of_present(squares * centred, axis=-1) / variance**1.5
    return Estimate(mean, error, n, np.where(variance > ROUNDING**2, skew, 0.0), (differences == 0).sum(axis=-1))


def within_strata(found: Estimate, differences: Floats, strata: int) -> Estimate:
    """`found`, where the replicates have taken equal turns at fixed `strata`, so that how those differ is no chance."""
    turns = differences.shape[-1] // strata
    by_turn = differences.reshape(*differences.shape[:-1], turns, strata)
    residuals = estimate((by_turn - mean_of_present(by_turn, axis=-2)[..., None, :]).reshape(differences.shape), True)
    freedom = np.maximum(found.n - strata, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = residuals.error * np.sqrt((found.n - 1) / freedom)
    # Taking out the means hides some of the skew, and with two turns all of it.
    skew = residuals.skew * np.sqrt(1 - 1 / turns) / (1 - 2 / turns) if turns > 2 else found.skew
    return replace(found, error=error, skew=skew, most_freedom=freedom)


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
    spread = np.cov(part[both], whole[both]) / n * scipy.special.stdtrit(n - 1, 1 - level / 2) ** 2
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    if a <= 0:
        return float(top / bottom), np.nan, np.nan
    root = np.sqrt(max(b * b - a * c, 0.0))
    return float(top / bottom), float((b - root) / a), float((b + root) / a)
