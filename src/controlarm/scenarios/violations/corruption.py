"""Protocol 1's corrupted cells. It is frozen with that protocol."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from controlarm.core.truth import Sample
from controlarm.scenarios.violations.violation import Violation

SIZE = 3.0  # in standard deviations


def _corrupt(sample: Sample, share: float, rng: Generator) -> Sample:
    x = sample.x
    wild = x.mean(axis=0) + SIZE * x.std(axis=0) * rng.choice([-1.0, 1.0], x.shape)
    return replace(sample, series=replace(sample.series, x=np.where(rng.random(x.shape) < share, wild, x)))


CORRUPTION = Violation(
    "corruption", _corrupt, sentence="This share of the cells is set three standard deviations from the mean."
)
