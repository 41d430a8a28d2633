"""From a sheet to variables: which columns are measurements, the time, or labels of episodes or of series."""

from dataclasses import dataclass, replace

import numpy as np

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError
from controlarm.read.clock import Clock, check_order, find_clock, is_date_column, repeats_time
from controlarm.read.labels import (
    REMARK_NAME,
    States,
    few_labels,
    is_switch,
    label_numbers,
    numbered,
    stacked_units,
    with_indicators,
)
from controlarm.read.limits import MAX_VARIABLES, check_variables
from controlarm.read.long import Keys, find_keys, measurements, named_keys, names_series, spread, uneven_time
from controlarm.read.numbers import Values, read_values
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import Sheet, quoted, split_names
from controlarm.read.spelling import fluctuates
from controlarm.read.steps import checked_steps, resample
from controlarm.read.variables import Variables, in_time_order, restarts
from controlarm.read.wide import one_value_a_row


def interpret(
    sheet: Sheet,
    options: ReadOptions,
    recording: Indices | None = None,
    marks: Mask | None = None,
    refuse_sentinels: bool = True,
    states: States | None = None,
) -> Variables:
    """`recording` labels the rows. `marks` has a column for each variable, True where an intervention set it.

    `states` has the columns of a few labels, where several sheets must agree on them.
    """
    if recording is None and marks is None:  # Those label the rows as they stand.
        sheet, options = one_value_a_row(sheet, options)
    states = few_labels([sheet], options.missing) if states is None else states
    sheet = with_indicators(sheet, states, options)
    roles = find_roles(sheet, options, recording, marks, states)
    names, values = tuple(roles.names), roles.values
    if not names:
        raise InputError(f"{sheet.source} has no column of numbers besides its time. Give each variable a column.")
    check_variables(len(names), len(sheet.lines))
    if marks is not None and roles.keys:
        raise InputError("intervened can't be matched to a long table. Pass a column for each variable.")
    if marks is not None and marks.shape != (len(sheet.lines), len(names)):
        raise InputError(f"intervened has shape {marks.shape}; expected {(len(sheet.lines), len(names))}, as the data.")

    x = np.column_stack([values.variable(name, refuse_sentinels) for name in names])
    for name in names:
        values.require_one_currency(name, roles.recording, roles.keys.series if roles.keys else None)
    notes = (*sheet.notes, *values.notes, *roles.notes)
    table = Variables(sheet.source, x, names, roles.clock.time, roles.recording, marks, notes, labelled=roles.binary)
    table = replace(table, zone=roles.clock.zone, calendar=sheet.calendar)
    if roles.keys:
        table = spread(table, roles.keys, sheet, options)
    elif table.time is None and table.recording is None:
        numbers = {name: column for name, column in values.numbers.items() if name not in roles.binary}
        table = replace(table, units=stacked_units(sheet, numbers, names))
    else:
        table = in_time_order(table, sheet, options, roles.apart)
    return resample(table, options.resample) if options.resample else checked_steps(table)


@dataclass(frozen=True, eq=False)
class Roles:
    """`names` are the columns of `values` that hold measurements; the `binary` ones held two labels.

    `keys` name the series of a long table. `apart` is a column that could do so, in a table that is not read as long.
    """

    values: Values
    names: list[str]
    clock: Clock
    recording: Indices | None
    notes: list[str]
    keys: Keys | None = None
    apart: str | None = None
    binary: tuple[str, ...] = ()


