"""Each classical control as one would fit it with scikit-learn, statsmodels or tigramite.

All take `(x, max_lag, episode=None, intervened=None)`, do the same work as ours on the same grids, and return scores in
our axis order. `PEERS` has them under our names. The tests use them as oracles too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn import linear_model
from sklearn.preprocessing import scale
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa.stattools import grangercausalitytests
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from controlarm.methods.linear.lasso import FRACTIONS
from controlarm.methods.linear.ridge import PER_ROW


@dataclass(frozen=True)
class Design:
    """Some targets' outcomes, and all lags as `lag × cause` columns. `early` is the first 75% of each episode."""

    targets: np.ndarray
    lags: np.ndarray
    outcomes: np.ndarray
    early: np.ndarray


def episodes(rows, episode):
    return np.split(np.arange(rows), [] if episode is None else np.flatnonzero(np.diff(episode)) + 1)


def designs(x, max_lag, episode=None, intervened=None) -> Iterator[Design]:
    """One design for all targets, or one for each where there are masks."""
    windows = [rows[max_lag:] for rows in episodes(len(x), episode)]
    early = np.concatenate([np.arange(len(rows)) < int(0.75 * len(rows)) for rows in windows])
    rows = np.concatenate(windows)
    lags = np.hstack([x[rows - lag] for lag in range(1, max_lag + 1)])
    if intervened is None or not intervened.any():
        yield Design(np.arange(x.shape[1]), lags, x[rows], early)
        return
    for target in range(x.shape[1]):
        free = ~intervened[rows, target]
        yield Design(np.array([target]), lags[free], x[rows[free]][:, [target]], early[free])


def by_lag(weights):
    """Signed `(effect, lag × cause)` as absolute `(cause, effect, lag - 1)`."""
    return np.abs(weights).reshape(len(weights), -1, len(weights)).transpose(2, 0, 1)


def pcmci_results(x, max_lag, episode=None, intervened=None, pc_alpha=0.05):
    """Absolute partial correlations and their p-values."""
    parts = episodes(len(x), episode)
    masked = intervened is not None and intervened.any()
    mask = {number: intervened[rows] for number, rows in enumerate(parts)} if masked else None
    mode = "multiple" if len(parts) > 1 else "single"
    frame = DataFrame({number: x[rows] for number, rows in enumerate(parts)}, mask=mask, analysis_mode=mode)
    found = PCMCI(frame, ParCorr(mask_type="y" if masked else None)).run_pcmci(
        tau_min=1, tau_max=max_lag, pc_alpha=pc_alpha
    )
    return np.abs(found["val_matrix"][:, :, 1:]), found["p_matrix"][:, :, 1:]


def pcmci(x, max_lag, episode=None, intervened=None):
    return pcmci_results(x, max_lag, episode, intervened)[0]


def granger(x, max_lag, episode=None, intervened=None, orders="max"):
    variables, tested = x.shape[1], list(range(1 if orders == "all" else max_lag, max_lag + 1))
    pvalues = np.ones((variables, variables))
    if episode is None and intervened is None:
        for cause, effect in np.argwhere(~np.eye(variables, dtype=bool)):
            results = grangercausalitytests(x[:, [effect, cause]], tested)
            pvalues[cause, effect] = min(results[order][0]["ssr_ftest"][1] for order in tested)
        return _minus_log10(pvalues)
    for order in tested:  # grangercausalitytests knows neither episodes nor masks.
        for design in designs(x, order, episode, intervened):
            for effect, outcome in zip(design.targets, design.outcomes.T, strict=True):
                own = np.column_stack([np.ones(len(outcome)), design.lags[:, effect::variables]])
                without = OLS(outcome, own).fit()
                for cause in set(range(variables)) - {effect}:
                    full = OLS(outcome, np.hstack([own, design.lags[:, cause::variables]])).fit()
                    pvalues[cause, effect] = min(pvalues[cause, effect], full.compare_f_test(without)[1])
    return _minus_log10(pvalues)


