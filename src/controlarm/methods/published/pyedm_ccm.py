# /// script
# requires-python = ">=3.10"
# dependencies = ["pyEDM==2.5.7"]
# ///
"""Convergent cross mapping (Sugihara et al. 2012, cited by pyEDM), from its makers' package."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pyEDM import CCM

_Z = 1.645  # one-sided, at 5%


def method(
    x: Any, max_lag: int, seed: int, *, dimension: int = 2, lag: int = 1, smallest: int = 20, samples: int = 20
) -> dict[str, Any]:
    """The skill with which the effect's state gives the cause `lag` rows before, plus 1 if that skill converges.

    It converges if it is positive with all rows as the library, and 1.645 standard deviations above its mean over
    `samples` libraries of the `smallest` size. A `dimension` above `lag` + 1 points noisy edges backwards: the cause's
    state then holds the very values that drove the effect.
    """
    rows, variables = x.shape
    frame = pd.DataFrame(x, columns=[f"v{column}" for column in range(variables)])
    skill, converges = np.zeros((variables, variables)), np.zeros((variables, variables), bool)
    for pair in combinations(range(variables), 2):
        one, other = frame.columns[list(pair)]
        cross_map = partial(CCM, frame, one, other, E=dimension, Tp=-lag, seed=seed, noTime=True, parallel=False)
        few = cross_map(libSizes=[smallest], sample=samples, includeData=True).iloc[0]
        whole = cross_map(libSizes=[rows - max(dimension - 1, lag)], sample=1).iloc[0]
        for cause, effect in (pair, pair[::-1]):
            key = f"v{effect}:v{cause}"  # The state of the first estimates the second.
            skill[cause, effect] = whole[key]
            converges[cause, effect] = whole[key] > max(few[key] + _Z * np.sqrt(few[f"{key}_var"]), 0.0)
    return {"values": (1 + skill) / 2 + converges, "selected": converges}
