"""MCI tests side by side in vector lanes.

A test is a small Cholesky factorisation, of the target's parents, the source's parents, the source and the target.
The first part is the same for all links into a target, so it is done once. The second has the same shape for all links
out of a cause, so those run together: a lane for each lag and each target of a batch.
"""

from typing import NamedTuple

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.kernels import kernel
from controlarm.methods.linear.algebra import FRAGILE
from controlarm.methods.nonlinear.spline_basis import extend

FEWEST_LANES, MOST_LANES = 16, 64


class _Lanes(NamedTuple):
    loads: Floats  # (variable, k, lag × target): on the k-th basis vector of the target's parents
    outside: Floats  # (variable, lag × target): 0 for the target's parents, else 1
    factor: Floats  # (item, k, lane): the items are the source's parents, the source and the target
    columns: Indices  # (item, lane)
    total: Floats  # (lane,), as are the rest
    scale: Floats
    unsure: Floats
    conditions: Floats


def settle_in_batches(
    cov: Floats, targets: Indices, parents: Indices, counts: Indices, squared: Floats, conditions: Indices
) -> None:
    """Test the links into these targets, except those from a parent and those with all but dependent conditions."""
    variables, links = parents.shape
    max_lag = links // variables
    if len(targets) * max_lag < FEWEST_LANES:
        return
    alike = targets[np.argsort(counts[targets], kind="stable")]  # A batch costs what its fullest member does.
    step = -(-len(targets) // -(-len(targets) * max_lag // MOST_LANES))
    for batch in (alike[start : start + step] for start in range(0, len(targets), step)):
        depth, items, width, span = int(counts[batch[-1]]), int(counts.max()) + 2, len(batch) * max_lag, 2 * max_lag + 1
        lanes = _Lanes(
            np.zeros((variables, depth, span * len(batch))),
            np.ones((variables, span * len(batch))),
            np.empty((items, depth + items, width)),
            np.empty((items, width), dtype=np.int64),
            *np.empty((4, width)),
        )
        sound = np.ones(len(batch))
        scratch = np.empty((depth, len(cov))), np.empty((depth, depth)), np.empty(depth)
        _factor_parents(cov, batch, parents, counts, lanes, sound, *scratch)
        _test_batch(cov, batch, parents, counts, lanes, sound, squared, conditions)


@kernel()
def _factor_parents(
    cov: Floats,
    batch: Indices,
    parents: Indices,
    counts: Indices,
    lanes: _Lanes,
    sound: Floats,
    loads: Floats,
    mix: Floats,
    scratch: Floats,
) -> None:
    variables = len(parents)
    for member, target in enumerate(batch):
        for k in range(counts[target]):
            column = parents[target, k]
            for other in range(len(cov)):
                loads[k, other] = cov[column, other]
            floor = FRAGILE * cov[column, column]
            if extend(loads, mix, k, len(cov), column, floor, scratch) <= floor:
                sound[member] = 0.0
                break
            lanes.outside[column % variables, column // variables * len(batch) + member] = 0.0
            for lag in range(len(cov) // variables):
                for variable in range(variables):
                    lanes.loads[variable, k, lag * len(batch) + member] = loads[k, lag * variables + variable]


@kernel()
def _test_batch(
    cov: Floats,
    batch: Indices,
    parents: Indices,
    counts: Indices,
    lanes: _Lanes,
    sound: Floats,
    squared: Floats,
    conditions: Indices,
) -> None:
    variables, members, depth, width = len(parents), len(batch), lanes.loads.shape[1], len(lanes.total)
    for cause in range(variables):
        source = counts[cause]
        _lay_out(lanes, batch, parents[cause], source, cause)
        _factorise(cov, lanes, source + 2)
        for lag in range(width // members):
            for member, target in enumerate(batch):
                lane, link = lag * members + member, lag * variables + cause
                if sound[member] and not lanes.unsure[lane] and lanes.outside[cause, members + lane]:
                    explained = lanes.factor[source + 1, depth + source, lane] ** 2
                    squared[link, target] = explained / (explained + 1.0 / lanes.scale[lane] ** 2)
                    conditions[link, target] = counts[target] + int(lanes.conditions[lane]) - 2


@kernel()
def _lay_out(lanes: _Lanes, batch: Indices, parents: Indices, count: int, cause: int) -> None:
    """Fill in each item's column, and its loads on the target's parents."""
    (variables, depth, _), members, width = lanes.loads.shape, len(batch), len(lanes.total)
    for item in range(count + 1):
        lag, variable = divmod(parents[item] if item < count else cause, variables)
        for later in range(width // members):
            for member in range(members):
                lanes.columns[item, later * members + member] = (lag + 1 + later) * variables + variable
        for k in range(depth):
            loads = lanes.loads[variable, k, (lag + 1) * members :]
            for lane in range(width):
                lanes.factor[item, k, lane] = loads[lane]
        outside = lanes.outside[variable, (lag + 1) * members :]
        for lane in range(width):
            lanes.factor[item, depth + item, lane] = outside[lane]  # The diagonal is free to hold this.
    for lane in range(width):
        member = lane % members
        lanes.columns[count + 1, lane], lanes.factor[count + 1, depth + count + 1, lane] = batch[member], 1.0
        for k in range(depth):
            lanes.factor[count + 1, k, lane] = lanes.loads[batch[member], k, member]


@kernel(fastmath={"contract"})
def _factorise(cov: Floats, lanes: _Lanes, items: int) -> None:
    """Finish each lane's factor. An item that is a parent of the target is in it already, and gets a column of 0."""
    factor, columns, total, scale = lanes.factor, lanes.columns, lanes.total, lanes.scale
    depth, width = lanes.loads.shape[1], len(total)
    for lane in range(width):
        lanes.unsure[lane] = lanes.conditions[lane] = 0.0
    for b in range(items):
        done = depth + b
        for a in range(b, items):
            for lane in range(width):
                total[lane] = cov[np.uint64(columns[a, lane]), np.uint64(columns[b, lane])]
            if a == b:
                for lane in range(width):
                    scale[lane] = FRAGILE * total[lane]
            _subtract_products(factor[a], factor[b], done, total)
            if a > b:
                for lane in range(width):
                    factor[a, done, lane] = total[lane] * scale[lane]
                continue
            for lane in range(width):
                outside, clear = factor[b, done, lane], total[lane] > scale[lane]
                lanes.conditions[lane] += outside
                lanes.unsure[lane] += 0.0 if clear else outside
                scale[lane] = outside / np.sqrt(total[lane] if clear else 1.0)


@kernel(fastmath={"contract"})
def _subtract_products(a: Floats, b: Floats, rows: int, total: Floats) -> None:
    for k in range(0, rows - 3, 4):
        for i in range(len(total)):
            total[i] -= (
                a[k, i] * b[k, i] + a[k + 1, i] * b[k + 1, i] + a[k + 2, i] * b[k + 2, i] + a[k + 3, i] * b[k + 3, i]
            )
    for k in range(rows - rows % 4, rows):
        for i in range(len(total)):
            total[i] -= a[k, i] * b[k, i]
