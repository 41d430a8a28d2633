# /// script
# requires-python = ">=3.10,<3.13"
# dependencies = ["lingam==1.13.0", "scipy==1.13.1"]
# ///
"""VAR-LiNGAM (Hyvärinen, Zhang, Shimizu and Hoyer 2010, cited by lingam), from its makers' package."""

from typing import Any

import numpy as np
from lingam import VARLiNGAM


def method(x: Any, max_lag: int, seed: int, *, choose_lags: bool = True, prune: bool = False) -> dict[str, Any]:
    """The absolute coefficients, with lag 0 kept apart.

    `choose_lags` lets the BIC drop the longest lags. `prune` sets small coefficients to 0 by the adaptive Lasso.
    """
    model = VARLiNGAM(max_lag, "bic" if choose_lags else None, prune, random_state=seed).fit(x)
    by_lag = np.abs(model.adjacency_matrices_).T  # from [lag, effect, cause]
    by_lag = np.pad(by_lag, [(0, 0), (0, 0), (0, max_lag + 1 - by_lag.shape[2])])
    return {"values": by_lag[:, :, 1:], "lag0": by_lag[:, :, 0]}
