"""One data set's cross-products, built on demand and shared by the classical methods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.errors import InputError, whole_number
from controlarm.core.series import Series
from controlarm.core.text import count
from controlarm.methods.linear import rows
from controlarm.methods.linear.moments import Moments, window_moments
from controlarm.methods.linear.products import standardiser

SPARE_ROWS = 10  # Beyond one for each coefficient. With fewer, the noise can't be estimated.
CACHE_BYTES = 96 * 2**20
MAX_ARRAY_BYTES = 3 * 10**9  # A fit holds up to four arrays of about its largest one's size.


@dataclass(frozen=True, eq=False)
class TargetGroup:
    """Targets that are outcomes on the same rows: all but the runs `forced`."""

    targets: Indices
    forced: Indices

    def within(self, runs: Indices) -> Indices:
        return rows.without(runs, self.forced) if len(self.forced) else runs

    def count_free(self, runs: Indices) -> int:
        return rows.size(self.within(runs))


class Lagged:
    """A series with a lag horizon. Moments depend only on their rows and depth, never on what was asked before."""

    def __init__(self, series: Series, max_lag: int) -> None:
        self.series = series
        self.max_lag = whole_number("max_lag", max_lag, 1)
        self._kept: dict[tuple[int, bytes, TargetGroup | None], Moments] = {}
        self._kept_bytes = 0
        self._windows: dict[int, Indices] = {}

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
            return (TargetGroup(np.arange(self.series.variables), np.empty((0, 2), dtype=np.int64)),)
        alike: dict[bytes, tuple[Indices, list[int]]] = {}
        for target, column in enumerate(intervened.T):
            forced = rows.where(column)
            if rows.size(forced) < self.series.rows:
                alike.setdefault(forced.tobytes(), (forced, []))[1].append(target)
        if not alike:
            raise InputError("every cell is marked as intervened on, which leaves no outcome to explain.")
        return tuple(TargetGroup(np.array(targets), forced) for forced, targets in alike.values())

    @cached_property
    def _spans(self) -> Indices:
        return np.array(self.series.spans, dtype=np.int64)

    def windows(self, depth: int) -> Indices:
        """The runs of rows that have `depth` earlier rows in their own episode."""
        if depth not in self._windows:
            self._windows[depth] = rows.nonempty(self._spans + np.array([depth, 0]))
        return self._windows[depth]

    def moments(self, runs: Indices, depth: int, group: TargetGroup | None = None) -> Moments:
        """Of the windows that end in `runs`, where `group` are outcomes. Callers must not change them."""
        key = (depth, runs.tobytes(), group if group and len(group.forced) else None)
        if key in self._kept:
            return self._kept[key]
        moments = self._build(runs, depth, key[2])
        if self._kept_bytes + moments.cov.nbytes <= CACHE_BYTES:
            self._kept[key] = moments
            self._kept_bytes += moments.cov.nbytes
        return moments

    def outcome_moments(self, group: TargetGroup, depth: int) -> Moments:
        """The moments of all the windows in which this group's targets are outcomes."""
        return self.moments(self.windows(depth), depth, group)

    def _build(self, runs: Indices, depth: int, group: TargetGroup | None) -> Moments:
        """A fold or a mask mostly leaves out few rows, and taking those away is quicker than adding up the rest."""
        outer, inner = (runs, group.within(runs)) if group else (self.windows(depth), runs)
        left_out = rows.without(outer, inner)
        if group and not len(left_out):
            return self.moments(runs, depth)
        if 0 < 2 * rows.size(left_out) < rows.size(inner):
            # The rows outside a fold are the other fold, which is worth keeping.
            part = window_moments(self.x, *self.scaling, left_out, depth) if group else self.moments(left_out, depth)
            if rest := self.moments(outer, depth).without(part):
                return rest
        return window_moments(self.x, *self.scaling, inner, depth)

    def require_rows(self, method: str, depth: int, coefficients: int) -> None:
        """Refuse unless every target has windows enough for this many coefficients, and their cross-products fit."""
        needed, windows = coefficients + SPARE_ROWS, self.windows(depth)
        if rows.size(windows) < needed:
            raise self._too_short(method, depth, needed)
        for group in self.groups:
            if (found := group.count_free(windows)) < needed:
                raise InputError(
                    f'{method} needs at least {needed:,} rows in which "{self.series.names[group.targets[0]]}" is not '
                    f"intervened on, but found {found:,}. Add observational rows, or lower max_lag."
                )
        self.require_memory(method, (self.series.variables * (depth + 1)) ** 2)

    def require_memory(self, method: str, numbers: int) -> None:
        """Refuse a fit whose largest array, of this many numbers, is past the limit."""
        if 8 * numbers > MAX_ARRAY_BYTES:
            raise InputError(
                f"{method} on {count(self.series.variables, 'variable')} at max_lag {self.max_lag} needs "
                f"{8 * numbers / 1e9:,.2f} GB of memory for one array; the limit is {MAX_ARRAY_BYTES / 1e9:g} GB. "
                "Lower max_lag, or use fewer variables."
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
