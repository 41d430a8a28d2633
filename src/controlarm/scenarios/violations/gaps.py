"""Violations in which cells go missing. Those that are missing at one level are missing at every higher one.

Held-out rows stay complete, since a forecast can't be scored against a filled-in value.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.truth import Sample
from controlarm.scenarios.violations.filling import HOW
from controlarm.scenarios.violations.violation import SAME_GRAPH, Violation

BLOCK = 20  # rows


def _at_random(sample: Sample, share: float, rng: Generator) -> Sample:
    return _without_lowest(sample, rng.random(sample.x.shape), share)


def _in_blocks(sample: Sample, share: float, rng: Generator) -> Sample:
    rows, variables = sample.x.shape
    block = (np.arange(rows)[:, None] + rng.integers(BLOCK, size=variables)) // BLOCK
    return _without_lowest(sample, np.take_along_axis(rng.random((rows // BLOCK + 2, variables)), block, 0), share)


def _by_value(sample: Sample, share: float, rng: Generator) -> Sample:
    return _without_lowest(sample, -sample.x, share)


def _without_lowest(sample: Sample, order: Floats, share: float) -> Sample:
    """In each variable, this share of the cells is marked as missing: those that are lowest in `order`."""
    series = sample.series
    missing = np.zeros(series.x.shape, bool) if series.missing is None else series.missing.copy()
    np.put_along_axis(missing, order.argsort(axis=0, kind="stable")[: round(share * series.rows)], True, 0)
    return replace(sample, series=replace(series, missing=missing))


_gaps = partial(Violation, on_truth=SAME_GRAPH, range=(0.0, 0.9), masks=True)

GAPS = (
    _gaps("missing", _at_random, sentence=f"This share of the cells is missing, at random. {HOW}"),
    _gaps("missing-blocks", _in_blocks, sentence=f"This share of the cells is missing, in runs of {BLOCK} rows. {HOW}"),
    _gaps("missing-high", _by_value, sentence=f"This share of each variable is missing: its highest values. {HOW}"),
)
