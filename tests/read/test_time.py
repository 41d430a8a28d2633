"""Time is found, sorted and split at gaps, however it is spelled."""

import numpy as np
import pandas as pd
import pytest

from controlarm import InputError
from controlarm.read.inputs import observe
from controlarm.read.options import ReadOptions


def values(rows):
    return np.random.default_rng(0).normal(size=(rows, 2)).round(4)


@pytest.fixture
def read(tmp_path):
    def read(time, /, **options):
        frame = pd.DataFrame(time if isinstance(time, dict) else {"when": list(time)})
        frame[["a", "b"]] = values(len(frame))
        frame.to_csv(tmp_path / "data.csv", index=False)
        return observe(tmp_path / "data.csv", options=ReadOptions(**options))

    return read


DAYS = pd.date_range("2021-01-20", periods=90)
HOURS = pd.date_range("2021-03-04 05:00", periods=90, freq="h")
MONTHS = pd.date_range("1995-03-01", periods=90, freq="MS")
DAILY = "from 2021-01-20 to 2021-04-19, at a step of 1 day"
HOURLY = "from 2021-03-04 05:00 to 2021-03-07 22:00, at a step of 1 hour"
MONTHLY = "from 1995-03-01 to 2002-08-01, at a step of 1 month"
DAY_FORMATS = (
    *("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%y", "%y-%m-%d", "%Y%m%d", "%d-%b-%y"),
    *("%b %d, %Y", "%d %B %Y"),
    *("%A, %B %d, %Y", "%d%b%Y", "%y-%b-%d", "%Y-%b-%d", "%Y年%m月%d日", "%Y-%m-%dT00:00:00Z"),
)
HOUR_FORMATS = ("%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y%m%dT%H%M%S", "%Y-%m-%d %H:%M:%S UTC")
MONTH_FORMATS = ("%Y-%m", "%m/%Y", "%b %Y", "%b-%y", "%YM%m", "%d/%m/%Y", "%m/%d/%Y", "%Y %b")


@pytest.mark.parametrize(
    ("times", "spelling", "understood"),
    [(DAYS, spelling, DAILY) for spelling in DAY_FORMATS]
    + [(HOURS, spelling, HOURLY) for spelling in HOUR_FORMATS]
    + [(MONTHS, spelling, MONTHLY) for spelling in MONTH_FORMATS],
    ids=lambda value: value if isinstance(value, str) and "%" in value else "",
)
def test_spellings_of_dates_newest_first(read, times, spelling, understood):
    observed = read(time.strftime(spelling) for time in times[::-1])
    assert understood in observed.notes[0]
    assert observed.series.episode is None
    np.testing.assert_array_equal(observed.series.x, values(90)[::-1])


@pytest.mark.parametrize(
    ("time", "understood"),
    [
        ({"date": [f"{day.day}. {['Januar', 'Februar', 'März', 'April'][day.month - 1]} 2021" for day in DAYS]}, DAILY),
        ({"date": (DAYS - pd.Timestamp("1899-12-30")).days}, DAILY),
        ({"date": DAYS[:10].strftime("%d-%b-%y")}, "from 2021-01-20 to 2021-01-29"),
        ({"timestamp": HOURS.as_unit("s").astype("int64")}, HOURLY),
        ({"timestamp": HOURS.as_unit("ms").astype("int64")}, HOURLY),
        ({"day": HOURS.strftime("%d.%m.%Y"), "clock": HOURS.strftime("%H:%M")}, HOURLY),
        ({"Year": HOURS.year, "Month": HOURS.month, "Day": HOURS.day, "Hour": HOURS.hour}, HOURLY),
        ({"date": MONTHS.strftime("%Y%m")}, MONTHLY),
        ({"date": MONTHS + pd.offsets.BMonthEnd()}, MONTHLY),
        ({"quarter": pd.period_range("1990Q1", periods=40, freq="Q")}, "to 1999-10-01, at a step of 3 months"),
        ({"year": np.repeat([1990, 1991], 4), "quarter": [1, 2, 3, 4] * 2}, "to 1991-10-01, at a step of 3 months"),
        ({"week": pd.date_range("2020-11-02", periods=20, freq="7D").strftime("%G-W%V")}, "at a step of 1 week"),
        ({"year": range(1900, 1950)}, "from 1900 to 1949, at a step of 1"),
        ({"t": np.arange(50) * 0.1}, "from 0 to 4.9, at a step of 0.1"),
        ({"n": range(50)}, "from 0 to 49, at a step of 1"),
        ({"date": pd.date_range("1950-01-01", periods=70, freq="YS").strftime("%d.%m.%y")}, "1950-01-01 to 2019-01-01"),
    ],
)
def test_other_ways_to_tell_the_time(read, time, understood):
    observed = read(time)
    assert understood in observed.notes[0]
    assert (observed.series.names, observed.series.episode) == (("a", "b"), None)


