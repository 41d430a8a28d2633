"""The causal order of linearly mixed, non-Gaussian noises: DirectLiNGAM with pairwise likelihood ratios."""

import numpy as np

from controlarm.core.arrays import Floats

# The maximum-entropy approximation: the weights of its even and odd terms, and E log cosh of a Gaussian.
EVEN, ODD, GAUSSIAN_LOG_COSH = 79.047, 7.4129, 0.37457


def causal_order(values: Floats) -> list[int]:
    """The variables of centred, linearly independent `(variable, time)` values, causes first."""
    left, order = list(range(len(values))), []
    while left:
        values = values / values.std(axis=1, keepdims=True)
        correlation = values @ values.T / values.shape[1]
        first = int(np.argmin(_evidence_of_a_parent(values, correlation)))
        order.append(left.pop(first))
        values = np.delete(values - correlation[first, :, None] * values[first], first, axis=0)
    return order


def negentropy(values: Floats) -> Floats:
    """How far each row, of mean 0 and variance 1, falls short of a Gaussian's entropy."""
    size = np.abs(values)
    log_cosh = (size + np.log1p(np.exp(-2 * size))).mean(axis=1) - np.log(2)
    return EVEN * (log_cosh - GAUSSIAN_LOG_COSH) ** 2 + ODD * (values * np.exp(-0.5 * values**2)).mean(axis=1) ** 2


def _evidence_of_a_parent(values: Floats, correlation: Floats) -> Floats:
    """For each variable, the summed squares of the log-likelihood ratios that favour another variable as its cause."""
    likelihood = np.tile(negentropy(values)[:, None], len(values))  # [i, j] is for i → j, up to a constant.
    for cause in range(len(values)):
        others = np.arange(len(values)) != cause
        slopes = correlation[cause, others, None]
        likelihood[cause, others] += negentropy((values[others] - slopes * values[cause]) / np.sqrt(1 - slopes**2))
    return (np.minimum(likelihood - likelihood.T, 0) ** 2).sum(axis=1)
