"""From p-values to a set of edges."""

import numpy as np

from controlarm.core.arrays import Floats, Mask


def benjamini_hochberg(pvalues: Floats, level: float) -> Mask:
    """Which of each fit's `(fit, test)` p-values are discoveries at this false discovery rate."""
    ordered = np.sort(pvalues, axis=1)
    passing = ordered <= level * np.arange(1, ordered.shape[1] + 1) / ordered.shape[1]
    return pvalues <= np.max(ordered, axis=1, where=passing, initial=-1.0, keepdims=True)


def over_lags(pvalues: Floats) -> Floats:
    """A pair's p-value from those of its lags, on the last axis: the smallest, with Bonferroni's correction."""
    return np.minimum(pvalues.min(axis=-1) * pvalues.shape[-1], 1.0)