def find_roles(
    sheet: Sheet, options: ReadOptions, recording: Indices | None, marks: Mask | None, states: States
) -> Roles:
    """The arguments are those of `interpret`."""
    as_given = recording is not None or marks is not None
    wanted = _with_groups(split_names(options.columns, sheet.columns), sheet)
    chosen = [name for name in wanted if name in sheet.columns]
    episode = sheet.require(options.episode) if options.episode else _named_episode(sheet, chosen, recording)
    told = named_keys(sheet, split_names([options.long], sheet.columns)) if options.long else None
    others = [name for name in sheet.columns if name != episode and not (told and name in told.columns)]
    check_variables(len(wanted) or len(others) - 1, len(sheet.lines))
    if len(others) > MAX_VARIABLES and not wanted:  # Reading so many columns takes seconds; a glance at each does not.
        check_variables(sum(fluctuates(sheet.columns[name][:30].tolist()) for name in others), len(sheet.lines))

    dated = [name for name in others if is_date_column(sheet.columns[name])]
    values = read_values(sheet, [name for name in others if name not in dated], options)
    clock = _clock(sheet, values, chosen, dated, options)
    rest = [name for name in others if name not in clock.columns]
    if clock.time is None and options.time is None:
        for name in rest:
            if name in values.faults:  # It holds text.
                check_order(sheet, name)
    recording = numbered(sheet.columns[episode]) if episode else recording
    when = [f"Time is in {quoted(clock.columns)}."] if clock.columns and sheet.headings is None else []
    where = [f'Episodes are labelled in "{episode}".'] if episode else []

    if keys := told or _keys(sheet, [name for name in rest if name not in dated], values, clock, recording):
        names = measurements(
            keys, [n for n in chosen if n in rest] or _variables(rest, values, clock)[0], values.numbers
        )
        if told or (len(names) == 1 and not as_given and not set(chosen) & set(keys.columns)):
            unused = [name for name in rest if name not in (*names, *keys.columns)]
            notes = [f"Left out: {quoted(unused)}."] if unused else []
            return Roles(values, names, clock, recording, [*when, *notes, *where], keys)

    for name in wanted:
        sheet.require(name)
    several = [name for name in rest if len(states.get(name, ())) > 2 and not REMARK_NAME.fullmatch(name)]
    states = {n: pair for n, pair in states.items() if len(pair) == 2 and n in (chosen or rest) and n in rest}
    values, states = _with_binary(values, states, bool(chosen), clock, recording, marks)
    names = [name for name in chosen if name in rest and name not in dated]
    names, notes = (names, []) if chosen else _variables(rest, values, clock)
    notes += [f'"{name}" has two labels: "{off}" is 0 and "{on}" is 1.' for name, (off, on) in states.items()]
    if several and not chosen:
        notes.append(
            f"To use the labels in {quoted(several)}, name the column in --columns with the others: "
            "each label but the first then becomes a variable of 0 and 1."
        )
    apart = keys.columns[0] if keys else None
    return Roles(values, names, clock, recording, [*when, *notes, *where], apart=apart, binary=tuple(states))


def _with_groups(wanted: tuple[str, ...], sheet: Sheet) -> list[str]:
    """The names, where "Close" stands for "Close.AAA", "Close.BBB" and so on unless it is a column itself."""
    groups = (
        [] if name in sheet.columns else [n for n in sheet.columns if n.startswith(f"{name}.")] for name in wanted
    )
    return list(dict.fromkeys(member for name, group in zip(wanted, groups, strict=True) for member in group or [name]))


def _clock(sheet: Sheet, values: Values, chosen: list[str], dated: list[str], options: ReadOptions) -> Clock:
    candidates = {name: column for name, column in values.numbers.items() if name not in chosen or name == options.time}
    clock = find_clock(sheet, candidates, dated, options)
    if clock.time is None and options.time is None and len(values.numbers) == 2:
        labels = [name for name in sheet.columns if name not in values.numbers]
        if time := uneven_time(sheet, labels, candidates):
            clock = find_clock(sheet, candidates, dated, replace(options, time=time))
    for name in clock.columns:
        if name in values.numbers and not options.date_format:
            values.checked(name)
    return clock


def _keys(sheet: Sheet, names: list[str], values: Values, clock: Clock, recording: Indices | None) -> Keys | None:
    labels = [name for name in names if name not in values.numbers]
    if not labels and not any(map(names_series, names)):
        return None
    kept = [name for name in names if name in sheet.index and name not in labels and names_series(name)]
    numbers = {name: values.numbers[name] for name in [*kept, *_variables(names, values, clock)[0]]}
    return find_keys(sheet, labels, numbers, clock.time, recording)


def _with_binary(
    values: Values, states: States, chosen: bool, clock: Clock, recording: Indices | None, marks: Mask | None
) -> tuple[Values, States]:
    """The values with 0 and 1 for each column of two labels that is a variable, and those columns."""
    sheet = values.sheet
    columns = {
        name: label_numbers(sheet.columns[name], pair) for name, pair in states.items() if name not in sheet.index
    }
    if columns and not chosen:
        if recording is None and clock.time is not None and (runs := restarts(clock.time))[-1]:
            recording = runs
        columns = {name: column for name, column in columns.items() if is_switch(name, states[name], column, recording)}
        others = [name for name in values.numbers if name not in clock.columns]
        if marks is not None and marks.shape[1:] == (len(_variables(others, values, clock)[0]),):
            columns = {}  # The caller marked the columns of numbers alone.
    faults = {name: fault for name, fault in values.faults.items() if name not in columns}
    return replace(values, numbers=values.numbers | columns, faults=faults), {name: states[name] for name in columns}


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
            left_out["not numbers" if name in values.faults else "empty"].append(name)
        elif name in values.sheet.index or repeats_time(name, column, clock):
            left_out["a row count or time"].append(name)
        else:
            kept.append(name)
    return kept, [f"Left out as {reason}: {quoted(found)}." for reason, found in left_out.items() if found]
