"""A regression on pairwise products, which sees interactions that the linear methods miss.

It survives `baselines` for `interacting` under protocol 1, where no control sees a product. Protocol 2's do.

controlarm audit examples/pairwise_products.py:method
"""

import numpy as np
from numpy.typing import NDArray


def method(x: NDArray[np.float64], max_lag: int) -> NDArray[np.float64]:
    k = x.shape[1]
    first, second = np.triu_indices(k, 1)
    past = x[:-1]
    terms = np.column_stack([past, past[:, first] * past[:, second]])
    terms = (terms - terms.mean(axis=0)) / terms.std(axis=0)
    weights = np.abs(np.linalg.lstsq(terms, x[1:] - x[1:].mean(axis=0), rcond=None)[0])

    # A cause scores the largest weight among the terms that it takes part in.
    scores = weights[:k].copy()
    np.maximum.at(scores, first, weights[k:])
    np.maximum.at(scores, second, weights[k:])
    return scores
