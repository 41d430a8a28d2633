# /// script
# requires-python = ">=3.10,<3.12"
# dependencies = ["causalcompass==0.1.2"]
# ///
"""NTS-NOTEARS (Sun et al., cited by causalcompass), as the third-party collection causalcompass packages it."""

import io
import warnings
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import torch
from causalcompass.algorithms.ntsnotears.nts_notears import NTS_NOTEARS, train_NTS_NOTEARS

torch.set_default_dtype(torch.double)


def method(x: Any, max_lag: int, *, lambda1: float = 0.001, lambda2: float = 0.01, width: int = 10) -> dict[str, Any]:
    """The norm of each input's first-layer weights, before any threshold. Lag 0 is kept apart."""
    variables = x.shape[1]
    model = NTS_NOTEARS([variables, width, 1], number_of_lags=max_lag)
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        weights = train_NTS_NOTEARS(model, x, torch.device("cpu"), float(lambda1), lambda2, w_threshold=0.0)
    by_lag = np.moveaxis(weights[:, -variables:].reshape(max_lag + 1, variables, variables)[::-1], 0, 2)
    cyclic = any("h_tol" in str(each.message) for each in said)
    notes = ["The same-time edges did not become acyclic within the tolerance."] * cyclic
    return {"values": by_lag[:, :, 1:], "lag0": by_lag[:, :, 0], "notes": notes}
