"""Forward selection over a generic basis: each lagged column, bent copies of it, and products of two."""

import numpy as np

from controlarm.core.arrays import Floats, Mask
from controlarm.core.scores import Scores
from controlarm.methods.linear.algebra import DEPENDENT
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.nonlinear.evidence import Evidence
from controlarm.methods.nonlinear.outcomes import Outcomes
from controlarm.methods.nonlinear.stepwise import MOST_TERMS, select, spreads
from controlarm.methods.nonlinear.terms import SHAPES, terms_of


def forward_selection(lagged: Lagged, seed: int, missing: Mask | None = None) -> Scores:
    """−ln of the chance that there is no edge, `(K, K, max_lag)`, at the likeliest lag; other lags score less.

    Each target gets terms while one gains more deviance than its price: ln of the number of rows, and for a nonlinear
    term twice the ln of the choice that there was. `seed` only breaks ties between terms.
    """
    outcomes = Outcomes.of(lagged, "forward-selection", 2, missing)
    variables, lags = lagged.series.variables, lagged.max_lag
    lagged.require_memory("forward-selection", MOST_TERMS * (variables * lags) ** 2 // 2)
    terms = terms_of(outcomes)
    evidence, selected = Evidence(terms, variables, lags), np.zeros((variables, variables, lags), dtype=bool)
    choices = np.array([1, SHAPES - 1, max(int(np.count_nonzero(lagged.scaling[1])), 1) * lags])  # by family
    favour, measured = 1 + 1e-7 * np.random.default_rng(seed).random(len(terms.family)), None
    for target in outcomes.targets:
        counted = outcomes.counted[target]
        if measured is None or (counted != measured).any():
            measured, (spread, floor), prices = counted, spreads(terms, counted), np.log(counted.sum() * choices**2)
        own = favour.copy()
        own[evidence.members[target]] += 2e-7  # The target's own past goes before a copy of it.
        model = select(terms, outcomes.z[outcomes.times, target], counted, spread, floor, prices, own)
        evidence.add(target, model, prices)
        columns = np.concatenate([terms.first[model.chosen], terms.second[model.chosen]])
        selected[columns % variables, target, columns // variables] = True
    values = _shared_by_copies(evidence.scores(), outcomes.z)
    return Scores(values, names=lagged.series.names, notes=outcomes.notes, selected=selected)


def _shared_by_copies(values: Floats, z: Floats) -> Floats:
    """Only one of several exact multiples gets chosen, though the data speak for each alike. Give each its score."""
    products = z.T @ z
    copies = products**2 > (1 - DEPENDENT) * np.outer(products.diagonal(), products.diagonal())
    others, shared = values * ~np.eye(len(values), dtype=bool)[..., None], values.copy()
    for cause in np.flatnonzero(copies.sum(axis=1) > 1):
        shared[cause] = np.maximum(values[cause], others[copies[cause]].max(axis=0) * ~copies[cause, :, None])
    return shared
