"""The mean rank of other methods' scores. A method that only averages known methods has shown nothing new."""

from collections.abc import Sequence

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.scores import Scores


def ensemble(members: Sequence[Scores]) -> Scores:
    """Each pair's mean rank over the members, `(K, K)`, from 0 to 1. Self-edges aren't ranked, and score 0.

    A member with scores by lag counts by each pair's largest. Tied pairs share their mean rank, and ranks count up
    from a member's lowest, so a member whose scores all tie adds nothing to any pair.
    """
    names = members[0].names
    pairs, values = ~np.eye(len(names), dtype=bool), np.zeros((len(names), len(names)))
    if pairs.any():
        values[pairs] = sum(_doubled_ranks(member.merged[pairs]) for member in members)
        values /= 2 * (pairs.sum() - 1) * len(members)
    return Scores(values, names=names)


def _doubled_ranks(scores: Floats) -> Floats:
    """Whole numbers, so that their sums tie exactly."""
    ordered = np.sort(scores)
    ranks = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
    return (ranks - ranks.min()).astype(np.float64)
