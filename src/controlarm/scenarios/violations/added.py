"""Violations that add something to each measured value: noise, or a slow signal."""

from functools import partial

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.scenarios.violations.readings import Readings, of_readings, signs
from controlarm.scenarios.violations.violation import SAME_GRAPH, Violation

MEMORY = 0.9  # the correlation of red noise from one row to the next
PERIOD = 24  # of the season, in rows


@of_readings
def _noise(readings: Readings, size: float, rng: Generator) -> Floats:
    return readings.plus(size * rng.standard_normal(readings.x.shape))


@of_readings
def _red_noise(readings: Readings, size: float, rng: Generator) -> Floats:
    noise, fresh = rng.standard_normal(readings.x.shape), np.sqrt(1 - MEMORY**2)
    for row in range(1, len(noise)):
        noise[row] = MEMORY * noise[row - 1] + fresh * noise[row]
    return readings.plus(size * noise)


@of_readings
def _signal_noise(readings: Readings, size: float, rng: Generator) -> Floats:
    return readings.plus(size * np.abs(readings.standard) * rng.standard_normal(readings.x.shape))


@of_readings
def _shared_noise(readings: Readings, size: float, rng: Generator) -> Floats:
    return readings.plus(size * rng.standard_normal((len(readings.x), 1)))


@of_readings
def _outliers(readings: Readings, share: float, rng: Generator) -> Floats:
    shape = readings.x.shape
    return readings.plus((rng.random(shape) < share) * signs(rng, shape) * rng.uniform(4, 8, shape))


@of_readings
def _drift(readings: Readings, size: float, rng: Generator) -> Floats:
    return readings.plus(size * rng.standard_normal(readings.x.shape).cumsum(axis=0) / np.sqrt(readings.rows))


@of_readings
def _trend(readings: Readings, rise: float, rng: Generator) -> Floats:
    return readings.plus(rise * signs(rng, readings.variables) * readings.time / (readings.rows - 1))


@of_readings
def _season(readings: Readings, amplitude: float, rng: Generator) -> Floats:
    return readings.plus(amplitude * np.sin(2 * np.pi * (readings.time / PERIOD + rng.random(readings.variables))))


@of_readings
def _step(readings: Readings, height: float, rng: Generator) -> Floats:
    after = readings.time >= rng.uniform(0.25, 0.75) * readings.rows
    return readings.plus(height * signs(rng, readings.variables) * after)


_adding = partial(Violation, on_truth=SAME_GRAPH, range=(0.0, 100.0))

ADDED = (
    _adding("noise", _noise, sentence="White Gaussian noise of this many standard deviations is added to every cell."),
    _adding(
        "red-noise",
        _red_noise,
        sentence=f"Noise of this many standard deviations is added, with a correlation of {MEMORY} from row to row.",
    ),
    _adding(
        "signal-noise",
        _signal_noise,
        sentence="Each cell gets noise whose standard deviation is this multiple of the cell's distance from the mean.",
    ),
    _adding(
        "shared-noise",
        _shared_noise,
        sentence="The same white noise, of this many standard deviations, is added to all variables.",
    ),
    _adding(
        "outliers",
        _outliers,
        sentence="This share of the cells is moved up or down by 4 to 8 standard deviations, and not marked.",
        range=(0.0, 1.0),
    ),
    _adding(
        "drift",
        _drift,
        sentence="Each sensor's zero follows a random walk, which typically ends this many standard deviations away.",
    ),
    _adding(
        "trend", _trend, sentence="Each variable rises or falls steadily, by this many standard deviations in all."
    ),
    _adding(
        "season",
        _season,
        sentence=f"A sine wave of {PERIOD} rows is added, with this amplitude in standard deviations. "
        "Each variable has its own phase.",
    ),
    _adding(
        "step",
        _step,
        sentence="At one row in the middle half, every variable jumps up or down by this many standard deviations.",
    ),
)
