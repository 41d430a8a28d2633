# /// script
# requires-python = ">=3.10"
# dependencies = ["tigramite==5.2.10.1", "joblib", "numba"]
# ///
"""PCMCI with the nonlinear test CMIknn (Runge 2018, cited by tigramite), from its makers' package."""

from typing import Any

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.cmiknn import CMIknn
from tigramite.pcmci import PCMCI


def method(x: Any, max_lag: int, seed: int, *, knn: float = 25, threshold: float = 0.02) -> Any:
    """Each link's conditional mutual information in nats, or 0 if its estimate is negative.

    The conditions are the links whose information passes `threshold`. A shuffle test in its place would take hundreds
    of times as long, so there are no p-values.
    """
    test = CMIknn(knn=knn, significance="fixed_thres", workers=1, seed=seed)
    found = PCMCI(DataFrame(x), test).run_pcmci(tau_min=1, tau_max=max_lag, pc_alpha=threshold, alpha_level=threshold)
    return np.maximum(found["val_matrix"][:, :, 1:], 0.0)
