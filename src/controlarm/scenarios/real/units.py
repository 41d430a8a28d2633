"""Scores from the columns' units alone. They show what a benchmark gives away to a method that doesn't standardise."""

from collections.abc import Callable

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.methods.method import Method

IGNORING_TIME = ("correlation", "partial-correlation", "r2-order")  # the built-in methods that do
QUESTIONS = {"auroc": "recovering the graph", "adjacency_auroc": "finding links", "direction": "pointing links"}


def spread_rises(x: Floats, max_lag: int) -> Floats:
    """The effect's share of the pair's two standard deviations: high where the effect varies more than the cause."""
    peak = np.maximum(np.abs(x).max(axis=0), np.finfo(float).tiny)
    spread = np.maximum((x / peak).std(axis=0) * peak, np.finfo(float).tiny)
    return spread / (spread + spread[:, None])


def spread_falls(x: Floats, max_lag: int) -> Floats:
    return spread_rises(x, max_lag).T


def spread_alike(x: Floats, max_lag: int) -> Floats:
    return np.minimum(spread_rises(x, max_lag), spread_falls(x, max_lag))


def _method(function: Callable[[Floats, int], Floats]) -> Method:
    return Method(function.__name__.replace("_", "-"), function, "light", code=f"units:{function.__name__}")


UNITS_ALONE = {method.name: method for method in map(_method, (spread_rises, spread_falls, spread_alike))}
