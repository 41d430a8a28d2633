"""The cycles of one column, found in its own values, so that they need no dates and may have any period."""

from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices

MOST_CYCLES = 8
FEWEST_REPEATS = 2
_PADDING = 16  # frequencies tried for each that the length of the series resolves
_NEIGHBOURS = 30  # on each side of a peak, to tell how high the noise is there
_FALSE_CYCLES = 0.001  # about how often plain noise shows a cycle


@dataclass(frozen=True, eq=False)
class Season:
    """A constant plus waves. `frequencies` are in cycles a step."""

    frequencies: Floats
    weights: Floats

    def at(self, steps: Indices) -> Floats:
        return _waves(self.frequencies, steps) @ self.weights


def season_of(column: Floats, steps: Indices) -> Season:
    """The waves that stand out from the noise around them. `steps` rises from 0, and skips the rows in a gap."""
    frequencies = np.empty(0)
    while True:
        weights = np.linalg.lstsq(_waves(frequencies, steps), column, rcond=None)[0]
        season = Season(frequencies, weights.astype(np.float64))
        found = _strongest(column - season.at(steps), steps) if len(frequencies) < MOST_CYCLES else None
        if found is None:
            return season
        frequencies = np.append(frequencies, found)


def _waves(frequencies: Floats, steps: Indices) -> Floats:
    angles = 2 * np.pi * np.outer(steps, frequencies)
    return np.column_stack([np.ones(len(steps)), np.cos(angles), np.sin(angles)])


def _strongest(rest: Floats, steps: Indices) -> float | None:
    """The frequency of the highest peak of the spectrum, unless noise could have made it."""
    from scipy.fft import next_fast_len, rfft

    length = int(steps[-1]) + 1
    if len(rest) < 2 * _NEIGHBOURS or not rest.any():
        return None
    # Memory raises every slow frequency. Taking out the last step's share levels the spectrum.
    levelled = np.zeros(length)
    levelled[steps[1:]] = (rest[1:] - rest[1:] @ rest[:-1] / (rest @ rest) * rest[:-1]) * (np.diff(steps) == 1)
    size = next_fast_len(_PADDING * length)
    power = np.abs(rfft(levelled, size)) ** 2
    slowest = int(np.ceil(FEWEST_REPEATS * size / length))
    peak = slowest + int(power[slowest:].argmax())
    around = power[max(peak - _NEIGHBOURS * _PADDING, 0) : peak + _NEIGHBOURS * _PADDING]
    noise = np.median(around) / np.log(2)  # The power of noise is exponential, and this is its mean.
    return peak / size if power[peak] > noise * np.log(length / _FALSE_CYCLES) else None
