"""Linear algebra on covariance matrices that may be singular.

A covariance has the square of the data's condition number. So each routine watches the share of a column's variance
that the other columns leave: under `FRAGILE` the column is named in a note, and under `DEPENDENT` the rest is rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import scipy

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
    factor, failed = scipy.linalg.lapack.dpotrf(filled.T, lower=True, overwrite_a=True)
    if len(cov) and not failed:
        root = scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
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


# An orthonormal basis of chosen columns that grows and shrinks by one column, from their covariances alone.
#
# Basis vector `k` is a row of two arrays. `loads[k, c]` is its covariance with column `c`: on the chosen columns, a
# Cholesky factor. `mix[k, i]` is its coefficient on the `i`-th chosen column: that factor's inverse.


@kernel(fastmath={"contract"})
def _subtract_rows(rows: Floats, weights: Floats, size: int, width: int, out: Floats) -> None:
    """`out -= weights @ rows[:size]`. Row `k` is 0 from column `width` on, or from `k + 1` on if `width` is 0."""
    for k in range(0, size - 3, 4):  # Four rows a pass spare three writes.
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for i in range(width or k + 4):
            out[i] -= a * rows[k, i] + b * rows[k + 1, i] + c * rows[k + 2, i] + d * rows[k + 3, i]
    for k in range(size - size % 4, size):
        a = weights[k]
        for i in range(width or k + 1):
            out[i] -= a * rows[k, i]


@kernel()
def extend(loads: Floats, mix: Floats, size: int, width: int, column: int, floor: float, weights: Floats) -> float:
    """Add `column`, whose covariances the caller has put in `loads[size]`. Returns the variance that was left in it.

    If that is at most `floor`, nothing is added. `weights` is left holding the column's loads.
    """
    left = loads[size, column]
    for k in range(size):
        weights[k] = loads[k, column]
        left -= weights[k] ** 2
    if left <= floor:
        return left
    for k in range(size):
        mix[size, k] = mix[k, size] = 0.0
    mix[size, size] = 1.0
    _subtract_rows(loads, weights, size, width, loads[size])
    _subtract_rows(mix, weights, size, plain(0), mix[size])
    scale = 1.0 / np.sqrt(left)
    for i in range(width):
        loads[size, i] *= scale
    for i in range(size + 1):
        mix[size, i] *= scale
    return left


@kernel(fastmath={"contract"})
def remove(loads: Floats, mix: Floats, chosen: Indices, size: int, width: int, place: int) -> None:
    """Drop `chosen[place]`. Givens rotations restore the triangle, without the error that a downdate would add."""
    for k in range(place, size - 1):
        chosen[k] = chosen[k + 1]
        upper, lower = loads[k, chosen[k]], loads[k + 1, chosen[k]]
        scale = 1.0 / np.sqrt(upper**2 + lower**2)
        _rotate(loads[k], loads[k + 1], width, upper * scale, lower * scale)
        _rotate(mix[k], mix[k + 1], size, upper * scale, lower * scale)
        for i in range(place, size - 1):
            mix[k, i] = mix[k, i + 1]


@kernel(fastmath={"contract"})
def _rotate(first: Floats, second: Floats, width: int, cos: float, sin: float) -> None:
    for i in range(width):
        first[i], second[i] = cos * first[i] + sin * second[i], cos * second[i] - sin * first[i]
