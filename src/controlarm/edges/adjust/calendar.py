"""What follows the calendar but is no cycle of fixed length: summer time, the day of the month, and holidays.

Each is a factor: a label for every row, whose means are taken out of the columns that show it. Daily, weekly and
yearly patterns on the table's own clock are cycles, and are left to `cycles.py`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError, unknown
from controlarm.read.timeline import Times, Zone
from controlarm.stats.autoregression import Autoregression

DAY = 86_400e6  # microseconds
# One zone for each rule of summer time that many people live, or lately lived, by.
_SUMMER_TIMES = (
    *("Europe/Berlin", "America/New_York", "Australia/Sydney", "Pacific/Auckland", "America/Santiago"),
    *("America/Mexico_City", "America/Sao_Paulo", "Asia/Jerusalem", "Africa/Cairo", "Asia/Tehran"),
)
_CLEAR_GAIN = 25  # in deviance, of a local clock over the table's own
_CLEAR, _SHARED = 1e-4, 0.02  # the p-value at which a column shows a factor, and at which another then shares it
_FEWEST_DATES = 90
_AROUND = 3  # dates before and after a holiday that may belong to it
_YEARS_COMPARED = 4  # Listing every country's holidays takes a tenth of a second for each year.
_YEARS = (1900, 2100)  # A model's years, such as 1 to 500, have no holidays.
_MOST_COUNTRIES = 3
_EXTREME = 3.5  # standard deviations


@dataclass(frozen=True)
class Place:
    """Where the data was recorded, as far as the user said."""

    timezone: str | None = None
    holidays: str | None = None

    def __post_init__(self) -> None:
        if self.timezone is not None and self.timezone not in (zones := available_timezones()):
            raise unknown("--timezone", str(self.timezone), sorted(zones))
        if self.holidays is not None:
            try:
                _holidays(str(self.holidays), 2000)
            except NotImplementedError:
                wanted = "a country's ISO code, such as US, or a region's, such as DE-BY"
                raise InputError(f'--holidays takes {wanted}, not "{self.holidays}".') from None


@dataclass(frozen=True, eq=False)
class Factor:
    """The `columns` follow these `labels` of the rows. If the calendar was guessed, `advice` says how to settle it.

    `special` are the few rows, such as holidays, that may differ from year to year, and so serve as no outcome.
    """

    words: str
    labels: Indices
    columns: Indices
    special: Mask | None = None
    advice: str = ""


@dataclass(frozen=True, eq=False)
class Calendar:
    """The factors that a table follows. `month` is a month in rows."""

    factors: tuple[Factor, ...]
    month: int

    @classmethod
    def of(cls, x: Floats, times: Times, step: float, zone: Zone | None, ar: Autoregression, place: Place) -> Self:
        """`x` is centred and complete, and `step` is in microseconds."""
        month, factors = max(round(31 * DAY / step), 13), []
        if step < 0.9 * DAY:
            factors += _local_clock(_detrended(x, round(7 * DAY / step)), times, step, zone, ar, place)
            stated = zone.local(times) if zone else times
            times = _local(times, place.timezone) if place.timezone and zone else stated
        days, day = np.unique(times.astype("datetime64[D]"), return_inverse=True)
        if step < 8 * DAY and len(days) >= _FEWEST_DATES:
            daily = _means(_detrended(x, month), day)
            hour = (times - days[day]) // np.timedelta64(1, "h") * (step < 0.9 * DAY)
            week = days.astype(np.int64) % 7
            for by_day in _by_date(daily - _means(daily, week)[week], days, place):
                special = None if by_day.special is None else by_day.special[day]
                # A holiday changes the shape of its day, and not only the level.
                labels = by_day.labels[day] if special is None else (24 * by_day.labels[day] + hour) * special
                factors.append(Factor(by_day.words, labels, by_day.columns, special, by_day.advice))
        return cls(tuple(factors), month)

    def fitted(self, x: Floats, detrend: bool) -> Floats:
        """What the factors explain of `x`, which may hold NaN. Unless `detrend`, its trends are already out."""
        fitted, left = np.zeros(x.shape), _detrended(np.nan_to_num(x), self.month) if detrend else x
        for factor in self.factors * 2:
            own = factor.columns
            fitted[:, own] += _means((left - fitted + 0 * x)[:, own], factor.labels)[factor.labels]
        return fitted

    def unsure(self, left: Floats, ar: Autoregression) -> Mask:
        """The cells on which no edge may rest: holidays, and where those are a guess, any other extreme date too."""
        unsure = np.zeros(left.shape, bool)
        for factor in self.factors:
            for k in factor.columns if factor.special is not None else ():
                if factor.special is not None and factor.special.mean() < 0.4:
                    unsure[:, k] |= factor.special
                if factor.advice:
                    y = np.nan_to_num(left[:, k])
                    sizes = np.abs(ar.residuals(y, ar.filter(y)))
                    unsure[:, k] |= sizes > _EXTREME * np.quantile(sizes, 0.9) / scipy.special.ndtri(0.95)
        return unsure


def _local_clock(
    x: Floats, times: Times, step: float, zone: Zone | None, ar: Autoregression, place: Place
) -> list[Factor]:
    """The time of the day or of the week on a clock with summer time, if that fits better than on the table's own."""

    def deviances(clock: Times, days: int) -> tuple[Floats, Indices]:
        slot = max(min(step, DAY / 24), 5 * days * DAY / len(x))  # At least five rows for each mean.
        labels = np.unique((clock.astype(np.int64) + step // 100) % int(days * DAY) // slot, return_inverse=True)[1]
        left = np.ascontiguousarray((x - _means(x, labels)[labels]).T)
        return np.array([ar.deviance(y) for y in left]) + 2 * labels.max(), labels

    if place.timezone:
        clocks = {f"the clock of {place.timezone}": _local(times, place.timezone)}
    elif zone and len(np.unique(zone.offsets)) > 1:
        clocks = {"the local clock": zone.local(times)}
    else:
        clocks = {f"a clock with the summer time of {name}": _local(times, name) for name in _SUMMER_TIMES}
    changing = {name: clock for name, clock in clocks.items() if np.ptp(clock - times)}
    if not changing:
        return []
    own = np.minimum(deviances(times, 1)[0], deviances(times, 7)[0])
    own = np.minimum(own, [ar.deviance(y.copy()) for y in x.T])
    fits = {name: [deviances(clock, days) for days in (1, 7)] for name, clock in changing.items()}
    gains = {name: np.maximum(own - np.minimum(day[0], week[0]), 0) for name, (day, week) in fits.items()}
    name = max(gains, key=lambda name: gains[name].sum())
    if gains[name].max() < _CLEAR_GAIN:
        return []
    (by_day, day), (by_week, week) = fits[name]
    advice = "If the place is another, give --timezone." * (len(clocks) > 1)
    return [
        Factor(f"the hour of the {period} on {name}", labels, np.flatnonzero(among & (gains[name] > 0)), None, advice)
        for period, labels, among in (("day", day, by_day <= by_week), ("week", week, by_day > by_week))
    ]


def _local(utc: Times, name: str) -> Times:
    import pandas as pd

    return np.asarray(pd.DatetimeIndex(utc, tz="UTC").tz_convert(ZoneInfo(name)).tz_localize(None), utc.dtype)


def _by_date(daily: Floats, days: Times, place: Place) -> Iterator[Factor]:
    """The factors of the month, and then holidays, each from what those before it leave. A row is one of `days`."""
    months, ordinary = dict(_days_of_month(days)), np.ones(len(days), bool)
    while months:
        scores = _clipped_residuals(daily)
        pvalues = {words: _pvalues(scores, labels) for words, labels in months.items()}
        words = min(pvalues, key=lambda words: np.log(pvalues[words] + 1e-300).sum())
        labels = months.pop(words)
        if pvalues[words].min() > _CLEAR / daily.shape[1]:
            break
        daily = daily - _means(daily, labels)[labels]
        yield Factor(words, labels, np.flatnonzero(pvalues[words] < _SHARED))
    # A second country may stand in for a region's own holidays, which the first one lacks.
    for _ in range(1 if place.holidays else _MOST_COUNTRIES):
        if not (found := _holiday_factor(_clipped_residuals(daily) * ordinary[:, None], days, place.holidays)):
            return
        daily = daily - _means(daily, found.labels)[found.labels]
        ordinary &= found.labels == 0
        yield found


def _days_of_month(days: Times) -> Iterator[tuple[str, Indices]]:
    """Counted from the start, and in a month's last days from its end: in all days, and in working days."""
    month = days.astype("datetime64[M]")
    start, stop = month.astype(days.dtype), (month + 1).astype(days.dtype)
    since, until = (days - start).astype(np.int64), (stop - days).astype(np.int64)
    yield "the day of the month", np.where(until <= 4, 31 - until, since)
    since, until = np.busday_count(start, days), np.busday_count(days, stop)
    yield "the working day of the month", np.where(until <= 4, 24 - until, since + 1) * np.is_busday(days)


def _holiday_factor(scores: Floats, days: Times, given: str | None) -> Factor | None:
    """Of the country that was `given`, or else of the one whose holidays stand out most, if they clearly do."""
    years = np.unique(days.astype("datetime64[Y]")).astype(np.int64) + 1970
    if not len(years := years[(years >= _YEARS[0]) & (years <= _YEARS[1])]):
        return None
    around = _AROUND if np.median(np.diff(days).astype(np.int64)) < 3 else 1
    shifts = np.arange(-around, around + 1)
    padded = np.pad(scores, ((around, around), (0, 0)))

    def evidence(dates: Times) -> Floats:
        """z, as `(shift, column)`."""
        rows = np.unique(_rows_of(dates, days)[0])
        near = padded[rows + around + shifts[:, None]]
        return np.asarray(near.sum(axis=1) / np.sqrt(np.maximum(np.count_nonzero(near, axis=1), 1)))

    if not (country := given):
        countries, dates, owner = _every_holiday(tuple(years[-_YEARS_COMPARED:].tolist()))
        rows, known = _rows_of(dates, days)
        marked = np.zeros((len(countries), len(days)))
        marked[owner[known], rows] = 1
        sums = np.array([marked @ padded[around + shift :][: len(days)] for shift in (-1, 0, 1)])
        # Each country's days a day early or late would fit as well, but for the extra weight of the day itself.
        strength = np.einsum("s,sck->c", [1, 1.2, 1], sums**2) / np.maximum(marked.sum(axis=1), 1)
        country = countries[int(strength.argmax())]
    named = [pair for year in years.tolist() for pair in _holidays(country, year)]
    dates = np.array([date for date, _ in named], "datetime64[D]")
    z = evidence(dates)
    pvalues = _lesser_pvalue(z**2, len(z))
    if pvalues.min() > (_SHARED if given else _CLEAR / 10) / len(pvalues):
        return None
    columns = np.flatnonzero(pvalues < _SHARED)
    shown = shifts[(np.abs(z[:, columns]).max(axis=1) > 3) | (shifts == 0)]
    rows, known = _rows_of(dates, days)
    roles: dict[int, set[tuple[str, int]]] = defaultdict(set)
    for row, index in zip(rows.tolist(), np.flatnonzero(known), strict=True):
        for shift in range(max(shown.min(), -row), min(shown.max() + 1, len(days) - row)):
            roles[row + shift].add((named[index][1], shift))
    labels, numbers = np.zeros(len(days), np.int64), dict[frozenset[tuple[str, int]], int]()
    for row, role in roles.items():
        labels[row] = numbers.setdefault(frozenset(role), len(numbers) + 1)
    advice = "The country is a guess, so no edge rests on any extreme date. To settle it, give --holidays."
    return Factor(f"the holidays of {country}", labels, columns, labels > 0, "" if given else advice)


def _rows_of(dates: Times, days: Times) -> tuple[Indices, Mask]:
    """For those `dates` that the table covers, the row of that day or the last one before it; and which those are."""
    rows = days.searchsorted(dates, "right") - 1
    known = (rows >= 0) & (dates - days[rows] < np.timedelta64(7, "D")) & (dates <= days[-1])
    return rows[known], known


@cache
def _holidays(code: str, year: int) -> list[tuple[str, str]]:
    """Each date and name."""
    import holidays

    country, _, region = code.upper().partition("-")
    listed = holidays.country_holidays(country, subdiv=region or None, years=year)
    return [(date.isoformat(), name) for date, name in sorted(listed.items())]


@cache
def _every_holiday(years: tuple[int, ...]) -> tuple[list[str], Times, Indices]:
    """The countries, and all their holidays with the number of each one's country."""
    import warnings

    from holidays.registry import COUNTRIES

    countries = [entry[1] for entry in COUNTRIES.values()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some countries warn that their lists cover only certain years.
        dates = [[date for year in years for date, _ in _holidays(country, year)] for country in countries]
    every = np.array([date for own in dates for date in own], "datetime64[D]")
    return countries, every, np.repeat(np.arange(len(dates)), [len(own) for own in dates])


def _clipped_residuals(x: Floats) -> Floats:
    """Each column's residuals, standardised. They are clipped, so that one flood is no evidence for its date."""
    ar, columns = Autoregression.of(np.arange(len(x))), np.ascontiguousarray(x.T)
    residuals = np.column_stack([ar.residuals(y, ar.filter(y)) for y in columns])
    for _ in range(3):
        residuals = np.clip((residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-300), -2.5, 2.5)
    return np.asarray((residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-300))


def _pvalues(scores: Floats, labels: Indices) -> Floats:
    """For each column of standardised scores: that no label has a mean, be it one large or many small."""
    counts = np.bincount(labels)
    squares, tests = _means(scores, labels) ** 2 * counts[:, None], int(np.count_nonzero(counts))
    return 2 * _lesser_pvalue(squares, tests)


def _lesser_pvalue(squares: Floats, tests: int) -> Floats:
    """For each column of squared z: the p-value of their sum or, with Bonferroni's correction, of the largest."""
    tail = scipy.special.chdtrc
    return np.asarray(np.minimum(tail(tests, squares.sum(axis=0)), tests * tail(1, squares.max(axis=0))))


def _means(x: Floats, labels: Indices) -> Floats:
    """`(label, column)`, without the NaN."""
    means = np.empty((labels.max() + 1, x.shape[1]))
    for k, y in enumerate(x.T):
        means[:, k] = np.bincount(labels, np.nan_to_num(y)) / np.maximum(np.bincount(labels, ~np.isnan(y)), 1)
    return means


def _detrended(x: Floats, rows: int) -> Floats:
    return np.asarray(x - scipy.ndimage.uniform_filter1d(x, min(rows, len(x)), axis=0))
