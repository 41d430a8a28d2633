"""q-values from the scores that the same method gives on copies of the data without edges."""

import numpy as np
from scipy.stats import false_discovery_control

from controlarm.core.arrays import Floats, Indices


class NullScores:
    """Counts, copy by copy, how often a score without an edge reaches each of the real `scores`.

    A cell is compared with all the cells of its own `kind`, a number from 0. Two alarms that coincide once score far
    above any two sensors, and would drown them in one pool.
    """

    def __init__(self, scores: Floats, kinds: Indices) -> None:
        self._scores = scores * (1 - 1e-9)  # A tie must count as one, whatever the rounding.
        self._pools = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
        self._reached = np.zeros(len(scores))
        self.highest: list[float] = []

    @property
    def copies(self) -> int:
        return len(self.highest)

    def add(self, null: Floats) -> None:
        """One copy's scores, in the same cells."""
        for pool in self._pools:
            self._reached[pool] += 1 - np.sort(null[pool]).searchsorted(self._scores[pool]) / len(pool)
        self.highest.append(float(null.max()))

    def qvalues(self) -> Floats:
        """Benjamini and Hochberg's, of the share of its pool that reaches each score. A score counts itself too."""
        pvalues = np.where(self._scores > 0, (self._reached + 1 / len(self._scores)) / (self.copies + 1), 1)
        return np.asarray(false_discovery_control(np.minimum(pvalues, 1)))
