"""PCMCI with partial correlation: select parents, then test every link given them."""

import numpy as np

from controlarm.core.errors import real_number
from controlarm.core.scores import Scores
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.linear import by_lag
from controlarm.methods.linear.mci import momentary_tests
from controlarm.methods.linear.notes import Notes
from controlarm.methods.linear.parents import select_parents
from controlarm.methods.linear.tails import two_sided


def pcmci(lagged: Lagged, pc_alpha: float = 0.05) -> Scores:
    """The absolute MCI partial correlation, `(K, K, max_lag)`, with its p-values. `pc_alpha` selects the parents."""
    pc_alpha = real_number("pc_alpha", pc_alpha, 1)
    variables, depth = lagged.series.variables, 2 * lagged.max_lag  # A lagged cause's own parents reach this far back.
    lagged.require_rows("pcmci", depth, 2)
    links, notes = variables * lagged.max_lag, Notes(lagged)
    parents, counts = np.zeros((variables, links), dtype=np.int64), np.zeros(variables, dtype=np.int64)
    tangled = np.zeros((len(lagged.groups), variables * (depth + 1)), dtype=bool)
    for group, marks in zip(lagged.groups, tangled, strict=True):
        select_parents(lagged.outcome_moments(group, depth), group.targets, pc_alpha, parents, counts, marks)

    squared, freedom = np.zeros((links, variables)), np.ones((links, variables), dtype=np.int64)
    for group, marks in zip(lagged.groups, tangled, strict=True):
        moments = lagged.outcome_moments(group, depth)
        squared[:, group.targets], conditions = momentary_tests(moments, group.targets, parents, counts, marks)
        if moments.rows - 2 - conditions.max() < 1:
            lagged.require_rows(f"pcmci with pc_alpha {pc_alpha:g}", depth, 2 + conditions.max())
        freedom[:, group.targets] = moments.rows - 2 - conditions
        notes.inspect(moments.cov, marks)
    pvalues = np.empty_like(squared)
    two_sided(squared.ravel(), 1 - squared.ravel(), freedom.ravel(), pvalues.ravel())
    return Scores(by_lag(np.sqrt(squared)), by_lag(pvalues), names=lagged.series.names, notes=notes.sentences())
