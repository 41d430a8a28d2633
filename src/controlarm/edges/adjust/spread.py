"""Noise whose size follows the clock: by season, say, or from one stacked unit to the next."""

from collections.abc import Sequence

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Indices
from controlarm.edges.adjust.cycles import CycleSearch
from controlarm.edges.adjust.deterministic import Components, bridged, heavy_tailed
from controlarm.edges.adjust.levels import Timebase
from controlarm.edges.regression import var_residuals

_LAGS = 3
_FEWEST_ROWS = 12  # in a usual stretch, to judge its spread by


def spreads_by_clock(
    z: Floats, columns: Indices, parts: Sequence[Components], base: Timebase
) -> list[tuple[int, Floats, str]]:
    """For each of the `columns` that has one: its number, each row's spread, and words for it."""
    periods = list({round(period, 1): period for part in parts for period in part.periods}.values())[:6]
    starts = np.array(sorted({0, *base.seams, *(step for part in parts for step in part.level.steps)}))
    search, found = CycleSearch(base.ticks, base.ar, 30, (), periods), []
    for k in columns:
        y = bridged(z[:, k].copy(), np.isnan(z[:, k]))
        if (spread := _by_stretch(y, starts)) is not None:
            found.append((k, spread, "evened out the spread between stretches"))
            y = y / spread
        if periods and y.any() and (spread := _by_cycle(y, search)) is not None:
            found.append((k, spread, "evened out a cycle in the spread"))
    evened = z.copy()
    for k, spread, _ in found:
        evened[:, k] /= spread
    # A few bursts can pass for a pattern in the spread, and then remain bursts.
    bursty = [k for k in {k for k, _, _ in found} if heavy_tailed(np.nan_to_num(evened[:, k]), base.ar)]
    evened[:, bursty], found = z[:, bursty], [each for each in found if each[0] not in bursty]
    # Where the spread comes from a cause, as a river's does from the wet season, dividing by it bends that edge.
    bends = found and _cross_gain(evened, base) < _cross_gain(z, base) - 2 * _LAGS * z.shape[1] ** 2
    return [] if bends else found


def _cross_gain(x: Floats, base: Timebase) -> float:
    """What the columns gain in deviance from each other's lags."""
    x, ages = np.nan_to_num(x), base.ar.ages
    if (beside := var_residuals(x, ages, _LAGS)) is None:
        return 0.0
    alone = np.column_stack([var_residuals(y[:, None], ages, _LAGS) for y in x.T])  # type: ignore[misc]
    return float(len(x) * np.log((alone.var(axis=0) + 1e-12) / (beside.var(axis=0) + 1e-12)).sum())


def _by_stretch(y: Floats, starts: Indices) -> Floats | None:
    """Each row's spread, if the stretches that begin at `starts` differ in it widely and beyond doubt."""
    sizes = np.diff(starts, append=len(y))
    if len(starts) < 2 or np.median(sizes) < _FEWEST_ROWS:
        return None
    jumps = np.abs(np.diff(y, prepend=y[0]))
    jumps[starts] = 0
    spreads = np.add.reduceat(jumps, starts) / np.maximum(sizes - 1, 1)
    if not spreads.all():
        return None
    logs = np.log(spreads) - np.average(np.log(spreads), weights=sizes)
    # For normal noise, the log of a mean of n jumps has a variance under 1 / n.
    if sizes @ logs**2 < max(scipy.special.chdtri(len(starts) - 1, 1e-4), 0.05 * len(y)):
        return None
    return np.repeat(np.exp(logs), sizes)


def _by_cycle(y: Floats, search: CycleSearch) -> Floats | None:
    """Each row's spread, if it has a cycle at one of the search's shared periods."""
    roots = np.sqrt(np.abs(search.ar.residuals(y, search.ar.filter(y))))  # Nearly normal, unlike the sizes.
    typical = roots.mean()
    found = (search.best(roots - typical, period) for period in search.shared)
    clear = [cycle for cycle in found if cycle and cycle.net > search.entry / 2]
    if not clear:
        return None
    return np.maximum(1 + max(clear, key=lambda cycle: cycle.net).fitted / typical, 0.3) ** 2
