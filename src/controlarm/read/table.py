"""A user's table as it was read, and its complete rows as a method sees them. It needs no pandas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError
from controlarm.core.series import NEAR_MULTIPLE, Series
from controlarm.core.text import count, listing
from controlarm.read.codes import Code, describe_codes, extremes, few, for_scanning, likely_codes
from controlarm.read.timeline import Timeline, Times, Zone, spell

_NAMES_SHOWN = 12
_LONG_GAP = 25  # rows; `discover` can fill a shorter one


@dataclass(frozen=True, eq=False)
class Units:
    """A column that names units stacked in blocks, such as countries, and each row's block as 0, 1, 2, …"""

    column: str
    labels: Indices


@dataclass(frozen=True, eq=False)
class RawTable:
    """`values` is `(time, variable)`, with NaN at each missing cell. It may be the caller's array: never write to it.

    `recording` labels the episodes that the user named. `time` rises within each, and `timeline` has its step and its
    gaps; both are None without a time column. `notes` say how a file or a frame was read, and are None for an array.
    `units` is a guess at episodes that the user did not name. `seek_codes` is False once the user has ruled codes out.
    With a `zone`, `time` is in UTC; without one, it is as the file spelled it, but goes on steadily at a clock change.
    `optional` is True where the reader chose the columns, so that it may leave some out.
    """

    values: Floats
    names: tuple[str, ...]
    recording: Indices | None = None
    intervened: Mask | None = None
    time: Times | None = None
    timeline: Timeline | None = None
    notes: tuple[str, ...] | None = None
    units: Units | None = None
    seek_codes: bool = True
    zone: Zone | None = None
    optional: bool = False

    @property
    def after_gap(self) -> Mask | None:
        """The rows that come more or less than one step after the row before."""
        return None if self.timeline is None else self.timeline.after_gap

    @cached_property
    def codes(self) -> tuple[Code, ...]:
        """The likely codes for a missing value. They are still in `values`."""
        return likely_codes(self._scanned, self._extremes) if self.seek_codes else ()

    @cached_property
    def finite(self) -> bool:
        return bool(np.isfinite(self._extremes).all())  # Unlike np.isfinite(values), with no array of their size.

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        return extremes(self._scanned)

    @cached_property
    def _scanned(self) -> Floats:
        return for_scanning(self.values)

    def without_codes(self) -> Self:
        """The table with NaN in place of each likely code."""
        values = self.values.copy() if self.codes else self.values
        for code in self.codes:
            values[values[:, code.column] == code.value, code.column] = np.nan
        return replace(self, values=values, seek_codes=False)

    def by_unit(self) -> Self:
        """The table with each of `units` as a recording, and without their column if it was among the variables."""
        if self.units is None:
            return self
        return replace(self._without([self.units.column]), recording=self.units.labels, units=None)

    def without_short_columns(self) -> Self:
        """The table without the columns that cover so little of the time that they would cost half of the rows."""
        short = _short_columns(self.values) if self.optional and not self.finite else []
        if not short:
            return self
        covered = [f'"{self.names[k]}" ({np.count_nonzero(~np.isnan(self.values[:, k])):,})' for k in short]
        note = (
            f"Left out for covering too few of the {len(self.values):,} rows: {few(covered)}. A common cause that is "
            "left out can pass for an edge. To use the rows that all cover, name the columns with --columns."
        )
        return replace(self._without([self.names[k] for k in short]), notes=(*(self.notes or ()), note))

    def _without(self, names: list[str]) -> Self:
        kept = [index for index, name in enumerate(self.names) if name not in names]
        marks = None if self.intervened is None else self.intervened[:, kept]
        return replace(self, values=self.values[:, kept], names=tuple(self.names[k] for k in kept), intervened=marks)

    def observed(self) -> "Observed":
        """The complete rows, cut at gaps, with notes on what was read, what was dropped and what looks like a code."""
        if self.finite and self.recording is None and self.timeline is None:
            cut = Observed(Series(self.values, self.names, None, self.intervened))
        else:
            cut = cut_at_gaps(self.values, self.names, self.recording, self.after_gap, self.intervened)
        notes = cut.notes if self.notes is None else (self._summary(cut), *self.notes, *cut.notes)
        return Observed(cut.series, cut.recording, notes + self._code_note(), self)

    def _summary(self, cut: "Observed") -> str:
        names = ", ".join(self.names[:_NAMES_SHOWN]) + (", …" if len(self.names) > _NAMES_SHOWN else "")
        summary = f"Read {count(cut.series.rows, 'row')} of {count(len(self.names), 'variable')} ({names})"
        if cut.recording is not None:
            summary += f" in {len(np.unique(cut.recording)):,} episodes"
        if self.time is None or self.timeline is None:
            return summary + "; no time column, so the rows are taken in order."
        kept = self.time[~np.isnan(self.values).any(axis=1)]
        return summary + f", from {spell(kept.min())} to {spell(kept.max())}, at a step of {self.timeline.step}."

    def _code_note(self) -> tuple[str, ...]:
        if not self.codes:
            return ()
        return (
            f"Likely a code for a missing value, but used as measured: {describe_codes(self.codes, self.names)}. "
            f"If it is a code, set those cells to NaN or give --missing={self.codes[0].value:.12g}.",
        )


