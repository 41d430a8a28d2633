"""Linear algebra on covariance matrices that may be singular.

A covariance has the square of the data's condition number. So each routine watches the share of a column's variance
that the other columns leave: under `FRAGILE` the column is named in a note, and under `DEPENDENT` the rest is rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy.linalg import lapack

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.kernels import kernel

FRAGILE = 1e-6
DEPENDENT = 1e-11

# Numba compiles a kernel once more for each literal that is passed to it, but not for `plain(0)`.
plain = cast(Callable[[int], int], np.int64)


@dataclass(frozen=True, eq=False)
class Inverse:
    """A pseudo-inverse, `root.T @ root`. Of the columns that vary, the `tangled` are all but determined by the others,
    and those not `identified` wholly so."""

    root: Floats
    diagonal: Floats
    rank: int
    tangled: Mask
    identified: Mask

    @cached_property
    def matrix(self) -> Floats:
        return self.root.T @ self.root

    def regress(self, shared: Floats) -> tuple[Floats, Floats]:
        """The weights for outcomes with these covariances `(column, outcome)`, and the variance that they explain."""
        rotated = self.root @ shared
        return self.root.T @ rotated, np.einsum("ij,ij->j", rotated, rotated)


def invert(cov: Floats) -> Inverse:
    """The inverse on the columns that vary; where they are dependent, the one that gives least-norm coefficients."""
    variance = cov.diagonal()
    varies, filled = variance > 0, cov.copy()
    constants = np.flatnonzero(~varies)
    filled[constants, constants] = 1.0
    factor, failed = lapack.dpotrf(filled.T, lower=True, overwrite_a=True)
    if len(cov) and not failed:
        root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        root[constants, constants] = 0.0
        diagonal = np.einsum("ij,ij->j", root, root)
        if (diagonal * variance).max() * DEPENDENT < 1:
            return Inverse(root, diagonal, len(cov) - len(constants), diagonal * variance * FRAGILE > 1, varies)
    scale = varies / np.sqrt(np.where(varies, variance, 1.0))
    values, vectors = np.linalg.eigh(cov * scale * scale[:, None])
    kept = values > DEPENDENT
    root = (vectors[:, kept] / np.sqrt(values[kept])).T * scale
    diagonal = (root**2).sum(axis=0)
    lost = varies & ((vectors[:, ~kept] ** 2).sum(axis=1) > FRAGILE)
    return Inverse(root, diagonal, int(kept.sum()), lost | (diagonal * variance * FRAGILE > 1), varies & ~lost)


@kernel(fastmath={"contract"})
def eliminate(work: Floats, size: int, start: int, stop: int, cov: Floats, columns: Indices, tangled: Mask) -> int:
    """Regress entries `start` to `stop` out of the later ones, in the lower triangle of `work[:size, :size]`.

    The entries are these `columns` of `cov`. One that the earlier ones determine is skipped; returns how many weren't.
    """
    rank = 0
    for k in range(start, stop):
        pivot, variance = work[k, k], cov[columns[k], columns[k]]
        if pivot < FRAGILE * variance:
            tangled[columns[k]] = True
        if pivot <= DEPENDENT * variance:
            continue
        rank += 1
        for a in range(k + 1, size):
            slope = work[a, k] / pivot
            work[k, a] = work[a, k]
            for b in range(k + 1, a + 1):
                work[a, b] -= slope * work[k, b]
    return rank


@kernel()
def gather(cov: Floats, columns: Indices, size: int, work: Floats) -> None:
    """Copy the lower triangle among the first `size` of these columns."""
    for a in range(size):
        for b in range(a + 1):
            work[a, b] = cov[columns[a], columns[b]]


@kernel()
def squared_correlation(shared: float, a_left: float, a_total: float, b_left: float, b_total: float) -> float:
    """r² of two columns' residuals. It is 0 if what was regressed out determines either column."""
    if a_left <= DEPENDENT * a_total or b_left <= DEPENDENT * b_total:
        return 0.0
    return min(shared * shared / (a_left * b_left), 1.0 - DEPENDENT)