def spline_granger(x, max_lag, episode=None, intervened=None, terms=None):
    """Wald tests on one fit a target. The basis is the textbook one of truncated cubes, and spans what ours does."""
    variables, z = x.shape[1], scale(x)
    if terms is None:
        fewest = min(len(design.lags) for design in designs(z, max_lag, episode, intervened))
        terms = int(np.clip(fewest // (4 * variables * max_lag), 2, 5))
    knots = np.quantile(z, np.linspace(0.05, 0.95, terms + 1), axis=0, method="nearest")
    knots = np.tile(knots, max_lag)[:, None, :]
    pvalues = np.ones((variables, variables))
    for design in designs(z, max_lag, episode, intervened):
        cubes = np.maximum(design.lags - knots, 0) ** 3
        ramps = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1])
        columns = np.hstack([design.lags, *(ramps[:-1] - ramps[-1]), np.ones((len(design.lags), 1))])
        each = np.eye(columns.shape[1])[:-1]
        for effect, outcome in zip(design.targets, design.outcomes.T, strict=True):
            fit = OLS(outcome, columns).fit(method="qr")
            pvalues[:, effect] = [fit.f_test(each[cause::variables]).pvalue for cause in range(variables)]
    return _minus_log10(pvalues)


def ols(x, max_lag, episode=None, intervened=None):
    problems = designs(scale(x), max_lag, episode, intervened)
    return by_lag(np.vstack([linear_model.LinearRegression().fit(d.lags, d.outcomes).coef_ for d in problems]))


def ols_lag1(x, max_lag, episode=None, intervened=None):
    return ols(x, 1, episode, intervened)[:, :, 0]


def ridge(x, max_lag, episode=None, intervened=None):
    problems = list(designs(scale(x), max_lag, episode, intervened))
    return _tuned(problems, _ridge_path, PER_ROW * max(len(d.lags) for d in problems))


def lasso(x, max_lag, episode=None, intervened=None, **accuracy):
    def path(lags, outcomes, alphas):
        lags = np.asfortranarray(lags)
        settings = {"alphas": alphas, "precompute": lags.T @ lags, "copy_X": False, **accuracy}
        columns = zip(outcomes.T.copy(), outcomes.T @ lags, strict=True)
        return np.array([linear_model.lasso_path(lags, y, Xy=xy, **settings)[1] for y, xy in columns]).transpose(
            2, 0, 1
        )

    problems = list(designs(scale(x), max_lag, episode, intervened))
    return _tuned(problems, path, FRACTIONS * max(np.abs(_covariances(d)).max() for d in problems))


def group_lasso(x, max_lag, episode=None, intervened=None, **accuracy):
    def path(lags, outcomes, alphas):
        return linear_model.lasso_path(lags, outcomes, alphas=alphas, **accuracy)[1].transpose(2, 0, 1)

    if intervened is not None and intervened.any():
        return lasso(x, max_lag, episode, intervened, **accuracy)
    (design,) = designs(scale(x), max_lag, episode)
    return _tuned([design], path, FRACTIONS * np.linalg.norm(_covariances(design), axis=1).max())


def reduced_rank(x, max_lag, episode=None, intervened=None):
    def fits(early_only, alphas):
        """Weights `(penalty × rank, target, column)`."""
        rows = [d.early if early_only else slice(None) for d in (everything, *problems)]
        paths = [
            _ridge_path(_centred(d.lags[kept]), _centred(d.outcomes[kept]), alphas)
            for d, kept in zip(problems, rows[1:], strict=True)
        ]
        for weights in np.concatenate(paths, axis=1):
            axes = np.linalg.svd(_centred(everything.lags[rows[0]]) @ weights.T, full_matrices=False)[2]
            yield from (axes[:rank].T @ axes[:rank] @ weights for rank in range(1, len(axes) + 1))

    problems = list(designs(scale(x), max_lag, episode, intervened))
    (everything,) = designs(scale(x), max_lag, episode)
    alphas = PER_ROW * max(len(d.lags) for d in problems)
    candidates = np.array(list(fits(True, alphas)))
    penalty, rank = divmod(np.argmin(sum(_held_out_errors(d, candidates[:, d.targets]) for d in problems)), x.shape[1])
    return by_lag(list(fits(False, alphas[[penalty]]))[rank])


