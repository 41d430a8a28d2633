"""Forward selection over a generic basis: each lagged column, bent copies of it, and products of two."""

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.scores import Scores
from controlarm.methods.linear.algebra import DEPENDENT
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.nonlinear.outcomes import Outcomes
from controlarm.methods.nonlinear.stepwise import KINDS, select, spreads, weigh
from controlarm.methods.nonlinear.terms import SHAPES, Terms, terms_of

MOST_TERMS, ROWS_PER_TERM = 40, 5  # of one target's model

# Before the data speak: how often an edge is linear, bent, a product with a known cause, or a product with another.
USUAL_KINDS = np.array([0.5, 0.25, 0.125, 0.125])
KIND_WEIGHT, LAG_WEIGHT = 4.0, 4.0  # That belief, and the belief that all lags are alike, count as this many edges.
ROUNDS = 10


def forward_selection(lagged: Lagged, seed: int, missing: Mask | None = None) -> Scores:
    """−ln of the chance that there is no edge, `(K, K, max_lag)`, at the likeliest lag; other lags score less.

    Each target gets terms while one gains more deviance than its price. A cause's evidence is that of its own terms,
    chosen or not, given the other chosen terms. `seed` only breaks ties between terms.
    """
    outcomes = Outcomes.of(lagged, "forward-selection", 2, missing)
    variables, lags, terms = lagged.series.variables, lagged.max_lag, terms_of(outcomes)
    members = _members(terms, variables)
    evidence, selected = np.zeros((variables, variables, KINDS, lags)), np.zeros((variables, variables, lags), bool)
    favour, measured = 1 + 1e-7 * np.random.default_rng(seed).random(len(terms.family)), None
    for target in outcomes.targets:
        counted = outcomes.counted[target]
        if measured is None or (counted != measured).any():
            measured, rows, (spread, floor) = counted, int(counted.sum()), spreads(terms, counted)
            prices = np.log(rows) + 2 * np.log([1, SHAPES - 1, variables * lags])
        y, own, most = outcomes.z[outcomes.times, target], favour.copy(), min(MOST_TERMS, rows // ROWS_PER_TERM)
        own[members[target]] += 2e-7  # The target's own past goes before a copy of it.
        model = select(terms, y, counted, spread, floor, prices, own, most)
        weigh(terms, model, target, prices, members, evidence[target])
        columns = np.concatenate([terms.first[model.chosen], terms.second[model.chosen]])
        selected[columns % variables, target, columns // variables] = True
    tested = np.zeros((variables, variables), dtype=bool)
    tested[outcomes.targets] = np.ptp(outcomes.past(outcomes.z), axis=0).reshape(lags, -1).any(axis=0)
    values = _shared_by_copies(_scores(evidence, tested).transpose(1, 0, 2), outcomes.z)
    return Scores(values, names=lagged.series.names, notes=outcomes.notes, selected=selected)


def _members(terms: Terms, variables: int) -> Indices:
    """The terms that hold each variable, `(variable, place)`."""
    each = np.arange(variables)[:, None]
    return (np.flatnonzero((terms.first % variables == each) | (terms.second % variables == each))).reshape(
        variables, -1
    ) % len(terms.first)


def _scores(evidence: Floats, tested: Mask) -> Floats:
    """From log Bayes factors `(target, cause, kind, lag - 1)` to scores `(target, cause, lag - 1)`."""
    top = evidence.max(axis=(2, 3), keepdims=True)
    factors, pairs = np.exp(evidence - top), tested & ~np.eye(len(tested), dtype=bool)
    by_lag = (factors * _prior_odds(factors[pairs], np.exp(-top[pairs].ravel().clip(-700, 700)))).sum(axis=2)
    scale = by_lag.sum(axis=2, keepdims=True) / by_lag.max(axis=2, keepdims=True)
    return np.logaddexp(0, top[..., 0] + np.log(by_lag * scale + 1e-300)) * tested[..., None]


def _prior_odds(factors: Floats, no_edge: Floats) -> Floats:
    """The odds of an edge of each `(kind, lag - 1)`, learnt from all the pairs by expectation-maximisation.

    So on linear data the thousands of nonlinear terms cost little, and where edges are products they count for more.
    `factors[pair]` and `no_edge[pair]` are likelihoods, on one scale for each pair.
    """
    lags = factors.shape[2]
    odds, flat = np.outer(USUAL_KINDS, np.full(lags, 0.25 / lags)), factors.reshape(len(factors), KINDS * lags)
    for _ in range(ROUNDS):
        edges = odds * ((1 / (no_edge + flat @ odds.ravel())) @ flat).reshape(odds.shape)
        total = edges.sum()
        kinds = (edges.sum(axis=1) + KIND_WEIGHT * USUAL_KINDS) / (total + KIND_WEIGHT)
        by_lag = (edges.sum(axis=0) + LAG_WEIGHT / lags) / (total + LAG_WEIGHT)
        odds = kinds[:, None] * by_lag * ((total + 1) / (len(flat) - total + 4))
    return odds


def _shared_by_copies(values: Floats, z: Floats) -> Floats:
    """Only one of several exact multiples gets chosen, though the data speak for each alike. Give each its score."""
    products = z.T @ z
    copies = products**2 > (1 - DEPENDENT) * np.outer(products.diagonal(), products.diagonal())
    others, shared = values * ~np.eye(len(values), dtype=bool)[..., None], values.copy()
    for cause in np.flatnonzero(copies.sum(axis=1) > 1):
        shared[cause] = np.maximum(values[cause], others[copies[cause]].max(axis=0) * ~copies[cause, :, None])
    return shared