@dataclass(frozen=True, eq=False)
class Observed:
    """A user's complete rows, in their own units, with what was understood of them.

    The episodes of `series` end at every gap. `recording` labels only the episodes that the user named: each has a
    level of its own. A stretch between gaps has not, and centring a few rows apart would bias every lagged estimate.
    `raw` is the table that the rows were cut from, if they were read and not made.
    """

    series: Series
    recording: Indices | None = None
    notes: tuple[str, ...] = ()
    raw: RawTable | None = None

    def standardised(self) -> tuple[Series, Floats]:
        """The series with each recording about its own mean and one scale, and that scale: 0 for a constant column."""
        x = np.array(self.series.x, dtype=np.float64, order="C")
        for start, stop in replace(self.series, episode=self.recording).spans:
            rows = x[start:stop]
            rows -= rows[0].copy()  # So that a constant column becomes exactly 0.
            rows -= rows.mean(axis=0)
        peak = np.maximum(x.max(axis=0), -x.min(axis=0))
        x /= np.where(peak > 0, peak, 1)  # Squares of very large or very small units would overflow or vanish.
        spread = np.sqrt(np.einsum("tk,tk->k", x, x) / len(x))
        x /= np.where(peak > 0, spread, 1)
        return replace(self.series, x=x), peak * spread


def cut_at_gaps(
    x: Floats,
    names: tuple[str, ...],
    recording: Indices | None = None,
    after_gap: Mask | None = None,
    intervened: Mask | None = None,
) -> Observed:
    """Drop the rows that hold NaN. A new episode starts after each, and at each row marked `after_gap`."""
    missing = np.isnan(x)
    kept = np.flatnonzero(~missing.any(axis=1))
    notes = [_missing_note(missing, names, len(kept))] if len(kept) < len(x) else []
    if not len(kept):
        raise InputError(f"no row is complete. {' '.join(notes)} Leave out the emptiest columns with --columns.")
    starts = np.diff(kept) > 1
    if after_gap is not None:
        starts |= after_gap[kept[1:]]
    gaps = int(starts.sum())
    if recording is not None:
        recording = recording[kept]
        seams = recording[1:] != recording[:-1]
        gaps = int((starts & ~seams).sum())
        starts |= seams
        recording = recording if seams.any() else None
    episode = np.concatenate([[0], np.cumsum(starts)]) if starts.any() else None
    if gaps:
        notes.append(f"{count(gaps, 'gap')}: each starts a new episode, so no lag window crosses one.")
    rows = kept if len(kept) < len(x) else slice(None)
    series = Series(np.ascontiguousarray(x[rows]), names, episode, None if intervened is None else intervened[rows])
    return Observed(series, recording, tuple(notes))


def multiples_note(series: Series) -> tuple[str, ...]:
    """A sentence that names the columns of a standardised series that are multiples of another, if any are."""
    alike = (series.x.T @ series.x / series.rows) ** 2 > 1 - NEAR_MULTIPLE
    named = [f'"{series.names[column]}"' for column in np.flatnonzero(alike.sum(axis=0) > 1)]
    return (f"Exact or near multiples, whose edges can't be told apart: {listing(named)}.",) if named else ()


def _missing_note(missing: Mask, names: tuple[str, ...], kept: int) -> str:
    by_column = missing.sum(axis=0)
    worst = [f'{by_column[k]:,} in "{names[k]}"' for k in np.argsort(-by_column, kind="stable")[:3] if by_column[k]]
    more = ", …" if np.count_nonzero(by_column) > 3 else ""
    dropped = count(len(missing) - kept, "row")
    return f"Dropped {dropped} with missing values ({', '.join(worst)}{more}); {kept:,} of {len(missing):,} remain."


def _short_columns(x: Floats) -> list[int]:
    """The shortest columns, as many as leave the most cells in complete rows, if that at least doubles those rows."""
    absent = np.isnan(x.T)
    for column in absent:
        if 0 < column.mean() <= 0.5:  # Scattered holes don't make a column short.
            runs = np.cumsum(~column)
            column &= np.bincount(runs)[runs] > _LONG_GAP + 1
    order = np.argsort(absent.sum(axis=1), kind="stable")
    rows = len(x) - np.logical_or.accumulate(absent[order]).sum(axis=1)
    cells = rows * np.arange(1, len(rows) + 1)
    cells[0] = 0  # An edge needs two columns.
    best = int(cells.argmax())
    return sorted(order[best + 1 :].tolist()) if best and rows[best] >= 2 * rows[-1] else []