def correlation(x, max_lag, episode=None, intervened=None):
    if intervened is None:
        values = np.corrcoef(x.T)
        values = (values + values.T) / 2  # Rounding must not break the tie between a pair and its reverse.
    else:
        values = np.column_stack([np.corrcoef(x[~marks].T)[target] for target, marks in enumerate(intervened.T)])
    return np.abs(values) * (1 - np.eye(x.shape[1]))


def partial_correlation(x, max_lag, episode=None, intervened=None):
    values = np.zeros((x.shape[1], x.shape[1]))
    for cause, target in np.argwhere(~np.eye(x.shape[1], dtype=bool)):
        rows = _centred(x if intervened is None else x[~intervened[:, target]])
        pair, others = rows[:, [cause, target]], np.delete(rows, [cause, target], axis=1)
        values[cause, target] = abs(np.corrcoef((pair - others @ np.linalg.lstsq(others, pair)[0]).T)[0, 1])
    return values


def oriented_correlation(x, max_lag, episode=None, intervened=None):
    tests = granger(x, max_lag, episode, intervened)
    return correlation(x, max_lag, episode, intervened) * np.where(tests < tests.T, 0.999, 1.0)


def r2_order(x, max_lag, episode=None, intervened=None):
    r2 = np.zeros(x.shape[1])
    for target in range(x.shape[1]):
        rows = x if intervened is None else x[~intervened[:, target]]
        others, outcome = np.delete(rows, target, axis=1), rows[:, target]
        r2[target] = linear_model.LinearRegression().fit(others, outcome).score(others, outcome)
    return np.maximum(r2 - r2[:, None], 0)


def _minus_log10(pvalues):
    """The peers' p-values underflow, so their scores stop at 300."""
    return -np.log10(np.maximum(pvalues, 1e-300))


def _centred(values):
    return values - values.mean(axis=0)


def _covariances(design):
    return _centred(design.lags).T @ design.outcomes / len(design.lags)


def _ridge_path(lags, outcomes, alphas):
    fits = [linear_model.ridge_regression(lags, outcomes, alpha, solver="cholesky") for alpha in alphas]
    return np.reshape(fits, (len(alphas), outcomes.shape[1], -1))


def _held_out_errors(design, candidates):
    lags, outcomes = (part[~design.early] - part[design.early].mean(axis=0) for part in (design.lags, design.outcomes))
    return ((candidates @ lags.T - outcomes.T) ** 2).sum(axis=(1, 2))


def _tuned(problems, path, alphas):
    """`path` maps centred lags, centred outcomes and penalties to weights `(penalty, target, column)`."""
    errors = sum(
        _held_out_errors(d, path(_centred(d.lags[d.early]), _centred(d.outcomes[d.early]), alphas)) for d in problems
    )
    best = alphas[[np.argmin(errors)]]
    return by_lag(np.vstack([path(_centred(d.lags), _centred(d.outcomes), best)[0] for d in problems]))


PEERS = {
    "ols": ols,
    "ols-lag1": ols_lag1,
    "ridge": ridge,
    "lasso": lasso,
    "group-lasso": group_lasso,
    "rrr": reduced_rank,
    "granger": granger,
    "spline-granger": spline_granger,
    "pcmci": pcmci,
    "correlation": correlation,
    "partial-correlation": partial_correlation,
    "oriented-correlation": oriented_correlation,
    "r2-order": r2_order,
}
