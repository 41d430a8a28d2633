# /// script
# requires-python = ">=3.10"
# dependencies = ["tigramite==5.2.10.1", "joblib", "numba"]
# ///
"""LPCMCI (Gerhardus and Runge 2020, cited by tigramite) with partial correlation, from its makers' package."""

from typing import Any

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.lpcmci import LPCMCI


def method(x: Any, max_lag: int, *, pc_alpha: float = 0.01, preliminary: int = 1, depth: int = 2) -> dict[str, Any]:
    """The absolute partial correlation in each link's least significant test, plus 1 if the link may be causal.

    A link that it removed, or put down to a hidden common cause, so ranks below every link that it kept. A test
    has at most `depth` conditions beside the known parents: with no limit, one dense graph can take very long.
    """
    search = LPCMCI(DataFrame(x), ParCorr())
    limits = {"max_p_global": depth, "max_p_non_ancestral": depth, "n_preliminary_iterations": preliminary}
    found = search.run_lpcmci(tau_max=max_lag, pc_alpha=pc_alpha, **limits)
    kept = np.isin(found["graph"], ["-->", "o->", "o-o"])
    scores = np.nan_to_num(np.abs(found["val_matrix"]), nan=np.nan, posinf=0.0) + kept  # Untested links are infinite.
    return {"values": scores[:, :, 1:], "selected": kept[:, :, 1:], "lag0": scores[:, :, 0]}
