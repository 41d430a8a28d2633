"""One target's forward selection."""

import math
from typing import NamedTuple

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.kernels import kernel
from controlarm.methods.linear.algebra import plain
from controlarm.methods.nonlinear.terms import Terms, against, evaluate

SPENT = 1e-9  # With this share of its sum of squares left, a term or a target is determined by the chosen terms.
MOST_TERMS, ROWS_PER_TERM = 40, 5  # of one target's model


class Model(NamedTuple):
    """The chosen terms, as an orthonormal basis, and what they leave of every term."""

    chosen: Indices
    loads: Floats  # (basis vector, term)
    along: Floats  # the target's load on each basis vector
    left: Floats  # by term: its residual's sum of squares
    shared: Floats  # by term: its residual's inner product with the target's
    floor: Floats  # by term: the `left` under which it adds nothing
    unexplained: float  # the target's residual sum of squares, of 1
    rows: int


def spreads(terms: Terms, counted: Mask) -> tuple[Floats, Floats]:
    """Each term's sum of squares about its mean on the `counted` outcomes, and its floor: infinite for a constant."""
    sums, squares = np.empty((2, len(terms.family)))
    against(terms, counted.astype(np.float64), sums)
    against(terms.squared, counted.astype(np.float64), squares)
    spread, floor = squares - sums**2 / counted.sum(), SPENT * squares
    return spread, np.where(spread > floor, floor, np.inf)


def select(
    terms: Terms, y: Floats, counted: Mask, spread: Floats, floor: Floats, prices: Floats, favour: Floats
) -> Model:
    """Add the term whose gain in deviance most exceeds its family's price, until none does.

    `favour` is all but 1 for each term, and only breaks ties.
    """
    rows = int(np.count_nonzero(counted))
    most, count = min(MOST_TERMS, rows // ROWS_PER_TERM), len(spread)
    chosen, loads, along = np.empty(most, dtype=np.int64), np.empty((most, count)), np.empty(most)
    basis, room = (
        np.empty((most + 2, len(y))),
        Model(chosen, loads, along, spread.copy(), np.empty(count), floor, 1.0, rows),
    )
    basis[0], basis[-1] = counted / math.sqrt(rows), y * counted
    size, unexplained = _fill(terms, room, counted, prices, favour, basis)
    return room._replace(chosen=chosen[:size], loads=loads[:size], along=along[:size], unexplained=unexplained)


@kernel(fastmath={"contract"})
def _fill(
    terms: Terms, model: Model, counted: Mask, prices: Floats, favour: Floats, basis: Floats
) -> tuple[int, float]:
    """How many terms it chose, and what they leave. `basis` starts with the constant, and ends with the target."""
    target, left, shared = basis[-1], model.left, model.shared
    orthonormalise(target, basis[:1])
    against(terms, target, shared)
    size, unexplained = plain(0), 1.0
    while size < len(model.chosen) and unexplained > SPENT:
        needed = -unexplained * math.expm1(-prices[0] / (model.rows - size - 1))
        best, surplus = -1, 0.0
        for term in range(len(left)):
            top = favour[term] * shared[term] ** 2
            if top > needed * left[term] and left[term] > model.floor[term]:  # Few get this far.
                worth = deviance(top / left[term], unexplained, model.rows - size - 1) - prices[terms.family[term]]
                if worth > surplus:
                    best, surplus = term, worth
        if best < 0:
            break
        vector, loads = basis[size + 1], model.loads[size]
        evaluate(terms, best, vector)
        for i in range(len(vector)):
            vector[i] *= counted[i]
        orthonormalise(vector, basis[: size + 1])
        against(terms, vector, loads)
        along = dot(vector, target)
        for term in range(len(left)):
            left[term] -= loads[term] ** 2
            shared[term] -= along * loads[term]
        model.chosen[size], model.along[size] = best, along
        size, unexplained = size + 1, max(unexplained - along**2, SPENT)
    return size, unexplained


@kernel()
def deviance(explained: float, unexplained: float, freedom: int) -> float:
    """What a term gains that explains this much."""
    return -freedom * math.log(max(unexplained - explained, SPENT) / unexplained)


@kernel(fastmath={"contract", "reassoc"})
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel(fastmath={"contract"})
def orthonormalise(vector: Floats, basis: Floats) -> None:
    """Make `vector` orthogonal to the rows of `basis`, and of length 1."""
    for _ in range(2):  # Once leaves rounding errors that grow as the vector shrinks.
        for k in range(len(basis)):
            load = dot(basis[k], vector)
            for i in range(len(vector)):
                vector[i] -= load * basis[k, i]
    scale = 1.0 / math.sqrt(dot(vector, vector))
    for i in range(len(vector)):
        vector[i] *= scale
