"""Methods that make false claims, and a few that make true ones."""

from itertools import combinations

import numpy as np
import scipy  # Every worker imports this file, and `scipy.stats` takes a second to load.

import controlarm as ca


def random_scores(x, max_lag, seed):
    return np.random.default_rng(seed).random((x.shape[1],) * 2)


def reads_correlation(x, max_lag):
    return np.corrcoef(x.T) ** 2


def copy_of_ols(x, max_lag):
    past = np.stack([x[max_lag - lag : -lag] for lag in range(1, max_lag + 1)], axis=2)
    design = np.column_stack([past.reshape(len(past), -1), np.ones(len(past))])
    weights = np.linalg.lstsq(design, x[max_lag:], rcond=None)[0][:-1]
    return np.abs(weights).reshape(x.shape[1], max_lag, -1).transpose(0, 2, 1)


def backwards(x, max_lag):
    return copy_of_ols(x, max_lag).swapaxes(0, 1)


def untrained_network(x, max_lag, seed):
    rng, k = np.random.default_rng(seed), x.shape[1]
    return np.abs(rng.normal(size=(k, 16)) @ rng.normal(size=(16, k)))


untrained_network.untrained = lambda x, max_lag, seed: untrained_network(x, max_lag, seed + 1)


def wraps_lasso(x, max_lag):
    return np.sqrt(ca.discover(x, method="lasso", max_lag=max_lag).values)


def _ranks(x, max_lag, method):
    scores = ca.discover(x, method=method, max_lag=max_lag).merged
    return scipy.stats.rankdata(scores).reshape(scores.shape) / scores.size


def mean_rank(x, max_lag):
    return sum(_ranks(x, max_lag, method) for method in ("lasso", "granger", "pcmci"))


def noisy_control(x, max_lag, seed, control="lasso"):
    return np.random.default_rng(seed).normal(1 + _ranks(x, max_lag, control), 0.02)


def knows_the_products(x, max_lag):
    """Knows the form of `product`: 0.4 of a variable's last value, and tanh(a) tanh(b) of one pair of others.

    Where that form doesn't fit most variables better than a single cause does, it is forward selection.
    """
    k = x.shape[1]
    first, second = np.triu_indices(k, 1)
    bent, rest = np.tanh(x[:-1]), x[1:] - 0.4 * x[:-1]
    terms = np.column_stack([bent, bent[:, first] * bent[:, second]])
    evidence = len(x) / 2 * np.corrcoef(terms, rest, rowvar=False)[:-k, -k:] ** 2
    members = np.eye(k)[first] + np.eye(k)[second]
    alone, paired = evidence[:k], evidence[k:] * (1 - members)
    if np.median(paired.max(axis=0) - alone.max(axis=0)) < 3:
        return ca.discover(x, method="forward-selection", max_lag=max_lag)
    belief = np.exp(paired - paired.max(axis=0))
    return members.T @ belief / belief.sum(axis=0)


def _windows(x, max_lag, episode):
    rows = np.flatnonzero(episode[max_lag:] == episode[:-max_lag]) + max_lag
    return rows, np.stack([x[rows - lag] for lag in range(1, max_lag + 1)], axis=2)


def _t_values(past, outcome):
    """Of the cause's lags, given the outcome's own. `past` is `(row, those two, lag)`; a clamped cause scores 0."""
    design, outcome = (past - past.mean(axis=0)).reshape(len(past), -1), outcome - outcome.mean()
    inverse = np.linalg.pinv(design.T @ design, rcond=1e-10)
    weights = inverse @ design.T @ outcome
    errors = np.sqrt((outcome - design @ weights).var() * np.abs(inverse.diagonal()))
    return (np.abs(weights) / (errors + 1e-6))[: past.shape[2]]


def _pairwise(x, max_lag, episode, rows_for):
    rows, past = _windows(x, max_lag, episode)
    k = x.shape[1]
    scores = np.zeros((k, k, max_lag))
    for cause, effect in zip(*np.nonzero(~np.eye(k, dtype=bool)), strict=True):
        kept = rows_for(rows, cause, effect)
        scores[cause, effect] = _t_values(past[kept][:, [cause, effect]], x[rows[kept], effect])
    return scores


def only_counts_rows(x, max_lag, episode, intervened):
    """Never looks at an intervened variable, so all that the added episodes give it is rows."""
    return _pairwise(x, max_lag, episode, lambda rows, *pair: ~intervened[rows][:, pair].any(axis=1))


def feels_amplitude(x, max_lag, episode, intervened):
    """Plain least squares, whose precision grows with a cause's variance."""
    return ca.discover(x, method="ols", max_lag=max_lag, episode=episode, intervened=intervened)


def spoils_its_observational_fit(x, max_lag, episode, intervened):
    kept = slice(None) if intervened.any() else slice(80)
    return feels_amplitude(x[kept], max_lag, episode[kept], intervened[kept])


def follows_the_interventions(x, max_lag, episode, intervened):
    """Reads a cause's edges from the rows in which it was set, where no hidden cause can reach it."""

    def rows_for(rows, cause, effect):
        return intervened[rows, cause] if intervened[:, cause].any() else np.ones(len(rows), bool)

    return _pairwise(x, max_lag, episode, rows_for)


def _evidence(x, max_lag):
    return np.log(np.expm1(np.clip(ca.discover(x, method="forward-selection", max_lag=max_lag).merged, 1e-9, 30)))


def two_or_three_parents(x, max_lag):
    """Forward selection, which believes that every variable has two or three parents."""
    evidence = _evidence(x, max_lag)
    np.fill_diagonal(evidence, -30)
    place = scipy.stats.rankdata(-evidence, axis=0)
    return 40 + evidence + 3 * (place <= 2) - 3 * (place > 3)


def expects_a_ring(x, max_lag):
    """Forward selection, which believes that every variable has one parent and one child."""
    evidence = _evidence(x, max_lag)
    np.fill_diagonal(evidence, -30)
    evidence[scipy.optimize.linear_sum_assignment(evidence, maximize=True)] += 3
    return 40 + evidence


def triples(seed):
    """Each of two variables follows the product of the signs of three others, which no pair of them gives away."""
    rng = np.random.default_rng(seed)
    x, graph = rng.normal(size=(150, 6)), np.zeros((6, 6))
    for effect in (4, 5):
        parents = rng.permutation(4)[:3]
        x[1:, effect] += 0.6 * np.sign(x[:-1, parents]).prod(axis=1)
        graph[parents, effect] = 1
    return x, graph


def sees_triples(x, max_lag):
    scores = np.zeros((x.shape[1],) * 2)
    for parents in map(list, combinations(range(x.shape[1]), 3)):
        scores[parents] = np.maximum(scores[parents], np.abs(np.sign(x[:-1, parents]).prod(axis=1) @ x[1:]))
    return scores
