"""Headers of several rows, long and wide tables, grids and second tables; and plain tables that only look like them."""

import calendar

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import controlarm as ca
from controlarm import InputError
from controlarm.read.inputs import observe, read_raw
from controlarm.read.options import ReadOptions

NAMES = ("a", "b", "c")
NOISE = np.random.default_rng(0).normal(size=(121, 3))
X = (NOISE[1:] + np.outer(NOISE[:-1, 0], [0, 0.9, 0])).round(3)  # a → b at lag 1
MONTHS = pd.date_range("1990-01-01", periods=len(X), freq="MS", name="date")
FRAME = pd.DataFrame(X, MONTHS, NAMES)
HEADER, *ROWS = FRAME.to_csv().splitlines()
LONG = FRAME.reset_index().melt("date", var_name="series")
YEARS = FRAME.set_axis(range(1900, 2020)).T.rename_axis("Indicator Name")
GRID = pd.DataFrame(X[:, 0].reshape(-1, 12), pd.Index(range(1990, 2000), name="Year"), calendar.month_abbr[1:])


def lines(*rows):
    return "\n".join(rows) + "\n"


def csv(frame, **how):
    return frame.to_csv(index=False, **how)


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        if callable(content):
            content(tmp_path / (name := "data.xlsx"))
        else:
            (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: observe(save(content), options=ReadOptions(**options))


def assert_is_x(observed, names=NAMES, x=X):
    assert (observed.series.names, observed.series.episode) == (names, None)
    np.testing.assert_array_equal(observed.series.x, x)


UNDER_THE_HEADER = {
    "codes": ["Transform:,5,5,2"],
    "two rows of codes": ["factors,1,0,1", "transform,5,2,2"],
    "codes without a label": [",5,5,2"],
    "a code absent": ["tcode,5,,2"],
    "words": ["Transform:,log,diff,none"],
    "coordinates": ["Latitude,48.1,47.25,-3.5"],
    "field widths": ["20d,14n,14n,14n"],
    "types": ["date,float64,float64,double"],
    "printf formats": ["%Y-%m-%d,%.3f,%.3f,%.2f"],
    "units and statistics": ["TS,kWh,bar,rpm", ",Avg,Smp,Tot"],
}


@pytest.mark.parametrize("header_line", [None, 1])
@pytest.mark.parametrize("kind", UNDER_THE_HEADER)
def test_a_row_that_describes_the_columns_is_no_header(read, kind, header_line):
    assert_is_x(read(lines(HEADER, *UNDER_THE_HEADER[kind], *ROWS), header_line=header_line))


def test_a_row_of_codes_with_the_date_last(read):
    assert_is_x(read(lines("a,b,c,date", "5,5,2,Transform:", *(f"{row[11:]},{row[:10]}" for row in ROWS))))


def test_header_line_still_refuses_a_bad_first_row(read):
    with pytest.raises(InputError, match='line 2, column "a": "about 3"'):
        read(lines(HEADER, "1989-12-01,about 3,1.5,2.5", *ROWS), header_line=1)


def levelled(*levels, index=MONTHS):
    columns = pd.MultiIndex.from_product(levels)
    columns.names = ["Price", "Ticker", "Venue"][: len(levels)]
    return pd.DataFrame(np.hstack([X, X[::-1]])[:, : len(columns)], index, columns)


LEVELLED = {
    "prices": levelled(["Close", "Volume"], ["AAA", "BBB", "CCC"]),
    "one ticker": levelled(["Close", "High", "Low"], ["AAA"]),
    "tickers like units": levelled(["Close", "Open"], ["A", "V", "K"]),
    "numbered tickers": levelled(["Close", "Open"], ["7203", "6758"]),
    "three levels": levelled(["Close", "Open"], ["AAA"], ["x", "y"]),
    "a top level of one name": levelled(["Bid"], ["AAA", "BBB"], ["x", "y"]),
    "an index without a name": levelled(["Close", "Open"], ["AAA", "BBB"], index=MONTHS.rename(None)),
}


@pytest.mark.parametrize("way", ["csv", "semicolons", "merged cells"])
@pytest.mark.parametrize("kind", LEVELLED)
def test_levels_of_a_header_are_named_as_the_frame_is(read, kind, way):
    frame = LEVELLED[kind]
    content = {"csv": frame.to_csv(), "semicolons": frame.to_csv(sep=";", decimal=","), "merged cells": frame.to_excel}
    assert_is_x(read(content[way]), observe(frame).series.names, frame.to_numpy())


def test_levels_under_a_title_or_a_named_line(read):
    frame = LEVELLED["prices"]
    names = tuple(map(".".join, frame.columns))
    assert_is_x(read("Closing prices,,,,,,\n" + frame.to_csv(), time="date"), names, frame.to_numpy())
    assert_is_x(read(frame.to_csv(), header_line=1), names, frame.to_numpy())


ACROSS = {
    "years": YEARS.to_csv(),
    "world bank": lines('"Data Source","Indicators",', "", '"Last Updated Date","2020-06-28",', "")
    + YEARS.reset_index().assign(Country="Utopia", Code=["A.1", "B.2", "C.3"]).set_index("Country").to_csv(quoting=1),
    "databank": YEARS.rename(columns=lambda year: f"{year} [YR{year}]").to_csv() + ",,\nLast Updated: 07/01/2020,,\n",
    "prefixed": YEARS.add_prefix("Y").to_csv(sep=";", decimal=","),
    "newest first": YEARS.iloc[:, ::-1].to_csv(sep="\t"),
    "an empty row, an empty year and a total": YEARS.reindex([*"abcd"], columns=range(1899, 2020)).to_csv()
    + "Total"
    + ",1" * 121,
    "dates": FRAME.T.to_csv(),
    "months": FRAME.set_axis(MONTHS.strftime("%YM%m")).T.to_csv(),
    "quarters": FRAME.set_axis(pd.period_range("1980Q1", periods=len(X), freq="Q")).T.to_csv(),
    "with coordinates": FRAME.set_axis(MONTHS.strftime("%m/%d/%y")).T.assign(Lat=1.5).iloc[:, np.r_[-1:120]].to_csv(),
    "excel": YEARS.to_excel,
}
DOWN = {
    "stacked": csv(LONG),
    "interleaved": csv(LONG.sort_values("date")),
    "newest first": csv(LONG[::-1], sep=";", decimal=","),
    "name first": csv(LONG[["series", "value", "date"]].set_axis(["unique_id", "y", "ds"], axis=1)),
    "names that say nothing": csv(LONG.set_axis(["when", "what", "reading"], axis=1)),
    "a row count": LONG.to_csv(),
    "units, flags and places": csv(
        LONG.assign(unit=np.repeat(["mm", "m", "K"], 120), flag=["A", "P"] * 180, lat=np.repeat([1.5, 2.5, 4], 120))
    ),
    "a numbered step": csv(LONG.assign(date=list(range(120)) * 3).rename(columns={"date": "t"})),
    "years": csv(LONG.assign(date=list(range(1900, 2020)) * 3).rename(columns={"date": "year"}).sort_values("year")),
    "no time": csv(FRAME.melt()),
    "a header for each series": "".join(csv(part) + "\n" for _, part in LONG.groupby("series")),
    "excel": lambda path: LONG.to_excel(path, index=False),
}
TURNED = {f"across: {kind}": text for kind, text in ACROSS.items()} | {f"long: {k}": t for k, t in DOWN.items()}


@pytest.mark.parametrize("kind", TURNED)
def test_wide_and_long_tables_give_a_variable_for_each_series(read, kind):
    assert_is_x(read(TURNED[kind]))


@pytest.mark.parametrize("frame", [YEARS, YEARS.reset_index(), FRAME.T, LONG, LONG.set_index(["date", "series"])])
def test_wide_and_long_frames(frame):
    assert_is_x(observe(frame))


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_the_order_of_a_long_tables_rows_does_not_matter(seed):
    assert_is_x(observe(LONG.sample(frac=1, random_state=seed).reset_index(drop=True)))


@pytest.mark.parametrize("content", [csv(LONG), YEARS.to_csv()], ids=["long", "across"])
def test_columns_chooses_among_the_series(read, content):
    assert_is_x(read(content, columns="c,a"), ("c", "a"), X[:, [2, 0]])
    with pytest.raises(InputError, match='unknown column "d"'):
        read(content, columns="a,d")


def test_a_bad_cell_is_named_where_it_stands_in_the_file(read):
    with pytest.raises(InputError, match='line 3, column "1902": "x" is not a number'):
        read(YEARS.astype(object).mask(X[2, 1] == YEARS, "x").to_csv())


def test_a_time_that_one_series_lacks_is_missing(save):
    values = read_raw(save(csv(LONG.drop(125)))).values
    assert np.argwhere(np.isnan(values)).tolist() == [[5, 1]]


def test_each_series_of_a_long_table_may_have_its_own_currency(read):
    signs = LONG.series.map({"a": "$", "b": "€", "c": "£"})
    assert_is_x(read(csv(LONG.assign(value=signs + LONG.value.astype(str)))))
    with pytest.raises(InputError, match="another currency"):
        read(csv(LONG.assign(value=signs.shift(fill_value="$") + LONG.value.astype(str))))


def test_a_long_table_of_numbered_years_with_holes(save):
    frame = LONG.assign(date=list(range(1900, 2020)) * 3).rename(columns={"date": "Year"})
    raw = read_raw(save(csv(frame.sample(frac=0.85, random_state=0))))
    assert raw.names == NAMES
    np.testing.assert_array_equal(
        np.where(np.isnan(raw.values), X[raw.time.astype(int) - 1900], raw.values), X[raw.time.astype(int) - 1900]
    )


def test_series_that_are_numbered(read):
    assert_is_x(read(csv(LONG.assign(series=np.repeat([9, 10, 11], 120)))), ("9", "10", "11"))


@pytest.mark.parametrize("frame", [LONG, YEARS.reset_index()], ids=["long", "across"])
def test_two_columns_of_labels_name_variables_or_episodes(read, frame):
    both = csv(pd.concat([frame.assign(country=name)[["country", *frame]] for name in ("UK", "US")]))
    assert_is_x(read(both), ("UK.a", "UK.b", "UK.c", "US.a", "US.b", "US.c"), np.hstack([X, X]))
    observed = read(both, episode="country")
    assert (observed.series.names, observed.series.spans) == (NAMES, ((0, 120), (120, 240)))


def test_a_panel_is_refused_with_both_of_its_readings(read):
    panel = pd.concat([FRAME.assign(site="north"), (-FRAME).assign(site="south")]).to_csv()
    for options in ({}, {"resample": "1year"}):
        with pytest.raises(InputError, match=r"--episode site .* --long site "):
            read(panel, **options)
    assert read(panel, episode="site").series.names == NAMES
    assert read(panel, long="site").series.names[:3] == ("a.north", "a.south", "b.north")
    assert_is_x(read(panel, columns="b"), ("north", "south"), np.outer(X[:, 1], [1, -1]))


def test_axes_turns_a_table_that_has_no_time(read):
    plain = pd.DataFrame(X.T, NAMES)
    for content in (plain.to_csv(), "A title\n" + plain.to_csv(header=False)):
        assert_is_x(read(content, axes="variable,time"))
    assert_is_x(observe(plain, options=ReadOptions(axes="variable,time")))


GRIDS = {
    "plain": GRID.to_csv(),
    "seasons and stars": "Global Means\n"
    + GRID.reindex(range(1990, 2001)).assign(**{"J-D": 0.5, "DJF": 0.1}).to_csv(na_rep="***"),
    "full names": GRID.set_axis([name.upper() for name in calendar.month_name[1:]], axis=1).to_csv(sep=" "),
    "german": GRID.set_axis("Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez".split(), axis=1).to_csv(sep=";"),  # noqa: SIM905
    "numbered": GRID.set_axis(range(1, 13), axis=1).to_csv(),
    "alphabetical, newest first": GRID.sort_index(axis=1)[::-1].to_csv(),
    "a water year": GRID.set_axis(np.roll(GRID.columns, 3), axis=1).to_csv(),
    "the year at both ends, and a footer": GRID.assign(again=GRID.index).to_csv(sep=" ").replace("again", "Year")
    + "\nDivide by 100 to get changes in degrees\n",
    "a row of means": GRID.to_csv() + "Mean" + ",0.1" * 12,
    "months down": GRID.T.to_csv(),
    "excel": GRID.to_excel,
}


@pytest.mark.parametrize("kind", GRIDS)
def test_a_year_by_month_grid_is_one_monthly_variable(read, kind):
    observed = read(GRIDS[kind])
    assert_is_x(observed, ("data",), X[:, :1])
    assert f"from {'1989-10' if 'water' in kind else '1990-01'}-01" in observed.notes[0]


def test_grids_join_as_variables(save):
    grids = {name: pd.DataFrame(X[:, k].reshape(-1, 12), GRID.index, GRID.columns) for k, name in enumerate(NAMES)}
    assert_is_x(observe([save(grid.to_csv(), f"{name}.csv") for name, grid in grids.items()]))
    assert_is_x(observe(save(pd.concat(grids, names=["element"]).to_csv())))


YEARLY = [f"{year},1.5,{year % 7}.25,0.5" for year in range(1990, 2000)]
COMPACT = [",a,b,c", *(row[:4] + row[5:7] + row[10:].replace(",", ",   ") for row in ROWS)]
OTHER = (-FRAME).to_csv().splitlines()
SECOND_TABLES = {
    "years below months": lines(
        "Made up, for a test.", "", *COMPACT, "", " Annual Factors: 1990-1999", ",a,b,c", *YEARLY
    ),
    "no title": lines(HEADER, *ROWS, HEADER, *YEARLY),
    "only an empty line": lines(HEADER, *ROWS, "", *YEARLY),
    "no header": lines(HEADER, *ROWS, "Yearly means", *YEARLY),
    "the same months": lines("Table 1", HEADER, *ROWS, "", "Table 2", *OTHER),
    "the same months, no title": lines(HEADER, *ROWS, ",,,", *OTHER),
    "other columns": lines(HEADER, *ROWS, "", "year,p,q,r,s,t", *(row + ",1,2" for row in YEARLY * 30)),
    "a total between": lines(HEADER, *ROWS, "Total,1,2,3", "", "year,p,q,r", *YEARLY, "", "Third", *OTHER),
    "statistics": lines(HEADER, *ROWS, "", "name,mean,sd", "a,0.1,1.0", "b,0.2,1.1"),
    "blanks": lines(HEADER, *ROWS, "", "Table 2 of 2", "year a b c", *YEARLY).replace(",", " "),
    "no time": csv(FRAME) + "\nSecond run\n" + csv(-FRAME),
    "side by side": lines(HEADER + ",,day,z", *(f"{row},,2001-01-{1 + n % 28:02},{n}.5" for n, row in enumerate(ROWS))),
}


@pytest.mark.parametrize("kind", SECOND_TABLES)
def test_the_first_of_two_tables_is_read_and_the_second_noted(read, kind):
    observed = read(SECOND_TABLES[kind])
    assert_is_x(observed)
    assert "a second table" in " ".join(observed.notes)


def test_the_line_that_the_note_gives_reads_the_second_table(read):
    content = SECOND_TABLES["the same months"]
    assert "--header-line 125 reads it" in " ".join(read(content).notes)
    assert_is_x(read(content, header_line=125), x=-X)


PLAIN_AFTER_ALL = {
    "pages": lines("Report, page 1", HEADER, *ROWS[:60], "", "Report, page 2", HEADER, *ROWS[60:]),
    "titles with a month": lines("Since May 1990", HEADER, *ROWS[:60], "", "Since January 1995", HEADER, *ROWS[60:]),
    "exports that overlap": lines(HEADER, *ROWS[:70], "", HEADER, *ROWS[60:]),
    "a list of channels above": lines("name,gain,offset", *(f"ch{n},1.5,0.{n}" for n in range(12)), "", HEADER, *ROWS),
    "a row of descriptions above": lines("Day,Rain at the gauge,Flow of the river,Wind speed", HEADER, *ROWS),
    "one label": FRAME.assign(series="north").to_csv(),
    "labels that change": FRAME.assign(name=["x", "y", "z"] * 40).to_csv(),
    "a mark of quality": FRAME.assign(a_flag=["A", "P"] * 60).to_csv(),
    "checked and then raw": FRAME.assign(state=["checked"] * 100 + ["raw"] * 20).to_csv(),
    "a month of its own": FRAME.assign(month=MONTHS.strftime("%b")).to_csv(),
}


@pytest.mark.parametrize("kind", PLAIN_AFTER_ALL)
def test_a_plain_table_is_not_taken_for_another_layout(read, kind):
    observed = read(PLAIN_AFTER_ALL[kind])
    assert_is_x(observed)
    assert "second table" not in " ".join(observed.notes)


@pytest.mark.parametrize("time", [MONTHS, pd.RangeIndex(120, name="t")])
@pytest.mark.parametrize("names", [range(2001, 2013), calendar.month_abbr[1:]], ids=["gauges", "dummies"])
def test_columns_named_like_years_or_months_beside_a_time_are_variables(read, names, time):
    x = np.tile(X, 4)
    assert_is_x(read(pd.DataFrame(x, time, names).to_csv()), tuple(map(str, names)), x)


def test_one_variable_with_a_flag_is_no_long_table(read):
    assert_is_x(read(FRAME[["a"]].assign(kind=["x", "y", "z"] * 40).to_csv()), ("a",), X[:, :1])


@pytest.mark.parametrize("cells", ["sensor offline,,,", "1995-01-15,err,err,err"])
def test_a_line_of_text_among_the_data_is_refused_and_cuts_nothing_off(read, cells):
    with pytest.raises(InputError, match="line 62"):
        read(lines(HEADER, *ROWS[:60], cells, *ROWS[60:]))


@pytest.mark.parametrize(
    ("off", "on"), [("off", "on"), ("No", "YES"), ("low", "high"), ("none", "alarm"), ("heating", "venting")]
)
def test_a_column_of_two_labels_is_a_binary_variable(read, off, on):
    state = X[:, 0] > 0
    frame = pd.DataFrame({"valve": np.where(state, on, off), "mode": ["x", "y", "z"] * 40, "flow": X[:, 1]})
    for observed in (read(csv(frame)), observe(frame), observe(frame.astype({"valve": "category"}))):
        assert_is_x(observed, ("valve", "flow"), np.column_stack([state, X[:, 1]]))
        assert f'"{on.lower()}" is 1' in " ".join(observed.notes)


def test_a_signal_that_is_on_or_off_names_no_series():
    assert observe(pd.DataFrame({"signal": ["on", "off"] * 60, "flow": X[:, 0]})).series.names == ("signal", "flow")


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_table_of_nothing_but_labels(read, separator):
    assert_is_x(read(csv(pd.DataFrame(np.where(X > 0, "on", "off"), columns=NAMES), sep=separator)), x=X > 0)


def test_episodes_agree_on_the_labels_though_one_has_only_one():
    frames = [pd.DataFrame({"valve": labels, "flow": X[:60, 0]}) for labels in (["on", "off"] * 30, ["on"] * 60)]
    assert observe(frames).series.x[:, 0].tolist() == [1, 0] * 30 + [1] * 60


@pytest.mark.parametrize(("name", "labels"), [("country", ["UK", "US"]), ("place", [*"pqrs"]), ("subject", [7, 3, 5])])
def test_blocks_of_one_label_are_offered_as_units(save, name, labels):
    raw = read_raw(save(csv(FRAME.assign(**{name: np.repeat(labels, 120 // len(labels))})))).by_unit()
    assert raw.names == NAMES
    assert raw.recording.tolist() == np.repeat(range(len(labels)), 120 // len(labels)).tolist()


@pytest.mark.parametrize(
    ("content", "edge"),
    [
        (lines("sasdate,OUTPUT,JOBS,RATE", "Transform:,5,5,2", *ROWS), ("OUTPUT", "JOBS")),
        (LEVELLED["prices"].to_csv(), ("Close.AAA", "Close.BBB")),
        (ACROSS["world bank"], ("a", "b")),
        (DOWN["stacked"], ("a", "b")),
        (SECOND_TABLES["years below months"], ("a", "b")),
        (csv(pd.DataFrame({"valve": np.where(X[:, 0] > 0, "on", "off"), "flow": X[:, 1]})), ("valve", "flow")),
    ],
    ids=["codes", "levels", "across", "long", "two tables", "labels"],
)
def test_the_planted_edge_comes_first(save, content, edge):
    columns = ["Close"] if "Ticker" in content else None
    first = ca.discover(save(content), "ols", columns=columns).to_frame().iloc[0]
    assert (first["cause"], first["effect"], first["lag"]) == (*edge, 1)


def test_a_column_of_a_few_labels_becomes_variables_as_the_note_says(read):
    content = csv(pd.DataFrame({"mode": ["x", "Y", "z", "NA"] * 30, "flow": X[:, 1]}))
    assert 'labels in "mode", name the column in --columns' in " ".join(read(content).notes)
    observed = read(content, columns="flow,mode")
    assert observed.series.names == ("flow", "mode.y", "mode.z")
    assert observed.series.x[:, 1:].tolist() == [[0, 0], [1, 0], [0, 1]] * 30
    assert read(content, columns="mode.z,flow").series.names == ("mode.z", "flow")


FLAGS = np.where(np.arange(120) > 116, "p", np.where(np.arange(120) % 30 == 5, "be", ""))
FLAGGED = FRAME.astype(str).apply(lambda column: column + " " + FLAGS)
FLAGGED.iloc[7, 2] = ": c"


def eurostat_workbook(path):
    rows = [["Data extracted on 01/02/2024 10:00:00"], ["Dataset:", "Made up"], [], ["Time frequency", None, "Monthly"]]
    rows += [[], ["TIME", *(cell for month in MONTHS.strftime("%Y-%m") for cell in (month, None))], ["GEO (Labels)"]]
    for name, column in FLAGGED.items():
        cells = (text.split(" ") for text in column)
        rows.append([name, *(c for value, flag in cells for c in (value if value == ":" else float(value), flag))])
    rows += [[], ["Special value"], [":", "not available"], ["Observation flags:"], ["p", "provisional"]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


WITH_FLAGS = {
    "eurostat": FLAGGED.set_axis(MONTHS.strftime("%Y-%m "))
    .add_prefix("M,I21,")
    .T.to_csv(sep="\t", index_label="freq,unit,item\\TIME_PERIOD"),
    "eurostat's workbook": eurostat_workbook,
    "time down": FLAGGED.to_csv(),
    "no time, decimal commas": csv(FLAGGED, sep=";").replace(".", ","),
    "brackets": FLAGGED.to_csv().replace(" p", " [p]").replace(" be", "(E)"),
}


@pytest.mark.parametrize("kind", WITH_FLAGS)
def test_a_letter_after_a_number_is_a_flag(read, kind):
    observed = read(WITH_FLAGS[kind])
    assert observed.series.names == NAMES
    np.testing.assert_array_equal(observed.series.x, np.delete(X, 7, axis=0))


@pytest.mark.parametrize("cells", [["900.5 us", "1.2 s"], ["950.5", "1.2 bn"], ["950.5", "1.2 k"]])
def test_units_that_differ_are_no_flags(read, cells):
    with pytest.raises(InputError, match=r'column "a": .* is not a number'):
        read(FRAME.assign(a=cells * 60).to_csv(), columns="a,b")


@pytest.mark.parametrize(
    "pieces", [[(0, 61), (60, 120)], [(40, 120), (0, 90)], [(0, 50), (80, 120), (30, 80)], [(0, 120), (0, 120)]]
)
def test_downloads_that_overlap_are_one_record(save, pieces):
    frames = [FRAME[start:stop].iloc[:, :: -1 if n else 1].copy() for n, (start, stop) in enumerate(pieces)]
    frames[0].loc[frames[0].index.intersection(frames[-1].index)[-1], "b"] = np.nan  # Only the other file has it.
    assert_is_x(observe([save(frame.to_csv(), f"flows ({n}).csv") for n, frame in enumerate(frames)]))


def test_a_revised_download_is_not_taken_for_another_site(save):
    older = FRAME[:90].copy()
    older.iloc[-2:] += 0.1
    files = [save(older.to_csv(), "older.csv"), save(FRAME[30:].to_csv(), "newer.csv")]
    with pytest.raises(InputError, match="repeats 58 rows of another file, but has other values at 2 times"):
        observe(files)
    assert observe(files, options=ReadOptions(combine="join")).series.x.shape == (60, 6)


def test_sites_that_share_their_dry_days_stay_sites(save):
    rain = (FRAME - 1).clip(lower=0)
    files = [save(rain[name].rename("rain").to_csv(), f"{name}.csv") for name in NAMES]
    assert_is_x(observe(files), x=rain.to_numpy())
