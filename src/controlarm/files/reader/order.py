"""A table's rows put in time order, each time once."""

from dataclasses import replace

import numpy as np

from controlarm.core.arrays import Indices, Mask
from controlarm.core.errors import InputError
from controlarm.core.text import count
from controlarm.files.reader.sheet import Sheet
from controlarm.files.reader.timeline import Times, is_dated, is_monthly, spell
from controlarm.files.reader.variables import Variables


def in_time_order(table: Variables, sheet: Sheet) -> Variables:
    blank = np.isnan(table.values).all(axis=1)
    if table.recording is not None:
        _refuse_unplaced((table.recording < 0) & ~blank, sheet, "episode label")
    if table.time is None:
        return table
    undated = np.isnan(table.time)
    _refuse_unplaced(undated & ~blank, sheet, "time")
    rows = np.flatnonzero(~undated if table.recording is None else ~undated & (table.recording >= 0))
    if not len(rows):
        raise InputError(f"{sheet.source} has no row with a time. Name another column with --time, or give none.")
    time, notes = table.time[rows], []
    recording = _restarts(time) if table.recording is None else table.recording[rows]
    if table.recording is None and recording[-1]:
        notes.append(f"The time starts again {count(int(recording[-1]), 'time')}: each run is an episode.")

    order = np.lexsort((time, recording))
    within = recording[order][1:] == recording[order][:-1]
    backwards = (np.diff(order) < 0)[within]
    if backwards.any():
        notes.append("Reversed the rows: the newest came first." if backwards.all() else "Sorted the rows by time.")
    rows, time, recording = rows[order], time[order], recording[order]

    repeated = np.concatenate([[False], within & (time[1:] == time[:-1])])
    if repeated.any():
        _refuse_conflicts(table, sheet, rows[np.flatnonzero(repeated) - 1], rows[repeated])
        notes.append(f"Dropped {count(int(repeated.sum()), 'row')} that repeated another exactly.")
    elif is_dated(time) and is_monthly(time, within):  # So that files which name different days of a month can join.
        time = time.astype("datetime64[M]").astype(time.dtype)
    return replace(
        table if np.array_equal(rows[~repeated], np.arange(len(undated))) else table.take(rows[~repeated]),
        time=time[~repeated],
        recording=recording[~repeated] if recording[-1] != recording[0] else None,
        notes=(*table.notes, *notes),
    )


def _refuse_unplaced(unplaced: Mask, sheet: Sheet, what: str) -> None:
    if unplaced.any():
        line = sheet.lines[unplaced.argmax()]
        raise InputError(f"{sheet.source}, {sheet.unit} {line}: the row has values but no {what}. Fill it in.")


def _restarts(time: Times) -> Indices:
    """Episodes for a count that keeps going back to its first value, as it does where trials are stacked."""
    back = np.flatnonzero(time[1:] < time[:-1]) + 1
    starts = np.zeros(len(time), np.int64)
    if not is_dated(time) and (time[back] == time[0]).all() and np.diff(back, prepend=0, append=len(time)).min() > 1:
        starts[back] = 1
    return np.cumsum(starts)


def _refuse_conflicts(table: Variables, sheet: Sheet, earlier: Indices, later: Indices) -> None:
    one, other = table.values[earlier], table.values[later]
    differs = ((one != other) & ~(np.isnan(one) & np.isnan(other))).any(axis=1)
    if differs.any():
        assert table.time is not None
        first, second = earlier[differs.argmax()], later[differs.argmax()]
        raise InputError(
            f"{sheet.source}, {sheet.unit}s {sheet.lines[first]} and {sheet.lines[second]}: both are at time "
            f"{spell(table.time[first])}, with different values. Keep one row for each time; or name the column that "
            "tells recordings apart with --episode; or give --time none."
        )
