"""Sets of rows, as `(n, 2)` arrays of `(start, stop)` runs, none of them empty."""

import numpy as np

from controlarm.core.arrays import Indices, Mask


def nonempty(runs: Indices) -> Indices:
    return runs[runs[:, 0] < runs[:, 1]]


def size(runs: Indices) -> int:
    return int((runs[:, 1] - runs[:, 0]).sum())


def where(mask: Mask) -> Indices:
    """The runs of true values."""
    padded = np.zeros(len(mask) + 2, dtype=bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def intersection(first: Indices, second: Indices) -> Indices:
    """The rows in both. The runs of each are in order, and don't overlap."""
    starts, stops = (np.sort(np.concatenate([first[:, end], second[:, end]])) for end in (0, 1))
    # Both sets are open exactly when one more run has started than has to stop.
    both = np.empty((max(len(starts) - 1, 0), 2), dtype=np.int64)
    both[:, 0], both[:, 1] = starts[1:], stops[:-1]
    return nonempty(both)


def portion(runs: Indices, low: float, high: float, *, of_each: bool) -> Indices:
    """The rows between the shares `low` and `high`, of each run or of all runs laid end to end."""
    lengths = runs[:, 1:] - runs[:, :1]
    shares = np.array([low, high]) + 1e-12  # 0.29 × 100 falls just short of 29.
    if of_each:
        return nonempty(runs[:, :1] + (lengths * shares).astype(np.int64))
    before = lengths.cumsum(axis=0) - lengths
    return nonempty(runs[:, :1] + np.clip((lengths.sum() * shares).astype(np.int64) - before, 0, lengths))
