"""Extremely randomised trees (Geurts et al. 2006, cited by scikit-learn) of each variable on the lags of all."""

import numpy as np

from controlarm.core.arrays import Mask
from controlarm.core.errors import real_number, whole_number
from controlarm.core.scores import Scores
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.ols import by_lag
from controlarm.methods.nonlinear.outcomes import Outcomes


def forest(
    lagged: Lagged, seed: int, missing: Mask | None = None, trees: int = 100, leaf: int = 5, share: float = 0.5
) -> Scores:
    """Each lagged column's share of the variance that a target's `trees` explain, `(K, K, max_lag)`.

    A split is the best of one random cut in each of a random `share` of the columns, and leaves at least `leaf` rows
    on both sides.
    """
    from controlarm.methods.nonlinear.trees import Trees  # It loads Numba, which planning a run can do without.

    trees, leaf, share = whole_number("trees", trees, 1), whole_number("leaf", leaf, 1), real_number("share", share, 1)
    outcomes = Outcomes.of(lagged, "forest", 2 * leaf, missing)
    past = outcomes.past(outcomes.z)
    grower, values = Trees(past, leaf, share, np.random.default_rng(seed)), np.zeros((past.shape[1], len(outcomes.z.T)))
    for target in outcomes.targets:
        explained = grower.explain(outcomes.z[outcomes.times, target], outcomes.counted[target], trees)
        values[:, target] = explained / (explained.sum() or 1.0)
    return Scores(by_lag(values), names=lagged.series.names, notes=outcomes.notes)
