"""Violations of how time is sampled: fewer rows, coarser rows, and a lag horizon that doesn't fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from controlarm.core.errors import InputError
from controlarm.core.series import Series
from controlarm.core.truth import Sample
from controlarm.scenarios.violations.filling import episode_starts
from controlarm.scenarios.violations.violation import SAME_EDGES, SAME_GRAPH, OfHorizon, Violation

_FEWEST_HELD_OUT = 25  # rows, for a test error that means anything
_COARSE = f"{SAME_EDGES} A path of several edges may now act within one row, and still counts as absent."


def _subsample(sample: Sample, step: float, rng: Generator) -> Sample:
    def thinned(series: Series) -> Series:
        return series.take(np.flatnonzero((np.arange(series.rows) - episode_starts(series)[:, 0]) % step == 0))

    return _coarser(sample, thinned)


def _averaging(sample: Sample, width: float, rng: Generator) -> Sample:
    def averaged(series: Series) -> Series:
        first = np.concatenate([np.arange(start, stop - width + 1, width) for start, stop in series.spans])
        groups = (first[:, None] + np.arange(width)).astype(np.int64)
        return replace(
            series.take(groups[:, 0]),
            x=series.x[groups].mean(axis=1),
            intervened=None if series.intervened is None else np.asarray(series.intervened[groups].any(axis=1)),
            missing=None if series.missing is None else np.asarray(series.missing[groups].all(axis=1)),
        )

    return _coarser(sample, averaged)


def _coarser(sample: Sample, change: Callable[[Series], Series]) -> Sample:
    later = None if sample.holdout is None else change(Series.of(sample.holdout)).x
    holdout = later if later is not None and len(later) >= _FEWEST_HELD_OUT else None
    return replace(sample, series=change(sample.series), truth=replace(sample.truth, by_lag=None), holdout=holdout)


def _short(sample: Sample, share: float, rng: Generator) -> Sample:
    return replace(sample, series=sample.series.take(slice(round(share * sample.series.rows), None)))


def _fewer_lags(max_lag: int, lags: float, rng: Generator) -> int:
    if lags >= max_lag:
        raise InputError(f"its max_lag is {max_lag}, and at least one lag must be left.")
    return max_lag - int(lags)


def _extra_lags(max_lag: int, lags: float, rng: Generator) -> int:
    return max_lag + int(lags)


SAMPLING = (
    Violation(
        "subsample",
        _subsample,
        sentence="Every nth row is kept, where n is the level.",
        on_truth=_COARSE,
        range=(1, 100),
        neutral=1,
        whole=True,
    ),
    Violation(
        "averaging",
        _averaging,
        sentence="Each run of this many rows is replaced by its mean.",
        on_truth=_COARSE,
        range=(1, 100),
        neutral=1,
        whole=True,
    ),
    Violation(
        "short", _short, sentence="This share of the rows is cut from the start.", on_truth=SAME_GRAPH, range=(0, 0.99)
    ),
    OfHorizon(
        "fewer-lags",
        _fewer_lags,
        sentence="The methods get a max_lag that is smaller by this much.",
        on_truth="The graph stays as it is, so an edge beyond the horizon counts as missed.",
        range=(0, 100),
        whole=True,
    ),
    OfHorizon(
        "extra-lags",
        _extra_lags,
        sentence="The methods get a max_lag that is larger by this much.",
        on_truth=SAME_GRAPH,
        range=(0, 100),
        whole=True,
    ),
)
