"""Growing extremely randomised trees for their importances alone: no tree is kept.

A node tries a cut in every column at once, a column to a vector lane, and then heeds a random share of them. That is
far quicker than gathering the share first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.core.arrays import Floats, Mask
from controlarm.core.kernels import kernel
from controlarm.methods.neural.simd import _FLOATS, LANES, _binary, aligned, fill, larger, load, padded, store

smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
exceeds = _binary(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered(">", a, b), _FLOATS([1.0] * LANES), _FLOATS([0.0] * LANES)
    )
)

Singles = NDArray[np.float32]

POOL = 4096  # Random numbers are drawn once, and each node reads them from random places.
PASSED_OVER = 2.0**-30  # The weight of a column outside a node's share: it is cut only if none inside can be.
JITTER = 1e-3  # Of the weights. It gives equal columns equal chances, whatever their order.
LEAST_GAIN = 1e-9  # In variances of the outcome. Below it, a node is pure but for rounding.


class _Work(NamedTuple):
    x: Singles  # (row, column), padded with constant columns
    places: Singles  # the pool of cuts' places, between a node's least and greatest value
    weights: Singles  # the pool of columns' weights
    cuts: Singles  # by column, as are the next three
    sums: Singles  # of the outcomes above the cut, about the node's mean
    counts: Singles
    merits: Singles  # weighted gains


class Trees:
    """Grows trees on the columns `x`."""

    def __init__(self, x: Floats, leaf: int, share: float, rng: np.random.Generator) -> None:
        self._columns, self._leaf, self._rng = x.shape[1], leaf, rng
        width = padded(self._columns)
        rows = aligned(len(x), width)
        rows[:, : self._columns], rows[:, self._columns :] = x, 0.0
        places, drawn, jitter = rng.random((3, POOL + width), dtype=np.float32)
        weights = np.where(drawn < share, 1.0, PASSED_OVER) * (1 + JITTER * jitter)
        self._work = _Work(rows, places, weights.astype(np.float32), *aligned(4, width))

    def explain(self, y: Floats, counted: Mask, trees: int) -> Floats:
        """The variance of `y`, on the `counted` rows, that cuts in each column explain, summed over `trees` trees."""
        order, own = np.flatnonzero(counted).astype(np.uint32), y[counted]
        standard = ((y - own.mean()) / (own.std() * np.sqrt(len(own)))).astype(np.float32)
        explained, seeds = np.zeros(self._work.x.shape[1]), self._rng.integers(2**63, size=trees, dtype=np.uint64)
        _grow(self._work, standard, order, self._leaf, seeds, explained)
        return explained[: self._columns]


@kernel()
def _grow(work: _Work, y: Singles, order: Any, leaf: int, seeds: Any, explained: Floats) -> None:
    """A node is a stretch of `order`. Those that wait to be split are on a stack, with their means."""
    x, bits = work.x, work.merits.view(np.int32)
    starts, stops = np.empty((2, len(order) // leaf + 1), dtype=np.int64)
    means = np.empty(len(starts), dtype=np.float32)
    for state in seeds:
        starts[0], stops[0], means[0], waiting = 0, len(order), 0.0, 1
        while waiting:
            waiting -= 1
            start, stop, mean = starts[waiting], stops[waiting], means[waiting]
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's generator
            places, weights = np.int64(state >> np.uint64(52)), np.int64(state >> np.uint64(40)) % POOL
            _try_cuts(work, y, order, start, stop, mean, leaf, places, weights)
            best = 0
            for column in range(len(bits)):  # Floats that aren't negative rank as their bits do.
                best = max(best, np.int64(bits[column]) << 32 | column)
            column = best & 0xFFFFFFFF
            total, above = work.sums[column], np.int64(work.counts[column])
            below = stop - start - above
            gain = total * total * (stop - start) / (above * below)
            if work.merits[column] == 0 or gain < LEAST_GAIN:
                continue
            explained[column] += gain
            if max(above, below) >= 2 * leaf:
                cut, middle = work.cuts[column], np.uint64(start)
                for i in range(np.uint64(start), np.uint64(stop)):  # No branch here, as it would be unpredictable.
                    row = order[i]
                    order[i], order[middle] = order[middle], row
                    middle += np.uint64(x[row, np.uint64(column)] <= cut)
            starts[waiting], stops[waiting], means[waiting] = start, start + below, mean - total / below
            waiting += below >= 2 * leaf
            starts[waiting], stops[waiting], means[waiting] = start + below, stop, mean + total / above
            waiting += above >= 2 * leaf


@kernel(inline="always")
def _try_cuts(
    work: _Work, y: Singles, order: Any, start: int, stop: int, mean: float, leaf: int, places: int, weights: int
) -> None:
    """Cut each column at random, and note what that gains. `places` and `weights` say where to read the pools."""
    x, size = work.x, np.float32(stop - start)
    for first in range(0, x.shape[1], LANES):
        least = greatest = load(x, (order[start], first))
        for i in range(np.uint64(start + 1), np.uint64(stop)):
            values = load(x, (order[i], first))
            least, greatest = smaller(least, values), larger(greatest, values)
        cuts = least + (greatest - least) * load(work.places, (places + first,))
        sums = counts = fill(0.0)
        for i in range(np.uint64(start), np.uint64(stop)):
            above = exceeds(load(x, (order[i], first)), cuts)
            sums, counts = sums + above * (y[order[i]] - mean), counts + above
        allowed = exceeds(smaller(counts, size - counts), leaf - 0.5) * load(work.weights, (weights + first,))
        store(work.cuts, (first,), cuts)
        store(work.sums, (first,), sums)
        store(work.counts, (first,), counts)
        store(work.merits, (first,), allowed * sums * sums / larger(counts * (size - counts), 1.0))
