"""A scikit-learn random forest for each variable, with its importances as edge scores.

controlarm audit examples/random_forest.py:method
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor


def method(x: NDArray[np.float64], max_lag: int, seed: int, trees: int = 50) -> NDArray[np.float64]:
    k = x.shape[1]
    past = np.stack([x[max_lag - lag : -lag] for lag in range(1, max_lag + 1)], axis=2)  # (time, cause, lag - 1)
    scores = np.empty((k, k, max_lag))
    for effect in range(k):
        forest = RandomForestRegressor(trees, max_features=0.3, min_samples_leaf=5, random_state=seed)
        forest.fit(past.reshape(len(past), -1), x[max_lag:, effect])
        scores[:, effect] = forest.feature_importances_.reshape(k, max_lag)
    return scores