def test_dates_that_fit_two_orders_are_refused_until_told(read):
    stamps = [f"01/02/2021 {minute // 60:02}:{minute % 60:02}" for minute in range(90)]
    with pytest.raises(InputError, match=r"could be 2021-02-01 or 2021-01-02.*--date-format"):
        read(stamps)
    assert "from 2021-02-01 to 2021-02-01 01:29" in read(stamps, date_format="%d/%m/%Y").notes[0]
    assert "from 2021-01-02 to 2021-01-02 01:29" in read(stamps, date_format="%m/%d/%Y %H:%M").notes[0]


def test_date_format_reads_a_spelling_of_its_own(read):
    assert DAILY in read({"date": DAYS.strftime("%Y day %j")}, date_format="%Y day %j").notes[0]


def test_absent_days_are_a_gap(read):
    assert read(DAYS.delete([30, 31, 60])).series.spans == ((0, 30), (30, 58), (58, 87))


def test_an_absent_month_is_a_gap(read):
    assert read(MONTHS.delete(40)).series.spans == ((0, 40), (40, 89))


def test_weekends_and_holidays_are_regular_but_a_closed_fortnight_is_not(read):
    trading = pd.bdate_range("2021-01-04", periods=120).delete([10, 54, 55])
    assert read(trading).series.episode is None
    assert "1 trading day" in read(trading).notes[0]
    assert read(trading.delete(range(70, 80))).series.spans == ((0, 70), (70, 107))


def test_jitter_is_regular(read):
    seconds = np.arange(80) + np.random.default_rng(0).uniform(-0.1, 0.1, 80)
    assert read({"time": np.delete(seconds, 50)}).series.spans == ((0, 50), (50, 79))


def test_the_step_is_found_when_most_rows_are_absent(read):
    kept = np.sort(np.random.default_rng(0).choice(1000, 400, replace=False))
    observed = read({"time": kept})
    assert len(observed.series.spans) == 1 + (np.diff(kept) > 1).sum()


@pytest.mark.parametrize("step", ["h", "D"])
def test_summer_time_makes_no_gap(read, step):
    stamps = pd.date_range("2021-10-29", periods=90, freq=step, tz="Europe/Berlin")
    assert read(stamps).series.episode is None
    assert observe(pd.DataFrame(values(90), stamps)).series.episode is None


def test_a_temperature_called_t_is_a_variable(read):
    assert read({"T": np.random.default_rng(1).normal(15, 3, 90).round()}).series.names == ("T", "a", "b")


def test_time_none_keeps_the_order(read):
    np.testing.assert_array_equal(read(DAYS[::-1], time="none").series.x, values(90))


def test_interleaved_recordings_are_gathered(read):
    observed = read({"date": DAYS[:30].repeat(2), "site": ["north", "south"] * 30}, episode="site")
    np.testing.assert_array_equal(observed.series.x, np.vstack([values(60)[::2], values(60)[1::2]]))
    assert observed.recording.tolist() == [0] * 30 + [1] * 30


def test_a_count_that_starts_again_marks_recordings(read):
    assert read({"t": list(range(30)) * 3}).recording.tolist() == np.repeat([0, 1, 2], 30).tolist()


