"""The data that the classical methods are timed on."""

import numpy as np

MAX_LAG = 3


def var3(variables: int = 20, rows: int = 1300, seed: int = 0, parents: float = 3.8) -> np.ndarray:
    """The paper's intervention VAR(3), damped to a spectral radius of 0.9. `parents` is 0.2 (K − 1) at K 20."""
    rng = np.random.default_rng(seed)
    shape = (MAX_LAG, variables, variables)
    weights = rng.uniform(0.1, 0.25, shape) * rng.choice([-1, 1], shape)
    weights *= rng.random(shape) < parents / (MAX_LAG * (variables - 1))
    weights[:, np.arange(variables), np.arange(variables)] = rng.uniform(0.2, 0.4, shape[:2])
    companion = np.vstack([np.hstack(weights), np.eye((MAX_LAG - 1) * variables, MAX_LAG * variables)])
    weights *= (0.9 / np.abs(np.linalg.eigvals(companion)).max()) ** np.arange(1, MAX_LAG + 1)[:, None, None]
    oldest_first, x = np.hstack(weights[::-1]), rng.normal(size=(rows + 300, variables))
    for t in range(MAX_LAG, len(x)):
        x[t] += oldest_first @ x[t - MAX_LAG : t].ravel()
    return x[300:]
