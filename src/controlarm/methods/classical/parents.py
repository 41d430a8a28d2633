"""PCMCI's first phase, PC₁: prune each target's possible parents, conditioning on more of the strongest each round."""

import math

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.kernels import kernel
from controlarm.methods.classical.algebra import DEPENDENT, FRAGILE
from controlarm.methods.classical.basis import extend, remove
from controlarm.methods.classical.moments import Moments
from controlarm.methods.classical.tails import log_tail


def select_parents(
    moments: Moments, targets: Indices, alpha: float, parents: Indices, counts: Indices, tangled: Mask
) -> None:
    """Write each target's parents, as window columns, to the first `counts[target]` places of `parents[target]`."""
    links = parents.shape[1]
    known = np.zeros((links + 1, 2))
    known[:, 1] = np.inf
    scratch = np.empty((links, links + 1)), np.empty((links, links)), np.empty((5, links + 1))
    lists = np.empty((4, links + 1), dtype=np.int64)
    _select(moments.cov, moments.rows, targets, math.log(alpha), parents, counts, tangled, known, *scratch, lists)


@kernel()
def squared_correlation(shared: float, a_left: float, a_total: float, b_left: float, b_total: float) -> float:
    """r² of two residuals. It is 0 if the conditions determine either column."""
    if a_left <= DEPENDENT * a_total or b_left <= DEPENDENT * b_total:
        return 0.0
    return min(shared * shared / (a_left * b_left), 1.0 - DEPENDENT)


@kernel()
def _significant(squared: float, freedom: int, log_alpha: float, known: Floats, level: int) -> bool:
    """`known[level]` brackets the critical r² by the tests so far, so few tests need a p-value."""
    if squared >= known[level, 1]:
        return True
    if squared <= known[level, 0]:
        return False
    passed = log_tail(squared, 1.0 - squared, np.int64(1), freedom) <= log_alpha
    known[level, int(passed)] = squared
    return passed


@kernel(fastmath={"contract"})
def _select(
    cov: Floats,
    rows: int,
    targets: Indices,
    log_alpha: float,
    parents: Indices,
    counts: Indices,
    tangled: Mask,
    known: Floats,
    loads: Floats,
    mix: Floats,
    vectors: Floats,
    lists: Indices,
) -> None:
    variables, links = parents.shape
    weakest, left, shared, squared, weights = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    columns, ranked, chosen, marks = lists[0], lists[1], lists[2], lists[3]
    for target in targets:
        total = cov[target, target]
        alive, width, size, level = links, links + 1, np.int64(0), np.int64(0)
        columns[0] = target
        for link in range(links):
            columns[link + 1], ranked[link], weakest[link + 1] = variables + link, link + 1, np.inf
        while level < alive and level < rows - 2:
            # Make the basis that of the `level` strongest.
            for c in range(width):
                marks[c] = 0
            for rank in range(level):
                marks[ranked[rank]] = 1
            for place in range(size - 1, -1, -1):
                if marks[chosen[place]] == 0:
                    remove(loads, mix, chosen, size, width, place)
                    size -= 1
            for place in range(size):
                marks[chosen[place]] = 0
            for rank in range(level + 1):
                if rank == level:
                    for c in range(width):
                        left[c], shared[c] = cov[columns[c], columns[c]], cov[target, columns[c]]
                    for k in range(size):
                        load = loads[k, 0]
                        for c in range(width):
                            left[c] -= loads[k, c] ** 2
                            shared[c] -= load * loads[k, c]
                    for later in range(level, alive):
                        c = ranked[later]
                        variance = cov[columns[c], columns[c]]
                        squared[c] = squared_correlation(shared[c], left[c], variance, left[0], total)
                        if left[c] < FRAGILE * variance:
                            tangled[columns[c]] = True
                c = ranked[rank]
                if rank == level or marks[c]:
                    for other in range(width):
                        loads[size, other] = cov[columns[c], columns[other]]
                    floor = DEPENDENT * loads[size, c]
                    if extend(loads, mix, size, width, c, floor, weights) > floor:
                        chosen[size] = c
                        size += 1
                    else:
                        squared[c], tangled[columns[c]] = 0.0, True
            # Each of the strongest is tested given the others and the next: a regression's t-tests.
            residual = total
            for k in range(size):
                residual -= loads[k, 0] ** 2
                left[k] = shared[k] = 0.0
                for place in range(k + 1):
                    left[place] += mix[k, place] ** 2
                    shared[place] += mix[k, place] * loads[k, 0]
            if residual < FRAGILE * total:
                tangled[target] = True
            for place in range(size):
                c = chosen[place]
                own, variance = 1.0 / left[place], cov[columns[c], columns[c]]
                before = residual + shared[place] ** 2 * own
                squared[c] = squared_correlation(shared[place] * own, own, variance, before, total)
                if own < FRAGILE * variance:
                    tangled[columns[c]] = True
            # Drop the insignificant, and rank the rest by their weakest result so far.
            kept = 0
            for rank in range(alive):
                c = ranked[rank]
                if _significant(squared[c], rows - 2 - level, log_alpha, known, level) or log_alpha == 0.0:
                    weakest[c] = min(weakest[c], squared[c])
                    place = kept
                    while place > 0 and weakest[ranked[place - 1]] < weakest[c]:
                        ranked[place] = ranked[place - 1]
                        place -= 1
                    ranked[place] = c
                    kept += 1
            alive, level = kept, level + 1
            if 2 * alive < width and level < alive:  # Close the gaps, so that the loops stay short.
                for c in range(width):
                    marks[c] = 0
                for rank in range(alive):
                    marks[ranked[rank]] = 1
                for place in range(size):
                    marks[chosen[place]] = 1
                kept = 1
                for c in range(1, width):
                    if marks[c]:
                        columns[kept], weakest[kept], marks[c] = columns[c], weakest[c], kept
                        for k in range(size):
                            loads[k, kept] = loads[k, c]
                        kept += 1
                width = kept
                for rank in range(alive):
                    ranked[rank] = marks[ranked[rank]]
                for place in range(size):
                    chosen[place] = marks[chosen[place]]
        counts[target] = alive
        for rank in range(alive):
            parents[target, rank] = columns[ranked[rank]]
