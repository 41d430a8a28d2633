"""The forest, cross mapping and transfer entropy as one would fit them with public packages.

Each takes `(x, max_lag)`, imports its package when called, and returns scores in our axis order. The tests use them as
oracles too.
"""

import numpy as np


def standardised(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def past(x, max_lag):
    """`(outcome, variable, lag - 1)`."""
    return np.stack([x[max_lag - lag : -lag] for lag in range(1, max_lag + 1)], axis=2)


def extra_trees(x, max_lag, trees=100):
    from sklearn.ensemble import ExtraTreesRegressor

    lags = past(x, max_lag).reshape(len(x) - max_lag, -1)
    forest = ExtraTreesRegressor(trees, max_features=0.5, min_samples_leaf=5, random_state=0)
    return np.stack([forest.fit(lags, y).feature_importances_.reshape(-1, max_lag) for y in x[max_lag:].T], axis=1)


def cross_map(x, max_lag):
    """With kEDM, a pair and a lag at a time."""
    import kedm

    z, values = standardised(x), np.zeros((x.shape[1], x.shape[1], max_lag))
    for cause, effect, back in np.ndindex(values.shape):
        earlier = np.roll(z[:, cause], back + 1)
        estimates = kedm.simplex(z[:, effect], z[:, effect], target=earlier, E=max_lag + 1, tau=1, Tp=0)
        values[cause, effect, back] = max(np.corrcoef(estimates, earlier[max_lag:])[0, 1], 0) * (cause != effect)
    return values


def cross_map_at_once(x, max_lag):
    """kEDM's quickest way, for timing. It maps all pairs, but at one lag where ours maps `max_lag`."""
    import kedm

    return kedm.xmap(standardised(x), [max_lag + 1] * x.shape[1], 1, 0)


def transfer_entropy(x, max_lag):
    import infomeasure

    z, values = standardised(x), np.zeros((x.shape[1], x.shape[1]))
    settings = {"approach": "ksg", "k": 4, "src_hist_len": max_lag, "dest_hist_len": max_lag, "noise_level": 0}
    for cause, effect in np.argwhere(~np.eye(x.shape[1], dtype=bool)):
        values[cause, effect] = infomeasure.transfer_entropy(z[:, cause], z[:, effect], **settings)
    return np.maximum(values, 0)
