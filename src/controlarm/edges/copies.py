"""Copies of a series in which no edge can exist, and each column keeps its autocorrelation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.edges.regression import agreement, clear_z
from controlarm.stats.autoregression import Autoregression
from controlarm.stats.surrogates import driven_by, residuals_of, shifted_in_windows

_BURN_IN = 100  # rows
_PERSISTENT = 0.8  # a column's correlation from row to row, above which its slow course is kept
_WALK = 0.9  # and above which it may be a random walk
_SPAN = 10  # rows
_BLOCK = 20  # rows, over which to compare its spread


@dataclass(frozen=True, eq=False)
class Copier:
    """Each column as its autoregression's `filters` and its `residuals`, around a `slow` course.

    A copy cuts the residuals into windows, shifts each circularly by a random number of rows, and runs them through the
    autoregression. That parts every cause from its effect, but a period of high variance or a slow drift stays about
    where it was, so whatever those do to a method, they do in the copies too. A mostly tied column is shifted as it is.
    With a `mixing` matrix, the residuals are uncorrelated, and it gives them back their correlation within a step.
    """

    residuals: Floats
    filters: Floats
    windows: Indices
    mixing: Floats | None
    slow: Floats
    walks: Indices

    @classmethod
    def of(cls, x: Floats, ar: Autoregression, tied: Mask, max_lag: int, together: bool) -> Self:
        """`x` is centred. If `together`, columns that move together within a step do so in the copies too."""
        rows = len(x)
        window = min(max(1.5 * rows**0.5, 32, 8 * max_lag), rows / 3)
        walks = ~tied & np.array([_is_plain_walk(y.copy(), ar) for y in x.T])
        slow = _slow_course(x, ~tied & ~walks, window)
        columns = np.ascontiguousarray((x - slow).T)
        own = [np.ones(1) if is_tied else ar.filter(y) for y, is_tied in zip(columns, tied, strict=True)]
        longest = max(map(len, own))
        filters = np.array([np.pad(taps, (0, longest - len(taps))) for taps in own])
        # An episode's first rows have no residual. Far-off rows stand in for them.
        source = ar.rows[(np.arange(rows) + len(ar.rows) // 2) % len(ar.rows)]
        source[ar.rows] = ar.rows
        residuals = np.where(tied, x, residuals_of(x - slow, filters, source))
        # A window must hold several of a column's changes, or shifting it would change little.
        typical = np.abs(np.diff(x, axis=0))
        changes = np.maximum((typical > 0.25 * np.sqrt((typical**2).mean(axis=0))).sum(axis=0), 1)
        windows = np.where(tied, np.clip(20 * rows / changes, window, rows), window)
        mixing = _mixing(residuals.T, ~tied) if together and 4 * x.shape[1] < rows else None
        unmixed = residuals if mixing is None else np.linalg.solve(mixing, residuals.T).T
        return cls(
            np.ascontiguousarray(unmixed), filters, windows.astype(np.int64), mixing, slow, np.flatnonzero(walks)
        )

    def shifted(self, rng: np.random.Generator) -> Floats:
        """The residuals of one copy."""
        shifted = shifted_in_windows(self.residuals, self.windows, rng)
        for column in self.walks:
            shifted[:, column] = rng.permutation(shifted[:, column])
        return shifted if self.mixing is None else shifted @ self.mixing.T

    def series(self, residuals: Floats) -> Floats:
        """The values that have these residuals. The last rows serve as a burn-in."""
        return (
            self.slow + driven_by(np.concatenate([residuals[-_BURN_IN:], residuals]), self.filters)[-len(residuals) :]
        )


def _is_plain_walk(y: Floats, ar: Autoregression) -> bool:
    """Whether a column is close to a random walk whose steps are of one size throughout.

    Its autoregression then says all about it, and its residuals are shuffled freely. Its slow course is all that it
    has, and a copy that kept that would keep its edges.
    """
    if y[1:] @ y[:-1] < _WALK * (y @ y) or len(ar.rows) < 100:
        return False
    # A walk's changes add up. Those of noise around a slow season soon cancel.
    if np.var(y[_SPAN:] - y[:-_SPAN]) < _SPAN / 2 * np.var(np.diff(y)):
        return False
    roots = np.sqrt(np.abs(ar.residuals(y, ar.filter(y))[ar.rows]))
    blocks = roots[: len(roots) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    return bool(
        _BLOCK * len(blocks) * blocks.mean(axis=1).var() < scipy.special.chdtri(len(blocks) - 1, 0.001) * roots.var()
    )


def _slow_course(x: Floats, among: Mask, window: float) -> Floats:
    """Each persistent column smoothed over a few windows, and 0 for the others.

    Two rivers that both rise in spring predict each other, and one year is too little to find that as a cycle. An
    autoregression alone would forget the rise too soon, and its copies would score lower than the data.
    """
    slow = x * (among & ((x[1:] * x[:-1]).sum(axis=0) > _PERSISTENT * (x * x).sum(axis=0)))
    for _ in range(3):  # Three running means come close to a bell curve, whose standard deviation is the window.
        slow = scipy.ndimage.uniform_filter1d(slow, 2 * int(window) + 1, axis=0)
    return slow


def _mixing(residuals: Floats, among: Mask) -> Floats | None:
    """The square root of the correlations of those columns that clearly have any, in the residuals' own units."""
    clear = (np.abs(agreement(residuals.T, residuals.T)) > clear_z(len(among) ** 2 // 2)) & np.outer(among, among)
    if not len(linked := np.flatnonzero((clear & ~np.eye(len(among), dtype=bool)).any(axis=0))):
        return None
    values, vectors = np.linalg.eigh(np.corrcoef(residuals[linked]))
    sizes, mixing = residuals[linked].std(axis=1), np.eye(len(among))
    mixing[np.ix_(linked, linked)] = (vectors * np.sqrt(np.maximum(values, 1e-8))) @ vectors.T * sizes[:, None] / sizes
    return mixing
