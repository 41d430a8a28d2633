"""Which columns of a sheet tell the time."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError
from controlarm.datasets.options import ReadOptions
from controlarm.datasets.reader.dates import from_fields, from_seconds, looks_like_dates, to_times
from controlarm.datasets.reader.sheet import Cells, Sheet
from controlarm.datasets.reader.timeline import Times

_DATE_NAME = re.compile(
    r"(date|datum|fecha|day|month|date_?time|time_?stamp|time|epoch|unix)\b.*|yyyy.*", re.IGNORECASE
)
_TIME_NAME = re.compile(
    r"(time|t|ts|date|datum|date_?time|time_?stamp|time_?step|step|index|idx|row|frame|sample|tick|period|epoch|zeit"
    r"|year|jahr|month|week|day|hour|minute|second|sec|unnamed: 0|yyyy\w*)s?([ _](m?s|sec|min|h)|\s*[(\[].*)?",
    re.IGNORECASE,
)
_PARTS = {
    "year": ("year", "yr", "yyyy", "jahr"),
    "month": ("month", "mon", "mo", "mm", "monat"),
    "day": ("day", "dy", "dd", "tag"),
    "hour": ("hour", "hr", "hh", "stunde"),
    "minute": ("minute", "mn"),
}
_EPOCH_DAY = np.datetime64("1970-01-01")
_EXCEL_EPOCH_DAYS = 25_569


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row, NaT or NaN where it has none, and the columns that gave it."""

    time: Times | None = None
    columns: tuple[str, ...] = ()


def is_date_column(cells: Cells) -> bool:
    return cells.dtype.kind == "M" if isinstance(cells, np.ndarray) else looks_like_dates(cells)


def find_clock(sheet: Sheet, numbers: dict[str, Floats], dated: list[str], options: ReadOptions) -> Clock:
    """From the columns of `numbers` and those that are `dated`."""
    if options.time is not None:
        if options.time.lower() == "none" and options.time not in sheet.columns:
            return Clock()
        name = sheet.require(options.time)
        if name in numbers and not options.date_format:
            return Clock(_as_calendar(name, numbers[name]), (name,))
        return Clock(_times(sheet, name, options), (name,))
    if dated:
        return _from_dates(sheet, dated, options)
    if options.date_format:  # A spelling that we wouldn't have known for a date.
        name = next((name for name in sheet.columns if _DATE_NAME.fullmatch(name)), next(iter(sheet.columns)))
        return Clock(_times(sheet, name, options), (name,))
    return _from_parts(sheet, numbers) or _from_numbers(sheet, numbers)


def is_counter(values: Floats) -> bool:
    """Whether the values go up or down by one fixed step, as row numbers do."""
    steps = np.diff(values[:1000])
    return len(steps) > 3 and steps[0] != 0 and bool(np.all(np.abs(steps - steps[0]) <= 1e-6 * abs(steps[0])))


def _times(sheet: Sheet, name: str, options: ReadOptions) -> Times:
    cells = sheet.columns[name]
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "M":
            return cells
        cells = pc.cast(pa.array(cells, from_pandas=True), pa.large_string())
    return to_times(cells, options.date_format, partial(sheet.place, column=name))


def _from_dates(sheet: Sheet, dated: list[str], options: ReadOptions) -> Clock:
    time = _times(sheet, dated[0], options)
    if len(dated) > 1 and not options.date_format:
        other = _times(sheet, dated[1], options)
        if _is_time_of_day(time) != _is_time_of_day(other):  # A column for the date and one for the time of day.
            return Clock(time + (other - _EPOCH_DAY), tuple(dated[:2]))
    return Clock(time, (dated[0],))


def _is_time_of_day(times: Times) -> bool:
    known = times[~np.isnat(times)]
    return bool(((known >= _EPOCH_DAY) & (known <= _EPOCH_DAY + 1)).all())


def _from_parts(sheet: Sheet, numbers: dict[str, Floats]) -> Clock | None:
    """From columns for the year and the month, and perhaps the day, hour and minute."""
    folded = {name.casefold(): name for name in numbers}
    found: dict[str, str] = {}
    for part, spellings in _PARTS.items():
        name = next((folded[spelling] for spelling in spellings if spelling in folded), None)
        if name is None:
            break
        found[part] = name
    if "month" not in found:
        return None
    year, month, day, hour, minute = (
        numbers[found[part]] if part in found else np.full(len(sheet.lines), float(part == "day")) for part in _PARTS
    )
    time = from_fields(year, month, day) + (from_seconds(3600 * hour + 60 * minute) - _EPOCH_DAY)
    bad = np.isnat(time) & ~np.isnan(year + month + day + hour + minute)
    if bad.any():
        place = sheet.place(int(bad.argmax()), found["month"])
        raise InputError(f"{place}: the year, month and day name no date. Fix the row, or give --time.")
    return Clock(time, tuple(found.values()))


def _from_numbers(sheet: Sheet, numbers: dict[str, Floats]) -> Clock:
    """A column that is named for time and steps like it, or a first column that does so exactly."""
    for position, name in enumerate(sheet.columns):
        if name not in numbers:
            continue
        named = _TIME_NAME.fullmatch(name) is not None
        if (named and _steps_like_time(numbers[name])) or (position == 0 and _is_index(numbers[name])):
            return Clock(_as_calendar(name, numbers[name]), (name,))
    return Clock()


def _steps_like_time(values: Floats) -> bool:
    """So that a temperature called T, or a reaction time, stays a variable."""
    known = values[~np.isnan(values)]
    steps, spacing = np.diff(known), np.diff(np.unique(known))
    if len(spacing) < 3:
        return False
    monotone = max((steps > 0).mean(), (steps < 0).mean()) > 0.9
    even = np.isclose(spacing, spacing.min(), rtol=1e-3, atol=0).mean() > 0.7
    repeats = np.unique(known, return_counts=True)[1]
    return bool(monotone or (even and (repeats == np.median(repeats)).mean() > 0.9))


def _is_index(values: Floats) -> bool:
    """Whole numbers that only rise, mostly by one: row numbers from which some rows were dropped."""
    steps = np.diff(values)
    return is_counter(values) or (len(steps) > 10 and bool((steps > 0).all() and (steps == 1).mean() > 0.7))


def _as_calendar(name: str, values: Floats) -> Times:
    """Numbers that spell dates (20240131, 202401, Excel's days, Unix time) as dates; any others as they are."""
    known = values[~np.isnan(values)]
    if not len(known):
        return values
    low, high = known.min(), known.max()
    spelled = None
    if 1500_01_01 <= low <= high <= 2200_12_31:
        spelled = from_fields(values // 10_000, values // 100 % 100, values % 100)
    elif 1500_01 <= low <= high <= 2200_12:
        spelled = from_fields(values // 100, values % 100, np.ones(len(values)))
    if spelled is not None and np.array_equal(np.isnat(spelled), np.isnan(values)) and (known % 1 == 0).all():
        return spelled
    if _DATE_NAME.fullmatch(name):
        if 10_000 <= low <= high <= 80_000:
            return from_seconds(np.round((values - _EXCEL_EPOCH_DAYS) * 86_400))
        for per_second in (1, 1e3, 1e6, 1e9):
            if 3e8 <= low / per_second <= high / per_second <= 5e9:
                return from_seconds(values / per_second)
    return values
