"""Which columns of a sheet tell the time: dates, a count, or the year, month and day in columns of their own."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError
from controlarm.read.dates import from_fields, from_seconds, is_time_of_day, looks_like_dates, to_times
from controlarm.read.labels import texts
from controlarm.read.numbers import floats, matches
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import Cells, Sheet, shown
from controlarm.read.spelling import TIME_NAME, month_number
from controlarm.read.timeline import Times, Zone, is_dated, timeline

_DATE_NAME = re.compile(
    r"(date|datum|fecha|day|month|date_?time|time_?stamp|time|epoch|unix)\b.*|yyyy.*", re.IGNORECASE
)
_CALENDAR_NAMES = {"year", "quarter", "month", "week", "day", "weekday", "doy", "hour", "jahr", "monat", "tag"}
_EPOCH_DAY = np.datetime64("1970-01-01")
_EXCEL_EPOCH_DAYS = 25_569
_LABELS_SEEN = 2000
PARTS = {
    "year": ("year", "yr", "yyyy", "jahr"),
    "month": ("month", "mon", "mo", "mm", "monat"),
    "day": ("day", "dy", "dd", "tag"),
    "hour": ("hour", "hr", "hh", "stunde"),
    "minute": ("minute", "mn"),
}
_UNNAMED = re.compile(r"x?\d+|v\d+|index( \(\d\))?|unnamed: \d+|column ?\d+", re.IGNORECASE)
Found = tuple[Times, tuple[str, ...]]  # the times, and the columns that gave them


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row, NaT or NaN where it has none, and the columns that gave it."""

    time: Times | None = None
    columns: tuple[str, ...] = ()
    zone: Zone | None = None


def is_date_column(cells: Cells) -> bool:
    return cells.dtype.kind == "M" if isinstance(cells, np.ndarray) else looks_like_dates(cells)


def find_clock(sheet: Sheet, numbers: dict[str, Floats], dated: list[str], options: ReadOptions) -> Clock:
    """From the columns of `numbers` and those that are `dated`."""
    if sheet.calendar and sheet.index[0] in numbers and options.time in (None, sheet.index[0]):
        return Clock(numbers[sheet.index[0]], sheet.index[:1])  # The file says what it counts, so don't guess.
    if options.time is not None:
        if options.time.lower() == "none" and options.time not in sheet.columns:
            return Clock()
        name = sheet.require(options.time)
        if name in numbers and not options.date_format:
            return Clock(_as_calendar(name, numbers[name]), (name,))
        return _from_dates(sheet, [name, *(other for other in dated if other != name)], options)
    if dated:
        clock = _from_dates(sheet, dated, options)
        assert clock.time is not None
        time, hours = with_hours(clock.time, numbers)
        return Clock(time, (*clock.columns, *hours), clock.zone)
    if options.date_format:  # A spelling that we wouldn't have known for a date.
        name = next((name for name in sheet.columns if _DATE_NAME.fullmatch(name)), next(iter(sheet.columns)))
        return _from_column(sheet, name, options.date_format)
    parts = _by_name(sheet, numbers) or _by_content(sheet, numbers)
    return Clock(*parts) if parts else _from_numbers(sheet, numbers)


def check_order(sheet: Sheet, name: str) -> None:
    """Without a clock, the rows are taken in order. Refuse that if this column of text tells of another order.

    Its spelling is unknown, but in any spelling the numbers in a date mostly rise from one row to the next.
    """
    labels = texts(sheet.columns[name]).drop_null()[:_LABELS_SEEN]
    called_date = _DATE_NAME.fullmatch(name)
    if not (called_date or TIME_NAME.fullmatch(name) or matches(labels, r"(^|\D)(19|20)\d\d(\D|$)").all()):
        return
    numbers = ([int(digits) for digits in re.findall(r"\d{1,18}", label)] for label in labels.to_pylist())
    moves = [{new > old for old, new in zip(*pair, strict=False) if new != old} for pair in pairwise(numbers)]
    rises, falls = moves.count({True}), moves.count({False})
    newest_first = falls > 2 * max(rises, 1)
    if newest_first or (called_date and falls > 2 and rises <= 2 * falls):
        raise InputError(
            f'{sheet.source}: "{name}" seems to tell the time, {"newest first" if newest_first else "out of order"}, '
            f"but its spelling is unknown, as in {shown(labels[0])}. Write it like 2024-03-31, or name it with --time "
            "and its spelling with --date-format. If the rows do run forward in time, give --time none."
        )


