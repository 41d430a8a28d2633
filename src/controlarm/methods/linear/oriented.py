"""Correlation finds the links, and Granger tests point them."""

import numpy as np

from controlarm.core.errors import real_number
from controlarm.core.scores import Scores
from controlarm.methods.linear.granger import granger
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.trivial import correlation


def oriented_correlation(lagged: Lagged, discount: float = 0.001) -> Scores:
    """The absolute correlation, `(K, K)`, less the share `discount` in the direction with the larger Granger p-value.

    The default is just enough to order the two directions, so links rank as by `correlation`. At 1, one direction is 0.
    """
    discount = real_number("discount", discount, 1)
    lagged.require_rows("oriented-correlation", lagged.max_lag, 2 * lagged.max_lag + 1)
    links, tests = correlation(lagged), granger(lagged)
    against = (tests.values < tests.values.T) & ~np.isclose(tests.values, tests.values.T, rtol=1e-9, atol=1e-9)
    notes = tuple(dict.fromkeys(tests.notes + links.notes))
    return Scores(links.values * (1 - discount * against), names=lagged.series.names, notes=notes)
