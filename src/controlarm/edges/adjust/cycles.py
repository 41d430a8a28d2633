"""Cycles that keep time: a sharp line in the spectrum, with its harmonics."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Indices
from controlarm.stats.autoregression import Autoregression

FEWEST_TURNS = 2.5  # A slower cycle is left to the trend.
_BINS = 256  # of the phase, where the period is no whole number of rows
_HARMONICS = (1, 2, 3, 4, 6, 9, 14, 20, 30)
_PER_NUMBER = 2.5  # what each fitted number must gain in deviance
_PER_DETAIL = 1.6  # and in a cycle that has paid: a shape that is too fine costs a few rows, one too coarse makes edges
_SHARED, _USUAL = 4.0, 11.0  # the price of a period that another column has shown, and of one from the calendar


@dataclass(frozen=True, eq=False)
class Cycle:
    """`period` is in steps. `net` is what it gains in deviance beyond its price."""

    period: float
    fitted: Floats
    net: float


@dataclass(frozen=True, eq=False)
class CycleSearch:
    """`ticks` is each row's time in steps from 0. A period that isn't `usual` or `shared` pays `entry`."""

    ticks: Indices
    ar: Autoregression
    entry: float
    usual: Collection[float]
    shared: Collection[float]

    @cached_property
    def phases(self) -> Callable[[float], "Phases"]:
        return lru_cache(16)(partial(Phases.of, self.ticks))

    def best(self, y: Floats, near: float | None = None) -> Cycle | None:
        """The cycle that best pays for itself, if any does: at any period, or else close to the period `near`."""
        span, before = int(self.ticks.max()) + 1, self.ar.deviance(y)
        listed = {**dict.fromkeys(self.usual, _USUAL), **dict.fromkeys(self.shared, _SHARED)}
        if near is None:
            peaks = list(self.peaks(y, span))
            whole = [float(period) for peak in peaks for period in _whole_periods(peak, span)]
            prices = {**dict.fromkeys([*peaks, *whole], self.entry), **listed}
        else:
            prices = dict.fromkeys([near, float(round(near))], self.entry) | listed
            prices = {period: price for period, price in prices.items() if abs(1 / period - 1 / near) * span < 0.5}
        found = [self._fit(y, before, p, price) for p, price in prices.items() if 2 <= p <= span / FEWEST_TURNS]
        best = max(found, key=lambda cycle: cycle.net, default=None)
        if best is None or best.net < -self.entry / 3:
            return None
        price = prices[best.period] + _PER_NUMBER * 2
        for _ in range(3):
            period = self._sharpened(y, best)
            if abs(1 / period - 1 / best.period) * span < 0.002:
                break
            sharper = self._fit(y, before, period, price)
            if sharper.net <= best.net:
                break
            best = sharper
        return best if best.net > 0 else None

    def peaks(self, y: Floats, span: int) -> Iterator[float]:
        """The period of the spectrum's highest peak: of the residuals, of near differences, and of `y` itself."""
        size = scipy.fft.next_fast_len(4 * span, real=True)
        lowest, seen = int(np.ceil(FEWEST_TURNS * size / span)), -size
        slope = max(float(y[1:] @ y[:-1] / (y @ y + 1e-300)), 0.0)
        for taps in (self.ar.filter(y), np.array([1.0, -0.9 * slope]), np.ones(1)):
            power = np.abs(scipy.fft.rfft(np.bincount(self.ticks, self.ar.residuals(y, taps)), size))
            if lowest >= len(power):
                return
            peak = lowest + int(power[lowest:].argmax())
            if abs(peak - seen) > 2:
                left, top, right = power[peak - 1], power[peak], power[min(peak + 1, size - peak - 1)]
                bend = left - 2 * top + right
                yield size / (peak + (np.clip((left - right) / (2 * bend), -0.5, 0.5) if bend < 0 else 0.0))
            seen = peak

    def _fit(self, y: Floats, before: float, period: float, entry: float) -> Cycle:
        """With as many harmonics as pay; at a whole period, the last choice is a mean for each phase."""
        phases = self.phases(period)
        sums, net, fine, shown = np.bincount(phases.bin, y, len(phases.counts)), -np.inf, -np.inf, np.zeros(len(y))
        for numbers, shape in phases.shapes(np.asarray(sums, np.float64)):
            fitted = shape[phases.bin]
            gain = before - self.ar.deviance(y - fitted)
            if numbers <= period:  # Finer harmonics show in the rows as other frequencies, and prove nothing.
                net = max(net, gain - entry - _PER_NUMBER * numbers)
            if gain - _PER_DETAIL * numbers > fine:
                fine, shown = gain - _PER_DETAIL * numbers, fitted
            if not phases.whole and net < (0 if numbers > period else -0.7 * entry if numbers >= 4 else -np.inf):
                break
        return Cycle(period, shown, net)

    def _sharpened(self, y: Floats, cycle: Cycle) -> float:
        """The period after one Gauss-Newton step: a wrong period shows as a phase that drifts."""
        taps = self.ar.filter(y - cycle.fitted)
        phases = self.phases(cycle.period)
        bins, seen = len(phases.counts), np.flatnonzero(phases.counts)
        shape = np.interp(
            np.arange(bins), seen, (np.bincount(phases.bin, cycle.fitted, bins)[seen] / phases.counts[seen])
        )
        reach = max(round(bins / min(2 * cycle.period, 128)), 1)
        later, earlier, half = shape[(phases.bin + reach) % bins], shape[phases.bin - reach], reach / bins
        drift = self.ar.residuals((later - earlier) / (2 * half) * (self.ticks - self.ticks.mean()), taps)
        step = drift @ self.ar.residuals(y - cycle.fitted, taps) / (drift @ drift + 1e-300)
        limit = 0.25 / (self.ticks.max() + 1)
        return max(1 / (1 / cycle.period + float(np.clip(step, -limit, limit))), 2.0)