def repeats_time(name: str, values: Floats, clock: Clock) -> bool:
    """Whether a column beside the clock only counts rows or tells the time again."""
    return (
        _is_row_count(values)
        or (is_dated(clock.time) and name.casefold() in _CALENDAR_NAMES and _are_whole(values))
        or (clock.time is not None and TIME_NAME.fullmatch(name) is not None and _steps_like_time(values))
        or _is_decimal_year(values, clock.time)
    )


def _is_decimal_year(values: Floats, time: Times | None) -> bool:
    """Such as 1958.21 for March 1958."""
    if time is None or not is_dated(time) or not 1000 < values[0] < 2200:
        return False
    apart = np.abs(values - 1970 - (time - _EPOCH_DAY) / np.timedelta64(31_556_952, "s"))
    return not (apart > 0.1).any() and not np.isnan(apart).all()


def _from_column(sheet: Sheet, name: str, date_format: str | None) -> Clock:
    cells = sheet.columns[name]
    if isinstance(cells, np.ndarray) and is_dated(cells):
        return Clock(cells, (name,), sheet.zones.get(name))
    time, zone = to_times(texts(cells), date_format, partial(sheet.place, column=name))
    return Clock(time, (name,), zone)


def _from_dates(sheet: Sheet, dated: list[str], options: ReadOptions) -> Clock:
    """From the first column of dates, and from the first that has only a time of day."""
    for name in dated[1:]:  # 18.00.00 is a time of day in Italy, and beside a date it can be nothing else.
        cells = sheet.columns[name]
        if not isinstance(cells, np.ndarray) and matches(cells.drop_null(), r"^[012]?\d\.[0-5]\d\.00$").all():
            sheet = replace(sheet, columns={**sheet.columns, name: pc.replace_substring(cells, ".", ":")})
    clocks = [name for name in dated if is_time_of_day(sheet.columns[name])]
    days = [name for name in dated if name not in clocks]
    if not (days and clocks):
        return _from_column(sheet, dated[0], options.date_format)
    day, clock = sheet.columns[days[0]], sheet.columns[clocks[0]]
    if isinstance(day, np.ndarray) and is_dated(day):
        hours, zone = to_times(clock, None, partial(sheet.place, column=clocks[0]))
        time = day + (hours - _EPOCH_DAY)
    else:  # Together, since the step between rows is what tells days from months.
        midnight = pc.replace_substring_regex(texts(day), "T00:00:00.000$", "")  # as Excel's dates come
        both = pc.binary_join_element_wise(midnight, clock, pa.scalar(" ", pa.large_string()))
        time, zone = to_times(both, options.date_format, partial(sheet.place, column=days[0]))
    return Clock(time, (days[0], clocks[0]), zone)


def _from_numbers(sheet: Sheet, numbers: dict[str, Floats]) -> Clock:
    """A column that is named for time and steps like it, or a first column that does so exactly."""
    for position, name in enumerate(sheet.columns):
        if name not in numbers:
            continue
        values, named = numbers[name], name in sheet.index or TIME_NAME.fullmatch(name)
        if (named and _steps_like_time(values)) or (position == 0 and (_is_ramp(values) or _is_row_count(values))):
            return Clock(_as_calendar(name, values), (name,))
    for name, values in numbers.items():  # 202401, 202402, … under any name or none
        if 1500_01 <= values[0] <= 2200_12_31 and is_dated(time := _as_calendar("", values)) and _is_row_count(values):
            return Clock(time, (name,))
    return Clock()


