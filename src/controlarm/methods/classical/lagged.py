"""One data set's cross-products, built on demand and shared by the classical methods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.errors import InputError, whole_number
from controlarm.core.series import Series
from controlarm.core.text import count
from controlarm.methods.classical import rows
from controlarm.methods.classical.moments import Moments, window_moments
from controlarm.methods.classical.products import standardiser

SPARE_ROWS = 10  # Beyond one for each coefficient. With fewer, the noise can't be estimated.
CACHE_BYTES = 128 * 2**20


@dataclass(frozen=True, eq=False)
class TargetGroup:
    """Targets that are outcomes on the same rows: the runs `free`, or all rows if that is None."""

    targets: Indices
    free: Indices | None = None

    def within(self, runs: Indices) -> Indices:
        return runs if self.free is None else rows.intersection(runs, self.free)


class Lagged:
    """A series with a lag horizon. Moments depend only on their rows and depth, never on what was asked before."""

    def __init__(self, series: Series, max_lag: int) -> None:
        self.series = series
        self.max_lag = whole_number("max_lag", max_lag, 1)
        self._kept: dict[tuple[int, bytes], Moments] = {}
        self._kept_bytes = 0

    @cached_property
    def x(self) -> Floats:
        """The values in the one layout that kernels are compiled for: read-only, row-major doubles."""
        view = np.ascontiguousarray(self.series.x, dtype=np.float64).view()
        view.flags.writeable = False
        return view

    @cached_property
    def scaling(self) -> tuple[Floats, Floats]:
        """`(centre, gain)`, such that `(x - centre) * gain` is standardised. A constant column has gain 0."""
        return standardiser(self.x)

    @cached_property
    def groups(self) -> tuple[TargetGroup, ...]:
        """The targets, by the rows on which they are outcomes. One that is always intervened on is in no group."""
        intervened = self.series.intervened
        if intervened is None or not intervened.any():
            return (TargetGroup(np.arange(self.series.variables)),)
        alike: dict[bytes, tuple[Indices, list[int]]] = {}
        for target, column in enumerate(intervened.T):
            free = rows.where(np.logical_not(column))
            alike.setdefault(free.tobytes(), (free, []))[1].append(target)
        groups = tuple(TargetGroup(np.array(targets), free) for free, targets in alike.values() if len(free))
        if not groups:
            raise InputError("every cell is marked as intervened on, which leaves no outcome to explain.")
        return groups

    @cached_property
    def _spans(self) -> Indices:
        return np.array(self.series.spans, dtype=np.int64)

    def windows(self, depth: int) -> Indices:
        """The runs of rows that have `depth` earlier rows in their own episode."""
        runs = self._spans.copy()
        runs[:, 0] += depth
        return rows.nonempty(runs)

    def moments(self, runs: Indices, depth: int) -> Moments:
        """The moments of the windows that end in these rows. Callers must not change them."""
        key = (depth, runs.tobytes())
        if key in self._kept:
            return self._kept[key]
        moments = window_moments(self.x, *self.scaling, runs, depth)
        if self._kept_bytes + moments.cov.nbytes <= CACHE_BYTES:
            self._kept[key] = moments
            self._kept_bytes += moments.cov.nbytes
        return moments

    def outcome_moments(self, group: TargetGroup, depth: int) -> Moments:
        """The moments of all the windows in which this group's targets are outcomes."""
        return self.moments(group.within(self.windows(depth)), depth)

    def require_rows(self, method: str, depth: int, coefficients: int) -> None:
        """Refuse unless every target has windows enough for this many coefficients."""
        needed, windows = coefficients + SPARE_ROWS, self.windows(depth)
        if rows.size(windows) < needed:
            raise self._too_short(method, depth, needed)
        for group in self.groups:
            if group.free is not None and (found := rows.size(group.within(windows))) < needed:
                raise InputError(
                    f'{method} needs at least {needed:,} rows in which "{self.series.names[group.targets[0]]}" is not '
                    f"intervened on, but found {found:,}. Add observational rows, or lower max_lag."
                )

    def _too_short(self, method: str, depth: int, needed: int) -> InputError:
        series = self.series
        work = f"{method} on {count(series.variables, 'variable')}" + (f" at max_lag {self.max_lag}" if depth else "")
        if len(series.spans) == 1 or not depth:
            found = f"needs at least {needed + depth:,} rows, but found {series.rows:,}"
        else:
            found = (
                f"needs at least {needed:,} rows after the first {depth} of each episode, but "
                f"{count(len(series.spans), 'episode')} leave {rows.size(self.windows(depth)):,}"
            )
        if series.variables > series.rows:
            return InputError(f"{work} {found}. Rows must be time steps: does the data need a transpose?")
        return InputError(f"{work} {found}. Add rows, or use fewer variables or lags.")