def test_rows_filtered_from_a_frame_leave_gaps():
    frame = pd.DataFrame(values(50), columns=["a", "b"]).drop([20, 21])
    assert observe(frame).series.spans == ((0, 20), (20, 48))


@pytest.mark.parametrize(
    "index", [np.random.default_rng(0).integers(10**6, size=50), [f"row {n}" for n in range(50)], DAYS[:50].to_period()]
)
def test_a_frames_index_is_never_a_variable(index):
    series = observe(pd.DataFrame(values(50), index, ["a", "b"])).series
    assert (series.names, series.episode) == (("a", "b"), None)
    np.testing.assert_array_equal(series.x, values(50))


def test_the_zone_and_the_local_clock_reach_the_table(read, tmp_path):
    stamps = pd.date_range("2021-10-29", periods=90, freq="h", tz="Europe/Berlin", name="time")
    frame = pd.DataFrame(values(90), stamps, ["a", "b"])
    frame[:40].to_csv(tmp_path / "one.csv")
    frame[40:].to_csv(tmp_path / "two.csv")
    files = [tmp_path / "two.csv", tmp_path / "one.csv"]
    for observed, name in ((observe(frame), "Europe/Berlin"), (read(stamps), "UTC"), (observe(files), "UTC")):
        table = observed.raw
        assert table.zone.name == name
        np.testing.assert_array_equal(table.time, stamps.tz_convert(None))
        np.testing.assert_array_equal(table.zone.local(table.time), stamps.tz_localize(None))
    assert read(HOURS.strftime("%Y-%m-%dT%H:%MZ")).raw.zone.name == "UTC"
    assert read(HOURS).raw.zone is None


POLISH = ("sty", "lut", "mar", "kwi", "maj", "cze", "lip", "sie", "wrz", "paź", "lis", "gru")
UNKNOWN_SPELLINGS = {
    "Russian": ("Дата", [f"{d.day} {('января', 'февраля', 'марта', 'апреля')[d.month - 1]} {d.year}" for d in DAYS]),
    "Korean": ("날짜", [f"{d.year}년 {d.month}월 {d.day}일" for d in DAYS]),
    "Chinese months": ("月份", [f"{d.year}年{d.month}月" for d in MONTHS]),
    "Polish months": ("okres", [f"{POLISH[d.month - 1]} {d.year} r." for d in MONTHS]),
    "quarters": ("when", [f"{n % 4 + 1}Q{2000 + n // 4}" for n in range(90)]),
    "fiscal years": ("when", [f"FY{1930 + n}" for n in range(90)]),
    "weeks": ("week", [f"Week {n}" for n in range(90)]),
    "intervals": ("MTU", [f"{h:%d.%m.%Y %H:%M} - {h + pd.Timedelta(hours=1):%d.%m.%Y %H:%M}" for h in HOURS]),
}


@pytest.mark.parametrize("kind", UNKNOWN_SPELLINGS)
def test_times_of_an_unknown_spelling_are_never_read_backwards(read, kind):
    name, labels = UNKNOWN_SPELLINGS[kind]
    np.testing.assert_array_equal(read({name: labels}).series.x, values(90))
    with pytest.raises(InputError, match=f'"{name}" seems to tell the time, newest first.*--time none'):
        read({name: labels[::-1]})
    np.testing.assert_array_equal(read({name: labels[::-1]}, time="none").series.x, values(90))


def test_shuffled_dates_of_an_unknown_spelling_are_refused_but_not_other_labels(read):
    labels = np.random.default_rng(0).permutation(UNKNOWN_SPELLINGS["fiscal years"][1])
    with pytest.raises(InputError, match="out of order"):
        read({"date": labels})
    np.testing.assert_array_equal(read({"batch": labels}).series.x, values(90))
    korean = read({"날짜": UNKNOWN_SPELLINGS["Korean"][1][::-1]}, time="날짜", date_format="%Y년 %m월 %d일")
    np.testing.assert_array_equal(korean.series.x, values(90)[::-1])