def _steps_like_time(values: Floats) -> bool:
    """So that a temperature called T, or a reaction time, stays a variable."""
    known = values[np.isfinite(values)]
    steps, spacing = np.diff(known), np.diff(np.unique(known))
    if len(spacing) < 3:
        return False
    monotone = max((steps > 0).mean(), (steps < 0).mean()) > 0.9
    even = np.isclose(spacing, spacing.min(), rtol=1e-3, atol=0).mean() > 0.7
    repeats = np.unique(known, return_counts=True)[1]
    return bool(monotone or (even and (repeats == np.median(repeats)).mean() > 0.9))


def _is_row_count(values: Floats) -> bool:
    """Whole numbers that go one way, mostly by one: some rows may have been dropped."""
    steps = _steps(values)
    one_way = len(steps) > 3 and bool((steps > 0).all() or (steps < 0).all())
    return one_way and bool((np.abs(steps) == 1).mean() > 0.7) and _are_whole(values)


def _is_ramp(values: Floats) -> bool:
    steps = _steps(values)
    return len(steps) > 3 and steps[0] != 0 and bool(np.all(np.abs(steps - steps[0]) <= 1e-6 * abs(steps[0])))


def _steps(values: Floats) -> Floats:
    return np.diff(values[np.isfinite(values)])


def _are_whole(values: Floats) -> bool:
    return bool((values[np.isfinite(values)] % 1 == 0).all())


