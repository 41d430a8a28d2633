"""Kernels that turn a series into the cross-products of its lag windows.

The window of row `t` at `depth` is `z[t], z[t - 1], ..., z[t - depth]` laid end to end, so variable `k` at `lag` is
column `lag * K + k`. A set of rows is given as `runs`: an `(n, 2)` array of `(start, stop)`.
"""

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel

CHUNK = 256  # Rows held at once: small enough to stay in the cache, whatever the length of the series.


def standardiser(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and one over its standard deviation (0 for a constant column)."""
    centre, gain = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    _standardiser(x, centre, gain, np.zeros(x.shape[1]))
    return centre, gain


@kernel()
def _standardiser(x: Floats, centre: Floats, gain: Floats, squares: Floats) -> None:
    rows, width = x.shape
    for t in range(rows):
        for k in range(width):
            step = x[t, k] - x[0, k]
            centre[k] += step
            gain[k] += abs(step)
    for k in range(width):
        centre[k] = x[0, k] + centre[k] / rows
        gain[k] = rows / gain[k] if gain[k] > 0 else 0.0  # A rough scale first, so that no square overflows.
    for t in range(rows):
        for k in range(width):
            squares[k] += ((x[t, k] - centre[k]) * gain[k]) ** 2
    for k in range(width):
        if squares[k] > 0:
            gain[k] /= np.sqrt(squares[k] / rows)


def window_products(x: Floats, centre: Floats, gain: Floats, runs: Indices, depth: int) -> tuple[Floats, Floats]:
    """The sum of the standardised windows of these rows, and the sum of their outer products."""
    width = x.shape[1] * (depth + 1)
    sums, products = np.zeros(width), np.zeros((width, width))
    _first_block_row(x, centre, gain, runs, sums, products, np.empty((CHUNK, width)), np.empty((CHUNK, x.shape[1])))
    _other_blocks(x, centre, gain, runs, sums, products, np.empty((2, width)))
    return sums, products


@kernel()
def _first_block_row(
    x: Floats, centre: Floats, gain: Floats, runs: Indices, sums: Floats, out: Floats, windows: Floats, now: Floats
) -> None:
    width = x.shape[1]
    filled = 0
    for run in range(len(runs)):
        for t in range(runs[run, 0], runs[run, 1]):
            for lag in range(len(sums) // width):
                row = windows[filled, lag * width :]
                for k in range(width):
                    row[k] = (x[t - lag, k] - centre[k]) * gain[k]
            for k in range(width):
                now[filled, k] = windows[filled, k]
                sums[k] += windows[filled, k]
            filled += 1
            if filled == len(windows) or (run == len(runs) - 1 and t == runs[run, 1] - 1):
                block = np.dot(now[:filled].T, windows[:filled])
                for k in range(width):
                    for column in range(len(sums)):
                        out[k, column] += block[k, column]
                filled = 0


@kernel()
def _other_blocks(
    x: Floats, centre: Floats, gain: Floats, runs: Indices, sums: Floats, out: Floats, ends: Floats
) -> None:
    """One lag further back, each run gains the window before its start and loses its last: all else is the same."""
    width = x.shape[1]
    inner = len(sums) - width
    for run in range(len(runs)):
        for end in range(2):
            for lag in range(inner // width):
                for k in range(width):
                    ends[end, lag * width + k] = (x[runs[run, end] - 1 - lag, k] - centre[k]) * gain[k]
        for a in range(inner):
            gained, lost, row = ends[0, a], ends[1, a], out[width + a, width:]
            sums[width + a] += gained - lost
            for b in range(inner):
                row[b] += gained * ends[0, b] - lost * ends[1, b]
    for a in range(inner):
        sums[width + a] += sums[a]
        for k in range(width):
            out[width + a, k] = out[k, width + a]
        row, earlier = out[width + a, width:], out[a]
        for b in range(inner):
            row[b] += earlier[b]


@kernel()
def to_covariance(sums: Floats, products: Floats, rows: int, variables: int) -> bool:
    """Turn sums into means and products into covariances. False if cancellation cost a column over four digits."""
    width = len(sums)
    sound = True
    for a in range(width):
        sums[a] /= rows
        variance = products[a, a] / rows - sums[a] ** 2
        for same in range(a % variables, width, variables):
            sound &= variance >= 1e-4 * products[same, same] / rows
    share = 1.0 / rows
    for a in range(width):
        mean = sums[a]
        for b in range(width):
            products[a, b] = products[a, b] * share - mean * sums[b]
    return sound
