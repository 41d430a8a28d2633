"""PCMCI with partial correlation: select parents, then test every link given them."""

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import real_number
from controlarm.core.kernels import kernel
from controlarm.core.scores import Scores
from controlarm.methods.linear.algebra import DEPENDENT, eliminate, gather, plain
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.linear import by_lag
from controlarm.methods.linear.mci import momentary_tests
from controlarm.methods.linear.moments import Moments
from controlarm.methods.linear.notes import Notes
from controlarm.methods.linear.parameters import choice
from controlarm.methods.linear.parents import select_parents
from controlarm.methods.linear.tails import two_sided

AUTO_LEVELS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)  # Those that PCMCI's authors try in their own package, tigramite.


def pcmci(lagged: Lagged, pc_alpha: float | str = 0.05) -> Scores:
    """The absolute MCI partial correlation, `(K, K, max_lag)`, with its p-values. `pc_alpha` selects the parents.

    With `pc_alpha="auto"`, each target takes the level whose parents predict it best by Akaike's criterion.
    """
    if isinstance(pc_alpha, str):
        choice("pc_alpha", pc_alpha, ("auto",))
    levels = AUTO_LEVELS if pc_alpha == "auto" else (real_number("pc_alpha", pc_alpha, 1),)
    variables, depth = lagged.series.variables, 2 * lagged.max_lag  # A lagged cause's own parents reach this far back.
    lagged.require_rows("pcmci", depth, 2)
    links, notes = variables * lagged.max_lag, Notes(lagged)
    parents, counts = np.zeros((variables, links), dtype=np.int64), np.zeros(variables, dtype=np.int64)
    tangled = np.zeros((len(lagged.groups), variables * (depth + 1)), dtype=bool)
    for group, marks in zip(lagged.groups, tangled, strict=True):
        _select_at_best_level(lagged.outcome_moments(group, depth), group.targets, levels, parents, counts, marks)

    squared, freedom = np.zeros((links, variables)), np.ones((links, variables), dtype=np.int64)
    for group, marks in zip(lagged.groups, tangled, strict=True):
        moments = lagged.outcome_moments(group, depth)
        squared[:, group.targets], conditions = momentary_tests(moments, group.targets, parents, counts, marks)
        if moments.rows - 2 - conditions.max() < 1:
            level = pc_alpha if isinstance(pc_alpha, str) else f"{pc_alpha:g}"
            lagged.require_rows(f"pcmci with pc_alpha {level}", depth, 2 + conditions.max())
        freedom[:, group.targets] = moments.rows - 2 - conditions
        notes.inspect(moments.cov, marks)
    pvalues = np.empty_like(squared)
    two_sided(squared.ravel(), 1 - squared.ravel(), freedom.ravel(), pvalues.ravel())
    return Scores(by_lag(np.sqrt(squared)), by_lag(pvalues), names=lagged.series.names, notes=notes.sentences())


def _select_at_best_level(
    moments: Moments, targets: Indices, levels: tuple[float, ...], parents: Indices, counts: Indices, tangled: Mask
) -> None:
    """`select_parents`, keeping for each target the first level with the least AIC."""
    if len(levels) == 1:
        select_parents(moments, targets, levels[0], parents, counts, tangled)
        return
    found, sizes, least = np.zeros_like(parents), np.zeros_like(counts), np.full(len(targets), np.inf)
    for level in levels:
        select_parents(moments, targets, level, found, sizes, tangled)
        aic = moments.rows * np.log(_unexplained(moments.cov, targets, found, sizes, tangled)) + 2 * sizes[targets]
        better = aic < least - 1e-6  # The same parents in another order differ by rounding.
        least[better], improved = aic[better], targets[better]
        parents[improved], counts[improved] = found[improved], sizes[improved]


@kernel()
def _unexplained(cov: Floats, targets: Indices, parents: Indices, counts: Indices, tangled: Mask) -> Floats:
    """The share of each target's variance that its parents leave."""
    most = parents.shape[1] + 1
    shares, columns, work = np.ones(len(targets)), np.empty(most, dtype=np.int64), np.empty((most, most))
    for place, target in enumerate(targets):
        size = counts[target]
        for k in range(size):
            columns[k] = parents[target, k]
        columns[size] = target
        gather(cov, columns, size + 1, work)
        eliminate(work, size + 1, plain(0), size, cov, columns, tangled)
        if cov[target, target] > 0:
            shares[place] = max(work[size, size] / cov[target, target], DEPENDENT)
    return shares
