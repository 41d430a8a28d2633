"""PCMCI's second phase, MCI: test each link given the parents of both its ends."""

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.kernels import kernel
from controlarm.methods.linear.algebra import FRAGILE, eliminate, gather, plain, squared_correlation
from controlarm.methods.linear.mci_batches import settle_in_batches
from controlarm.methods.linear.moments import Moments


def momentary_tests(
    moments: Moments, targets: Indices, parents: Indices, counts: Indices, tangled: Mask
) -> tuple[Floats, Indices]:
    """The r² and the number of conditions of each link into these targets, as `(lag × cause, target)`."""
    squared, conditions = np.full(parents.shape[::-1], -1.0), np.empty(parents.shape[::-1], dtype=np.int64)
    settle_in_batches(moments.cov, targets, parents, counts, squared, conditions)
    most = 2 * counts.max() + 2
    scratch = np.empty(most, dtype=np.int64), np.empty((most, most))
    _one_by_one(moments.cov, targets, parents, counts, squared, conditions, tangled, *scratch)
    return squared[:, targets], conditions[:, targets]


@kernel()
def _one_by_one(
    cov: Floats,
    targets: Indices,
    parents: Indices,
    counts: Indices,
    squared: Floats,
    conditions: Indices,
    tangled: Mask,
    columns: Indices,
    work: Floats,
) -> None:
    """Test the links that the batches left unsettled."""
    variables, links = parents.shape
    for target in targets:
        for link in range(links):
            if squared[link, target] >= 0:
                continue
            source = variables + link
            size = _list_conditions(parents, counts, source, target, columns)
            columns[size], columns[size + 1] = source, target
            gather(cov, columns, size + 2, work)
            eliminate(work, size + 2, plain(0), size, cov, columns, tangled)
            source_left, shared, target_left = work[size, size], work[size + 1, size], work[size + 1, size + 1]
            source_total, target_total = cov[source, source], cov[target, target]
            squared[link, target] = squared_correlation(shared, source_left, source_total, target_left, target_total)
            conditions[link, target] = size
            tangled[source] |= source_left < FRAGILE * source_total
            tangled[target] |= target_left < FRAGILE * target_total


@kernel()
def _list_conditions(parents: Indices, counts: Indices, source: int, target: int, columns: Indices) -> int:
    """The target's other parents, then the source's parents, moved back by its lag. Returns how many."""
    cause, size = source % len(parents), 0
    for k in range(counts[target]):
        if parents[target, k] != source:
            columns[size] = parents[target, k]
            size += 1
    own = size
    for k in range(counts[cause]):
        columns[size], new = parents[cause, k] + source - cause, True
        for other in range(own):
            new &= columns[other] != columns[size]
        size += new
    return size