def _as_calendar(name: str, values: Floats) -> Times:
    """Numbers that spell dates (20240131, 202401, Excel's days, Unix time) as dates; any others as they are."""
    known = values[np.isfinite(values)]
    if not len(known) or np.isinf(values).any():
        return values
    low, high = known.min(), known.max()
    spelled = None
    if 1500_01_01 <= low <= high <= 2200_12_31:
        spelled = from_fields(values // 10_000, values // 100 % 100, values % 100)
    elif 1500_01 <= low <= high <= 2200_12:
        spelled = from_fields(values // 100, values % 100, np.ones(len(values)))
    if spelled is not None and np.array_equal(np.isnat(spelled), np.isnan(values)) and _are_whole(known):
        return spelled
    if _DATE_NAME.fullmatch(name):
        if 10_000 <= low <= high <= 80_000:
            return from_seconds(np.round((values - _EXCEL_EPOCH_DAYS) * 86_400))
        for per_second in (1, 1e3, 1e6, 1e9):
            if 3e8 <= low / per_second <= high / per_second <= 5e9:
                return from_seconds(values / per_second)
    return values


def with_hours(days: Times, numbers: dict[str, Floats]) -> Found:
    """Dates that repeat, with the hour and the minute from columns of their own, if there are any."""
    found = _named(numbers, ("hour", "minute"))
    if (
        not found
        or len(np.unique(days)) > len(days) / 2
        or (days != days.astype("datetime64[D]"))[~np.isnat(days)].any()
    ):
        return days, ()
    seconds = sum(numbers[name] * size for name, size in zip(found, (3600, 60), strict=False))
    return days + (from_seconds(np.asarray(seconds)) - _EPOCH_DAY), tuple(found)


def _by_name(sheet: Sheet, numbers: dict[str, Floats]) -> Found | None:
    if not (years := _named(numbers, ("year",))):
        return None
    year, ones = numbers[years[0]], np.ones(len(sheet.lines))
    texts = (name for name in sheet.columns if name not in numbers)
    spelled = {name: months for name in texts if (months := _months(sheet, name)) is not None}
    numbers = numbers | spelled
    found = _named(numbers, tuple(PARTS))
    if len(found) == 1:
        folded = {name.casefold(): name for name in numbers}
        if spelled and len(np.unique(year)) < len(year) / 2:
            found.append(next(iter(spelled)))
        elif quarter := folded.get("quarter"):
            return from_fields(year, 3 * numbers[quarter] - 2, ones), (years[0], quarter)
        elif (day := folded.get("doy")) and len(np.unique(year)) < len(year) / 2:
            days = from_fields(year, ones, ones) + (from_seconds(86_400 * (numbers[day] - 1)) - _EPOCH_DAY)
            time, more = with_hours(days, numbers)
            return time, (years[0], day, *more)
        else:
            return None
    fields = [numbers[name] for name in found]
    time = _stamps(fields)
    bad = np.isnat(time) & ~np.isnan(sum(fields))
    if bad.any():
        place = sheet.place(int(bad.argmax()), found[1])
        raise InputError(f"{place}: the year, month and day name no date. Fix the row, or give --time.")
    return time, tuple(found)


def _by_content(sheet: Sheet, numbers: dict[str, Floats]) -> Found | None:
    """Leading columns that count through the calendar, whatever they are called."""
    names = list(numbers)[:7]
    first = next((at for at, name in enumerate(names[:3]) if _whole_within(numbers[name], 1000, 2200)), len(names))
    orders = [names[first:], *([names[first::-1] + names[first + 1 :]] if 0 < first < len(names) else [])]
    return next(filter(None, (_counted(order, numbers) for order in orders)), None)  # The year may come last.


def _counted(names: list[str], numbers: dict[str, Floats]) -> Found | None:
    """From these columns, if they start with the year and the month."""
    # Under names that were understood, "year" beside "firm" is a panel.
    if len(names) < 3 or (names[0].casefold() in PARTS["year"] and not _UNNAMED.fullmatch(names[1])):
        return None
    fields = [numbers[name] for name in names[:-1]]
    year = fields[0][~np.isnan(fields[0])]
    if len(np.unique(year)) > len(year) / 2:
        return None
    if _whole_within(fields[1], 1, 4) and np.nanmax(fields[1]) == 4 and len(year) < 5 * len(np.unique(year)):
        fields[1] = 3 * fields[1] - 2  # Quarters.
    ranges = ((1, 12), (1, 31), (0, 24), (0, 59))
    for depth, (field, (low, high)) in enumerate(zip(fields[1:], ranges, strict=False), 2):
        if not _whole_within(field, low, high):
            break
        time = _stamps(fields[:depth])
        distinct = np.unique(time[~np.isnat(time)])
        if len(distinct) > max(0.95 * len(year), 7) and np.isnat(time).sum() == len(time) - len(year):
            return (time, tuple(names[:depth])) if timeline(distinct).after_gap.mean() < 0.3 else None
    return None


def _stamps(fields: list[Floats]) -> Times:
    rest = [np.full(len(fields[0]), default) for default in (1.0, 1.0, 1.0, 0.0, 0.0)[len(fields) :]]
    year, month, day, hour, minute = fields + rest
    return from_fields(year, month, day) + (from_seconds(3600 * hour + 60 * minute) - _EPOCH_DAY)


def _named(numbers: dict[str, Floats], parts: tuple[str, ...]) -> list[str]:
    """The columns for these parts, up to the first that has none."""
    folded, found = {name.casefold(): name for name in numbers}, []
    for part in parts:
        name = next((folded[spelling] for spelling in PARTS[part] if spelling in folded), None)
        if name is None:
            break
        found.append(name)
    return found


def _months(sheet: Sheet, name: str) -> Floats | None:
    """A column such as Jan, Feb, … or Q1, Q2, … as months."""
    cells = sheet.columns[name]
    if isinstance(cells, np.ndarray) or not 3 < len(labels := pc.unique(cells).drop_null()) <= 36:
        return None
    months = [
        3 * int(label[1:]) - 2 if re.fullmatch("[Qq]0?[1-4]", label) else month_number(label)
        for label in labels.to_pylist()
    ]
    if not all(months):
        return None
    return floats(pa.array(months).take(pc.index_in(cells, labels)))


def _whole_within(values: Floats, low: int, high: int) -> bool:
    known = values[~np.isnan(values)]
    return bool(len(known) and low <= known.min() and known.max() <= high and not (known % 1).any())
