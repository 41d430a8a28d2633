"""Violations in which a sensor is coarse, bent, stuck or late."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.series import Series
from controlarm.core.truth import Sample
from controlarm.scenarios.violations.filling import episode_starts
from controlarm.scenarios.violations.readings import Readings, of_readings
from controlarm.scenarios.violations.violation import SAME_EDGES, SAME_GRAPH, Violation


@of_readings
def _rounding(readings: Readings, width: float, rng: Generator) -> Floats:
    return readings.mean + readings.spread * width * np.round(readings.standard / width)


@of_readings
def _clipping(readings: Readings, share: float, rng: Generator) -> Floats:
    low, high = np.quantile(readings.x[: readings.rows], [share / 2, 1 - share / 2], axis=0)
    return np.asarray(np.clip(readings.x, low, high))


@of_readings
def _distortion(readings: Readings, bend: float, rng: Generator) -> Floats:
    with np.errstate(over="ignore"):  # Values that overflow are refused, with the reason.
        return readings.mean + readings.spread * np.expm1(bend * readings.standard) / bend


@of_readings
def _stuck(readings: Readings, share: float, rng: Generator) -> Floats:
    length = round(share * readings.rows)
    last_good = (rng.random(readings.variables) * (readings.rows - length)).astype(np.int64)
    stuck = (readings.time > last_good) & (readings.time <= last_good + length)
    return np.where(stuck, readings.x[last_good, np.arange(readings.variables)], readings.x)


def _delay(sample: Sample, steps: float, rng: Generator) -> Sample:
    variables = sample.series.variables
    late = int(steps) * (rng.permutation(variables) < max(variables // 3, 1))

    def delayed(series: Series) -> Series:
        source = np.maximum(np.arange(series.rows)[:, None] - late, episode_starts(series)), np.arange(variables)
        return replace(
            series,
            x=series.x[source],
            intervened=None if series.intervened is None else series.intervened[source],
            missing=None if series.missing is None else series.missing[source],
        )

    holdout = None if sample.holdout is None else delayed(Series.of(sample.holdout)).x
    return replace(sample, series=delayed(sample.series), truth=replace(sample.truth, by_lag=None), holdout=holdout)


SENSORS = (
    Violation(
        "rounding",
        _rounding,
        sentence="Values are rounded to steps of this many standard deviations.",
        on_truth=SAME_GRAPH,
        range=(0.0, 4.0),
    ),
    Violation(
        "clipping",
        _clipping,
        sentence="This share of each variable's values lies beyond the sensor's range, half at each end, and reads as "
        "that end.",
        on_truth=SAME_GRAPH,
        range=(0.0, 0.95),
    ),
    Violation(
        "distortion",
        _distortion,
        sentence="A value z standard deviations from the mean reads as (exp(level × z) − 1) / level, which keeps the "
        "values in order.",
        on_truth=SAME_GRAPH,
        range=(0.0, 3.0),
    ),
    Violation(
        "stuck",
        _stuck,
        sentence="Each sensor sticks once, and repeats its last value for this share of the rows. They are not marked.",
        on_truth=SAME_GRAPH,
        range=(0.0, 0.9),
    ),
    Violation(
        "delay",
        _delay,
        sentence="A third of the sensors report this many rows late, so an effect may be seen before its cause.",
        on_truth=SAME_EDGES,
        range=(0, 50),
        whole=True,
    ),
)
