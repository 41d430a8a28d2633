"""How much a figure on real data owes to which variables were measured: the jackknife."""

import numpy as np

from controlarm.core.arrays import Floats, Mask
from controlarm.core.truth import Truth
from controlarm.stats.paired import mean_of_present


def directed_auroc_without(scores: Floats, truth: Truth) -> Floats:
    """The directed AUROC of `(cause, effect)` scores with each variable left out in turn; NaN where there is none."""
    variables, edges, absent = len(scores), truth.edges & truth.scored, ~truth.edges & truth.scored
    order = np.argsort(scores[edges])
    ranked, left_out = scores[edges][order], np.arange(variables)[:, None]
    causes, effects = (ends[order] for ends in np.nonzero(edges))
    kept = np.zeros((variables, len(ranked) + 1))  # [v, n]: how many of the n lowest edges don't touch variable v
    np.cumsum((causes != left_out) & (effects != left_out), axis=1, out=kept[:, 1:])

    def against(group: Mask) -> Floats:
        # An absent pair beats the edges below it, and half of those that tie: the mean of two counts.
        values = scores[group]
        places = np.concatenate([ranked.searchsorted(values, side) for side in ("left", "right")])
        losses, pairs = kept @ np.bincount(places, minlength=len(ranked) + 1), np.full(variables, len(values))
        for ends in np.nonzero(group):  # Take away the pairs that touch the variable.
            twice = np.tile(ends, 2)
            losses -= np.bincount(twice, kept[twice, places], variables)
            pairs -= np.bincount(ends, minlength=variables)
        with np.errstate(invalid="ignore"):
            return (kept[:, -1] * pairs - losses / 2) / kept[:, -1] / pairs

    return mean_of_present(np.array([against(absent & edges.T), against(absent & ~edges.T)]), axis=0)


def jackknife(left_out: Floats) -> tuple[float, float]:
    """The variance of a mean, and its degrees of freedom, from its `(unit, replicate)` values without each unit.

    Where a few units make most of the variance, it is less well known, and has fewer degrees of freedom.
    """
    means = mean_of_present(left_out, axis=1)
    squares = (means - mean_of_present(means))[~np.isnan(means)] ** 2
    if len(squares) < 2 or not squares.sum() > 1e-20:
        return 0.0, np.inf
    units = len(squares)
    return float(squares.sum() * (units - 1) / units), float(
        min(units - 1, 3 * squares.sum() ** 2 / (squares**2).sum())
    )
