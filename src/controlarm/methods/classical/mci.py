"""PCMCI's second phase: test each link given the parents of both its ends."""

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.kernels import kernel
from controlarm.methods.classical.algebra import FRAGILE, eliminate, gather
from controlarm.methods.classical.moments import Moments
from controlarm.methods.classical.parents import squared_correlation


def momentary_tests(
    moments: Moments,
    targets: Indices,
    parents: Indices,
    counts: Indices,
    squared: Floats,
    freedom: Indices,
    tangled: Mask,
) -> None:
    """Write each link's r² and degrees of freedom, `(lag × cause, effect)`, for these targets."""
    most = 2 * counts.max() + 2
    scratch = np.empty(most, dtype=np.int64), np.empty((most, most))
    _tests(moments.cov, moments.rows, targets, parents, counts, squared, freedom, tangled, *scratch)


@kernel()
def _tests(cov, rows, targets, parents, counts, squared, freedom, tangled, columns, work):  # type: ignore
    variables, links = parents.shape
    for target in targets:
        for link in range(links):
            source, cause, size = variables + link, link % variables, 0
            for k in range(counts[target]):
                if parents[target, k] != source:
                    columns[size] = parents[target, k]
                    size += 1
            own = size
            for k in range(counts[cause]):
                column, new = parents[cause, k] + source - cause, True
                for other in range(own):
                    new &= columns[other] != column
                if new:
                    columns[size] = column
                    size += 1
            columns[size], columns[size + 1] = source, target
            gather(cov, columns, size + 2, work)
            eliminate(work, size + 2, np.int64(0), size, cov, columns, tangled)
            a, b = work[size, size], work[size + 1, size + 1]
            squared[link, target] = squared_correlation(
                work[size + 1, size], a, cov[source, source], b, cov[target, target]
            )
            freedom[link, target] = rows - 2 - size
            if a < FRAGILE * cov[source, source]:
                tangled[source] = True
