"""Growing extremely randomised trees for their importances alone: no tree is kept.

A node tries a cut in every column at once, a column to a vector lane, and then heeds a random share of them. That is
far quicker than gathering the share first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.core.arrays import Floats, Indices, Mask, Singles
from controlarm.core.kernels import kernel
from controlarm.methods.simd import (
    LANES,
    above,
    aligned,
    fill,
    from_integers,
    greatest,
    larger,
    load,
    masked,
    smaller,
    store,
    tally,
)

Rows = NDArray[np.uint32]

POOL = 4096  # Random numbers are drawn once, and each node reads them from random places.
PASSED_OVER = 2.0**-30  # The weight of a column outside a node's share: it is cut only if none inside can be.
JITTER = 1e-3  # Of the weights. It gives equal columns equal chances, whatever their order.
LEAST_GAIN = 1e-9  # In variances of the outcome. Below it, a node is pure but for rounding.
BLOCK = 2 * LANES
index: Any = np.uint64  # Numba checks a signed index for being negative.
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


class _Work(NamedTuple):
    x: Singles  # (block, row × column), padded with constant columns. A block stays in the cache between its passes.
    places: Singles  # the pool of cuts' places, between a node's least and greatest value
    weights: Singles  # the pool of columns' weights
    cuts: Singles  # by column, as are the next three
    sums: Singles  # of the outcomes above the cut, about the node's mean
    counts: Singles
    merits: Singles  # weighted gains
    outcomes: Singles  # of a node, about its mean
    spare: Rows
    starts: Indices  # the stack of nodes, as are the next two
    stops: Indices
    means: Singles


class Trees:
    """Grows trees on the columns `x`."""

    def __init__(self, x: Floats, leaf: int, share: float, rng: np.random.Generator) -> None:
        (rows, self._columns), self._leaf, self._rng = x.shape, leaf, rng
        width = -(-self._columns // BLOCK) * BLOCK
        blocks = aligned(width // BLOCK, rows, BLOCK)
        blocks[:] = np.pad(x, [(0, 0), (0, width - self._columns)]).reshape(rows, -1, BLOCK).swapaxes(0, 1)
        places, drawn, jitter = rng.random((3, POOL + width), dtype=np.float32)
        weights = (np.where(drawn < share, 1.0, PASSED_OVER) * (1 + JITTER * jitter)).astype(np.float32)
        by_row = (np.empty(rows, kind) for kind in (np.float32, np.uint32, np.int64, np.int64, np.float32))
        self._work = _Work(blocks.reshape(len(blocks), -1), places, weights, *aligned(4, width), *by_row)

    def explain(self, y: Floats, counted: Mask, trees: int) -> Floats:
        """The variance of `y`, on the `counted` rows, that cuts in each column explain, summed over `trees` trees."""
        order, own = np.flatnonzero(counted).astype(np.uint32), y[counted]
        standard = ((y - own.mean()) / (own.std() * np.sqrt(len(own)))).astype(np.float32)
        explained, seeds = np.zeros(self._columns), self._rng.integers(2**63, size=trees, dtype=np.uint64)
        _grow(self._work, standard, order, self._leaf, seeds, explained)
        return explained


# Without `_nrt=False`, Numba counts references to every array at every node.
@kernel(_nrt=False)
def _grow(work: _Work, y: Singles, order: Rows, leaf: int, seeds: NDArray[np.uint64], explained: Floats) -> None:
    """A node is a stretch of `order`. Those that wait to be split are on a stack, with their means."""
    starts, stops, means, columns = work.starts, work.stops, work.means, len(explained)
    for state in seeds:
        starts[0], stops[0], means[0], waiting = 0, len(order), 0.0, 1
        while waiting:
            waiting -= 1
            start, stop, mean = starts[waiting], stops[waiting], means[waiting]
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's generator
            places, weights = np.int64(state >> np.uint64(52)), np.int64(state >> np.uint64(40)) % POOL
            rows = order[start:stop]
            for first in range(0, columns, BLOCK):
                if first + LANES < columns:
                    _try_block(work, y, rows, mean, first, places)
                else:
                    _try_half_block(work, y, rows, mean, first, places)
            column = _best_column(work, columns, len(rows), leaf, weights)
            total, higher = work.sums[column], np.int64(work.counts[column])
            lower = stop - start - higher
            gain = total * total * (stop - start) / (higher * lower)
            if work.merits[column] == 0 or gain < LEAST_GAIN:
                continue
            explained[column] += gain
            if max(higher, lower) >= 2 * leaf:
                _partition(work.x[column // BLOCK], rows, column % BLOCK, work.cuts[column], work.spare)
            starts[waiting], stops[waiting], means[waiting] = start, start + lower, mean - total / lower
            waiting += lower >= 2 * leaf
            starts[waiting], stops[waiting], means[waiting] = start + lower, stop, mean + total / higher
            waiting += higher >= 2 * leaf


@kernel(inline="always")
def _try_block(work: _Work, y: Singles, rows: Rows, mean: float, a: int, places: Any) -> None:
    """Cut two vectors of columns, from `a` on, at random. `places` says where to read the pool."""
    x, b = work.x[a // BLOCK], a + LANES  # Two at once keep the processor busy while it waits for each sum.
    least_a = most_a = load(x, (rows[0] * BLOCK,))
    least_b = most_b = load(x, (rows[0] * BLOCK + LANES,))
    for i in range(index(len(rows))):
        in_a, in_b = load(x, (rows[i] * BLOCK,)), load(x, (rows[i] * BLOCK + LANES,))
        least_a, most_a = smaller(least_a, in_a), larger(most_a, in_a)
        least_b, most_b = smaller(least_b, in_b), larger(most_b, in_b)
        work.outcomes[i] = y[rows[i]] - mean  # This pass has time to spare for it, and the next has none.
    cuts_a = least_a + (most_a - least_a) * load(work.places, (places + a,))
    cuts_b = least_b + (most_b - least_b) * load(work.places, (places + b,))
    sums_a = sums_b = counts_a = counts_b = fill(0.0)
    for i in range(index(len(rows))):
        in_a, in_b = above(load(x, (rows[i] * BLOCK,)), cuts_a), above(load(x, (rows[i] * BLOCK + LANES,)), cuts_b)
        sums_a, counts_a = sums_a + masked(work.outcomes[i], in_a), tally(counts_a, in_a)
        sums_b, counts_b = sums_b + masked(work.outcomes[i], in_b), tally(counts_b, in_b)
    _keep(work, a, cuts_a, sums_a, counts_a)
    _keep(work, b, cuts_b, sums_b, counts_b)


@kernel(inline="always")
def _try_half_block(work: _Work, y: Singles, rows: Rows, mean: float, first: int, places: Any) -> None:
    """The same for a last block whose second vector is all padding."""
    x = work.x[first // BLOCK]
    least = most = load(x, (rows[0] * BLOCK,))
    for i in range(index(len(rows))):
        values = load(x, (rows[i] * BLOCK,))
        least, most = smaller(least, values), larger(most, values)
    cuts = least + (most - least) * load(work.places, (places + first,))
    sums = counts = fill(0.0)
    for i in range(index(len(rows))):
        inside = above(load(x, (rows[i] * BLOCK,)), cuts)
        sums, counts = sums + masked(y[rows[i]] - mean, inside), tally(counts, inside)
    _keep(work, first, cuts, sums, counts)


@kernel(inline="always")
def _keep(work: _Work, first: int, cuts: Any, sums: Any, counts: Any) -> None:
    store(work.cuts, (first,), cuts)
    store(work.sums, (first,), sums)
    store(work.counts, (first,), from_integers(counts))


@kernel(inline="always")
def _best_column(work: _Work, columns: int, size: int, leaf: int, weights: Any) -> Any:
    """The last of those with the greatest merit. `weights` says where to read the pool."""
    best = chosen = fill(0.0)
    for first in range(0, columns, LANES):
        sums, counts = load(work.sums, (first,)), load(work.counts, (first,))
        allowed = masked(load(work.weights, (weights + first,)), above(smaller(counts, size - counts), leaf - 0.5))
        merits = allowed * sums * sums / larger(counts * (size - counts), 1.0)
        store(work.merits, (first,), merits)
        best = larger(best, merits)
    top = greatest(best)
    for first in range(0, columns, LANES):
        numbers = load(LANE_NUMBERS, (0,)) + first
        chosen = larger(chosen, numbers - masked(numbers, above(top, load(work.merits, (first,)))))
    return np.int32(greatest(chosen))


@kernel(inline="always")
def _partition(x: Singles, rows: Rows, column: int, cut: float, spare: Rows) -> None:
    """Put the rows above the cut last. There is no branch, as it would be unpredictable.

    Four rows are read before any is moved. One at a time, the processor often takes to holding back each read until it
    knows where the last row went, and the whole forest then takes a third longer.
    """
    higher, size, values, block = index(0), index(len(rows)), x[column:], index(BLOCK)
    in_fours = size & ~index(3)
    for i in range(index(0), in_fours, index(4)):
        a, b, c, d = four = rows[i], rows[i + index(1)], rows[i + index(2)], rows[i + index(3)]
        sides = values[a * block] > cut, values[b * block] > cut, values[c * block] > cut, values[d * block] > cut
        for k in range(4):
            rows[i + index(k) - higher] = spare[higher] = four[k]
            higher += index(sides[k])
    for i in range(in_fours, size):
        row = rows[i]
        rows[i - higher] = spare[higher] = row
        higher += index(values[row * block] > cut)
    for i in range(higher):
        rows[size - higher + i] = spare[i]
