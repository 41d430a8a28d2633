"""One data set's cross-products, shared by the classical methods, and notes on the columns that are unusual in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError, whole_number
from controlarm.core.kernels import kernel
from controlarm.core.series import NEAR_MULTIPLE, Series
from controlarm.core.text import count, listing
from controlarm.methods.linear import rows
from controlarm.methods.linear.algebra import FRAGILE
from controlarm.methods.linear.moments import Moments, standardiser, window_moments

SPARE_ROWS = 10  # Beyond one for each coefficient. With fewer, the noise can't be estimated.
CACHE_BYTES = 96 * 2**20
MAX_ARRAY_BYTES = 3 * 10**9  # A fit holds up to four arrays of about its largest one's size.

MOST_NAMED = 12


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
        if not group and inner is outer:
            return window_moments(self.x, *self.scaling, inner, depth)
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


# Sentences that name the columns a fit could not treat as usual.


class Notes:
    """Collects what is unusual in the covariances that one fit uses."""

    def __init__(self, lagged: Lagged) -> None:
        self._lagged = lagged
        self._flat, self._multiples = np.zeros((2, lagged.series.variables), dtype=bool)
        self._tangled: set[int] = set()

    def inspect(self, cov: Floats, tangled: Mask | None = None) -> None:
        """Look for constants and multiples among lag windows' columns, and for what determines the `tangled` ones."""
        variables = self._lagged.series.variables
        _mark(cov, self._flat, self._multiples)
        for column in () if tangled is None else tangled.nonzero()[0]:
            if column % variables not in self._tangled:
                self.tangled(other % variables for other in _determining(cov, int(column)))

    def tangled(self, variables: Iterable[int]) -> None:
        """Name these variables as linearly dependent."""
        self._tangled.update(variables)

    def sentences(self) -> tuple[str, ...]:
        lagged, never = self._lagged, set()
        if lagged.series.intervened is not None:
            never = set(range(lagged.series.variables)).difference(*(group.targets for group in lagged.groups))
        flat, multiples = (set(marks.nonzero()[0].tolist()) for marks in (self._flat, self._multiples))
        constant = {variable for variable in flat if lagged.scaling[1][variable] == 0}
        found = (
            (constant, "Constant, and scored 0: {}."),
            (flat - constant, "Constant on the rows that a fit uses, and scored 0 in that fit: {}."),
            (never, "Always intervened on, so scored 0 as an effect: {}."),
            (multiples, "Exact or near multiples, whose edges can't be told apart: {}. Keep one of each set."),
            (
                set() if self._tangled <= multiples else self._tangled,
                "Linearly dependent, or nearly so, at some lags (copies, sums or a series without noise): {}. "
                "Their edges are hard to tell apart, and their scores have fewer correct digits.",
            ),
        )
        return tuple(sentence.format(self._names(variables)) for variables, sentence in found if variables)

    def _names(self, variables: set[int]) -> str:
        names = [f'"{self._lagged.series.names[variable]}"' for variable in sorted(variables)]
        return listing(names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"])


@kernel()
def _mark(cov: Floats, flat: Mask, multiples: Mask) -> None:
    for a in range(len(cov)):
        if cov[a, a] == 0:
            flat[a % len(flat)] = True
    for a in range(len(flat)):
        for b in range(a):
            if cov[a, b] ** 2 > (1 - NEAR_MULTIPLE) * cov[a, a] * cov[b, b]:
                multiples[a] = multiples[b] = True


def _determining(cov: Floats, column: int) -> list[int]:
    """`column` and a few others that determine it, chosen greedily."""
    variance = cov.diagonal()
    left, shared, loads = variance.copy(), cov[column].copy(), np.zeros((0, len(cov)))
    found = [column]
    while left[column] >= FRAGILE * variance[column]:
        usable = left > FRAGILE**2 * variance
        usable[found] = False
        if not usable.any():
            break
        best = int(np.argmax(np.where(usable, shared**2, -1.0) / np.where(usable, left, 1.0)))
        load = (cov[best] - loads[:, best] @ loads) / np.sqrt(left[best])
        left, shared, loads = left - load**2, shared - load[column] * load, np.vstack([loads, load])
        found.append(best)
    weights = np.linalg.lstsq(cov[np.ix_(found[1:], found[1:])], cov[found[1:], column], rcond=None)[0]
    needed = weights**2 * variance[found[1:]] > FRAGILE * variance[column]  # An early pick can prove needless.
    return [column, *np.array(found[1:])[needed]]
