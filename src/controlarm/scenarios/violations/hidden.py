"""The violation in which some variables are not measured at all."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from controlarm.core.errors import InputError
from controlarm.core.text import count
from controlarm.core.truth import Sample
from controlarm.scenarios.violations.violation import Violation

_TRIES = 200


def _hide(sample: Sample, share: float, rng: Generator) -> Sample:
    truth, variables = sample.truth, sample.series.variables
    hidden = max(round(share * variables), 1)
    if variables - hidden < 2:
        raise InputError(f"hiding {hidden} of its {variables} variables leaves no pair.")
    edges = np.argwhere(truth.edges & truth.scored)
    for _ in range(_TRIES):
        order = rng.random(variables)
        if len(edges):
            order[rng.choice(edges)] += 1  # The two ends of one edge go last, so that there is something to find.
        kept = np.sort(order.argsort()[hidden:])
        seen = truth.among(kept)
        if (seen.scored & ~seen.edges).any():
            return replace(sample.select(kept), truth=seen)
    raise InputError(f"hiding {count(hidden, 'variable')} leaves no absent pair, so no method could be wrong.")


HIDDEN = Violation(
    "hidden",
    _hide,
    sentence="This share of the variables, and at least one, is not measured. The two ends of one edge always are.",
    on_truth="The graph is that among the others. A pair joined only by a path through hidden variables is not "
    "scored. A pair that only shares a hidden cause is absent, so an edge there is false.",
    range=(0.0, 0.9),
)
