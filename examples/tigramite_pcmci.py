"""PCMCI as its makers' package runs it. tigramite is installed apart, under its own licence.

controlarm audit examples/tigramite_pcmci.py:method
"""

import numpy as np
from numpy.typing import NDArray
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

import controlarm as ca


def method(x: NDArray[np.float64], max_lag: int) -> ca.Scores:
    found = PCMCI(DataFrame(x), ParCorr()).run_pcmci(tau_min=1, tau_max=max_lag, pc_alpha=0.05)
    # tigramite's arrays are [cause, effect, lag], signed, and start at lag 0.
    return ca.Scores(np.abs(found["val_matrix"][:, :, 1:]), pvalues=found["p_matrix"][:, :, 1:])
