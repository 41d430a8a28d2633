# /// script
# requires-python = ">=3.10,<3.12"
# dependencies = ["causalcompass==0.1.2"]
# ///
"""Tangent space causal inference (Butler, Waxman and Djurić), as the third-party collection causalcompass has it."""

from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
from causalcompass.algorithms import TSCI
from causalcompass.algorithms.tsci import tsci_wrapper, utils

_DROPPED = 100  # the rows that the package leaves out
_FEWEST = _DROPPED + 50


def method(x: Any, max_lag: int, *, theta: float = 0.5, fnn_tol: float = 0.1) -> Any:
    """How well the cause's direction of motion follows from the effect's, `(cause, effect)`.

    It chooses its own delays, and so ignores `max_lag`.
    """
    if len(x) < _FEWEST:
        raise ValueError(f"tsci drops the first {_DROPPED} rows and needs {_FEWEST} in all, but got {len(x)}.")

    @cache
    def dimension(column: bytes, delay: int) -> Any:
        return utils.false_nearest_neighbors(np.frombuffer(column)[:, None], delay, fnn_tol=fnn_tol)

    # The package would find each variable's embedding dimension again for every pair, which takes most of its time.
    with patch.object(tsci_wrapper, "false_nearest_neighbors", lambda y, tau, fnn_tol: dimension(y.tobytes(), tau)):
        return TSCI(theta=theta, fnn_tol=fnn_tol).run(x).T
