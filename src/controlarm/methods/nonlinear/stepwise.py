"""One target's forward selection, and the evidence that it leaves for each cause."""

import math
from typing import NamedTuple

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.kernels import kernel
from controlarm.methods.linear.algebra import plain
from controlarm.methods.nonlinear.terms import PRODUCT, Terms, against, evaluate

SPENT = 1e-9  # With this share of its sum of squares left, a term or a target is determined by the chosen terms.
SIGNAL = 30.0  # The deviance that a true term is expected to gain: the g of Zellner's prior.
KINDS = 4  # The three families, and products whose other variable is neither the target nor among its chosen causes.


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
    """Each term's sum of squares about its mean on the `counted` outcomes, and its floor."""
    sums, squares = np.empty((2, len(terms.family)))
    against(terms, counted.astype(np.float64), sums)
    against(terms.squared, counted.astype(np.float64), squares)
    return squares - sums**2 / counted.sum(), SPENT * squares


@kernel(fastmath={"contract", "reassoc"})
def select(
    terms: Terms, y: Floats, counted: Mask, spread: Floats, floor: Floats, prices: Floats, favour: Floats, most: int
) -> Model:
    """Add the term whose gain in deviance most exceeds its family's price, until none does or there are `most`.

    `favour` is all but 1 for each term, and only breaks ties.
    """
    count, rows = len(spread), np.count_nonzero(counted)
    basis, loads, along = np.empty((most + 1, len(y))), np.empty((most, count)), np.empty(most)
    chosen, left, shared = np.empty(most, dtype=np.int64), spread.copy(), np.empty(count)
    target, best, shares = y.copy(), np.empty(len(prices), dtype=np.int64), np.empty(len(prices))
    for i in range(len(y)):
        basis[0, i] = counted[i] / math.sqrt(rows)
    _orthonormalise(target, counted, basis[:1])
    against(terms, target, shared)
    size, unexplained = plain(0), 1.0
    while size < most and unexplained > SPENT:
        shares[:] = 0.0
        for term in range(count):
            family, top = terms.family[term], favour[term] * shared[term] ** 2
            if top > shares[family] * left[term] and left[term] > floor[term]:
                best[family], shares[family] = term, top / left[term]
        term, surplus = -1, 0.0
        for family in range(len(prices)):
            worth = _deviance(shares[family], unexplained, rows - size - 1) - prices[family]
            if worth > surplus:
                term, surplus = best[family], worth
        if term < 0:
            break
        vector = basis[size + 1]
        evaluate(terms, term, vector)
        _orthonormalise(vector, counted, basis[: size + 1])
        against(terms, vector, loads[size])
        chosen[size], along[size] = term, _dot(vector, target)
        for other in range(count):
            left[other] -= loads[size, other] ** 2
            shared[other] -= along[size] * loads[size, other]
        unexplained -= along[size] ** 2
        size += 1
    return Model(chosen[:size], loads[:size], along[:size], left, shared, floor, max(unexplained, SPENT), rows)


@kernel(fastmath={"contract"})
def weigh(terms: Terms, model: Model, target: int, prices: Floats, members: Indices, out: Floats) -> None:
    """Write log Bayes factors `(cause, kind, lag - 1)`: for a term of that kind and lag, against none of the cause.

    The cause's own terms are first taken out of the model. `members[cause]` lists the terms that hold it.
    """
    variables, _, lags = out.shape
    chosen, freedom, shrink = model.chosen, model.rows - len(model.chosen) - 1, SIGNAL / (1 + SIGNAL) / 2
    holds, present = np.zeros((variables, len(chosen)), dtype=np.bool_), np.zeros(variables, dtype=np.bool_)
    variable, lag = np.arange(variables * lags) % variables, np.arange(variables * lags) // variables
    for k, term in enumerate(chosen):
        for column in (terms.first[term], terms.second[term]):
            holds[variable[column], k] = present[variable[column]] = True
    present[target] = True
    logs, sums, sizes = np.empty(members.shape[1]), np.empty((KINDS, lags)), np.empty((KINDS, lags))
    for cause in range(variables):
        freed = _freed(model, holds[cause])
        unexplained, price, least = model.unexplained, 0.0, np.inf
        regained = np.empty(len(freed))
        for j in range(len(freed)):
            regained[j] = _dot(freed[j], model.along)
            unexplained += regained[j] ** 2
        for place, term in enumerate(members[cause]):
            left, shared = model.left[term], model.shared[term]
            for j in range(len(freed)):
                load = 0.0
                for k in range(len(chosen)):
                    load += freed[j, k] * model.loads[k, term]
                left, shared = left + load**2, shared + load * regained[j]
            logs[place] = shrink * _deviance(shared**2 / left, unexplained, freedom) if left > model.floor[term] else 0
        top = logs.max()
        if len(freed) > 1:  # Several terms may show more together than any does alone. All but one pay their price.
            for k, term in enumerate(chosen):
                if holds[cause, k]:
                    price, least = price + prices[terms.family[term]], min(least, prices[terms.family[term]])
            together = shrink * freedom * math.log(unexplained / model.unexplained) - (price - least) / 2
            if together > top:
                logs, top = np.where(logs > top - 1e-6, together, logs), together
        sums[:], sizes[:] = 0.0, 0.0
        for place, term in enumerate(members[cause]):
            own, other = terms.first[term], terms.second[term]
            if variable[own] != cause:
                own, other = other, own
            kind = terms.family[term] + (terms.family[term] == PRODUCT and not present[variable[other]])
            if model.floor[term] > 0:  # Else it holds a constant.
                sums[kind, lag[own]] += math.exp(logs[place] - top)
                sizes[kind, lag[own]] += 1
        for kind in range(KINDS):
            for back in range(lags):
                mean = sums[kind, back] / max(sizes[kind, back], 1.0)
                out[cause, kind, back] = top + math.log(mean + 1e-300) - math.log1p(SIGNAL) / 2


@kernel()
def _freed(model: Model, dropped: Mask) -> Floats:
    """The directions that the model loses with its `dropped` terms: orthonormal rows, in the model's basis."""
    size, everywhere = len(model.chosen), np.ones(len(model.chosen), dtype=np.bool_)
    freed, found = np.zeros((np.count_nonzero(dropped), size)), 0
    for k in range(size):
        if dropped[k]:
            for j in range(k, size):  # A row of the inverse of the chosen terms' loads, which are triangular.
                rest = 1.0 if j == k else 0.0
                for i in range(k, j):
                    rest -= freed[found, i] * model.loads[i, model.chosen[j]]
                freed[found, j] = rest / model.loads[j, model.chosen[j]]
            _orthonormalise(freed[found], everywhere, freed[:found])
            found += 1
    return freed


@kernel()
def _deviance(explained: float, unexplained: float, freedom: int) -> float:
    return -freedom * math.log(max(1.0 - explained / unexplained, SPENT / unexplained))


@kernel(fastmath={"contract", "reassoc"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel(fastmath={"contract"})
def _orthonormalise(vector: Floats, counted: Mask, basis: Floats) -> None:
    """Make `vector` 0 where it isn't `counted`, orthogonal to the rows of `basis`, and of length 1."""
    for i in range(len(vector)):
        vector[i] *= counted[i]
    for _ in range(2):  # Once leaves rounding errors that grow as the vector shrinks.
        for k in range(len(basis)):
            load = _dot(basis[k], vector)
            for i in range(len(vector)):
                vector[i] -= load * basis[k, i]
    scale = 1.0 / math.sqrt(_dot(vector, vector))
    for i in range(len(vector)):
        vector[i] *= scale
