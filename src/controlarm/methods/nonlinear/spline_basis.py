"""An orthonormal basis of chosen columns that grows and shrinks by one column, from their covariances alone.

Basis vector `k` is a row of two arrays. `loads[k, c]` is its covariance with column `c`: on the chosen columns, a
Cholesky factor. `mix[k, i]` is its coefficient on the `i`-th chosen column: that factor's inverse.
"""

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel
from controlarm.methods.linear.algebra import plain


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