def _whole_periods(peak: float, span: int) -> Indices:
    """The shortest whole period of which a line at the period `peak` could be a harmonic."""
    periods = np.arange(max(int(peak), 2), min(span // 3, 20 * int(peak)) + 1)
    return periods[np.abs(periods / peak - np.round(periods / peak)) < 0.2 * periods / span][:1]


@dataclass(frozen=True, eq=False)
class Phases:
    """The rows sorted into bins by their phase in one period: a bin for each row of a `whole` period."""

    bin: Indices
    counts: Indices
    whole: bool
    most: int

    @classmethod
    def of(cls, ticks: Indices, period: float) -> Self:
        whole = period == round(period) and period <= 2_000
        bins = int(period) if whole else _BINS
        own = ticks % bins if whole else (ticks * (bins / period)).astype(np.int64) % bins
        most = min((bins - 2) // 2, len(ticks) // 10, _HARMONICS[-1])
        for harmonic in range(int(period / 2) + 1, most + 1):
            if abs(harmonic / period - round(harmonic / period)) * ticks.max() < 2 * FEWEST_TURNS:
                most = harmonic - 1  # In the rows, this one would pass for a trend.
                break
        return cls(own, np.bincount(own, minlength=bins), whole, most)

    def shapes(self, sums: Floats) -> Iterator[tuple[int, Floats]]:
        """Ever finer least-squares shapes from the bins' sums, each with how many numbers it takes."""
        mean = sums.sum() / len(self.bin)
        for harmonics in _HARMONICS:
            if harmonics <= self.most:
                basis = (self._coarse if harmonics <= 2 else self._fine)[: 2 * harmonics + 1]
                yield 2 * harmonics, (basis @ sums) @ basis - mean
        if self.whole and 3 * len(sums) <= len(self.bin):
            yield len(sums) - 1, sums / np.maximum(self.counts, 1) - mean

    @cached_property
    def _coarse(self) -> Floats:
        """Most searches stop within two harmonics."""
        return self._orthonormal(min(self.most, 2))

    @cached_property
    def _fine(self) -> Floats:
        return self._orthonormal(self.most)

    def _orthonormal(self, harmonics: int) -> Floats:
        waves = _waves(len(self.counts))[: 2 * harmonics + 1]
        gram = (waves * self.counts) @ waves.T + 1e-9 * len(self.bin) * np.eye(len(waves))
        factor = scipy.linalg.lapack.dpotrf(gram, lower=1)[0]
        return np.asarray(scipy.linalg.lapack.dtrtri(factor, lower=1)[0] @ waves)


@lru_cache(32)
def _waves(bins: int) -> Floats:
    """A constant, then the cosine and the sine of each harmonic."""
    angles = np.outer(np.arange(1, _HARMONICS[-1] + 1), 2 * np.pi * np.arange(bins) / bins)
    return np.vstack([np.ones(bins), np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(-1, bins)])
