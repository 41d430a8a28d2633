"""What AUROC looks like when the scores say nothing about the graph."""

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.truth import Truth
from controlarm.stats.paired import ROUNDING
from controlarm.stats.ranking import auroc

# Under a random relabelling every pair is equally likely to land on an edge, so AUROC averages exactly this.
CHANCE = 0.5


def relabelled_aurocs(scores: Floats, truth: Truth, draws: int, rng: np.random.Generator) -> Floats:
    """AUROCs of `(cause, effect)` scores with the nodes relabelled at random, which keeps their hubs and symmetries."""
    causes, effects = np.nonzero(truth.scored)
    edges = truth.edges[causes, effects]
    orders = rng.permuted(np.tile(np.arange(len(scores)), (draws, 1)), axis=1)
    return np.array([auroc(scores[order[causes], order[effects]], edges) for order in orders])


def chance_p(observed: float, null: Floats) -> float:
    """How often relabelled scores do at least as well."""
    return float((1 + (null >= observed - ROUNDING).sum()) / (1 + len(null)))


def smallest_distinguishable(null: Floats, level: float) -> float:
    """The smallest AUROC that chance reaches at most `level` of the time; NaN if none in `null` is that rare."""
    ordered = np.sort(null)
    reached = 1 - ordered.searchsorted(ordered - ROUNDING, "left") / len(ordered)
    rare = ordered[reached <= level]
    return float(rare[0]) if len(rare) else np.nan


def shift_columns(x: Floats, rng: np.random.Generator) -> Floats:
    """Each column rotated in time by its own offset: its own dynamics stay, and its links to the others go."""
    rows, variables = x.shape
    # Offsets are spread out, since two that fell within a lag of each other would keep their link.
    spacing = rows // variables
    offsets = rng.permutation(variables) * spacing + rng.integers(0, max(spacing // 4, 1), variables)
    return np.column_stack([np.roll(column, offset) for column, offset in zip(x.T, offsets, strict=True)])
