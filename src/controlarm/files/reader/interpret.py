"""From a sheet's columns to a table: which are variables, which is the time, and which labels episodes."""

from collections.abc import Iterable

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError
from controlarm.core.text import listing
from controlarm.files.limits import check_variables
from controlarm.files.options import ReadOptions
from controlarm.files.reader.clock import Clock, find_clock, is_date_column, repeats_time
from controlarm.files.reader.labels import numbered, stacked_units
from controlarm.files.reader.order import in_time_order
from controlarm.files.reader.sheet import Sheet
from controlarm.files.reader.values import Values, read_values
from controlarm.files.reader.variables import Variables


def interpret(
    sheet: Sheet,
    options: ReadOptions,
    recording: Indices | None = None,
    marks: Mask | None = None,
    refuse_sentinels: bool = True,
) -> Variables:
    """`recording` labels the rows. `marks` has a column for each variable, True where an intervention set it."""
    chosen = [sheet.require(name) for name in split_names(options.columns, sheet.columns)]
    episode = sheet.require(options.episode) if options.episode else _named_episode(sheet, chosen, recording)
    others = [name for name in sheet.columns if name != episode]
    check_variables(len(chosen) or len(others) - 1, len(sheet.lines))

    dated = [name for name in others if is_date_column(sheet.columns[name])]
    values = read_values(sheet, [name for name in others if name not in dated], options)
    candidates = {name: column for name, column in values.numbers.items() if name not in chosen or name == options.time}
    clock = find_clock(sheet, candidates, dated, options)
    for name in clock.columns:
        if name in values.numbers and not options.date_format:
            values.checked(name)
    notes: list[str] = []
    if chosen:
        names = [name for name in chosen if name not in (*clock.columns, episode, *dated)]
    else:
        names, notes = _variables([name for name in others if name not in clock.columns], values, clock)
    if not names:
        raise InputError(f"{sheet.source} has no column of numbers besides its time. Give each variable a column.")
    if marks is not None and marks.shape != (len(sheet.lines), len(names)):
        raise InputError(f"intervened has shape {marks.shape}; expected {(len(sheet.lines), len(names))}, as the data.")

    if clock.columns:
        notes.insert(0, f"Time is in {_quoted(clock.columns)}.")
    if episode:
        recording = numbered(sheet.columns[episode])
        notes.append(f'Episodes are labelled in "{episode}".')
    x = np.column_stack([values.variable(name, refuse_sentinels) for name in names])
    units = stacked_units(sheet, values.numbers) if clock.time is None and recording is None else None
    notes = [*sheet.notes, *values.notes, *notes]
    table = Variables(sheet.source, x, tuple(names), clock.time, recording, marks, tuple(notes), units)
    return in_time_order(table, sheet)


def split_names(given: Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
    """The names in `given`, where commas part them unless they are within a `known` name."""
    names = set(known)
    split = ([item] if item in names else [part.strip() for part in item.split(",")] for item in given)
    return tuple(dict.fromkeys(name for parts in split for name in parts))


def _named_episode(sheet: Sheet, chosen: list[str], recording: Indices | None) -> str | None:
    named = (name for name in sheet.columns if name.casefold() == "episode" and name not in chosen)
    return next(named, None) if recording is None else None


def _variables(names: list[str], values: Values, clock: Clock) -> tuple[list[str], list[str]]:
    """The columns that are variables, and notes on the others."""
    left_out: dict[str, list[str]] = {"not numbers": [], "empty": [], "a row count or time": []}
    kept = []
    for name in names:
        column: Floats | None = values.numbers.get(name)
        if column is None:
            left_out["not numbers"].append(name)
        elif np.isnan(column).all():
            left_out["empty"].append(name)
        elif name in values.sheet.index or repeats_time(name, column, clock):
            left_out["a row count or time"].append(name)
        else:
            kept.append(name)
    return kept, [f"Left out as {reason}: {_quoted(found)}." for reason, found in left_out.items() if found]


def _quoted(names: Iterable[str]) -> str:
    every = [f'"{name}"' for name in names]
    return listing(every if len(every) <= 8 else [*every[:7], f"{len(every) - 7:,} more"])
