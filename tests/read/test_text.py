"""One table, saved every way that people save it, reads as the same numbers or is refused with the cause."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm import InputError
from controlarm.read.disk import bytes_to_text
from controlarm.read.files import read_files
from controlarm.read.options import ReadOptions

NAMES = ("Rain", "Flow rate", "Höhe")
X = (np.random.default_rng(0).normal(size=(60, 3)) * [3, 900, 500] + [0, 4000, 1500]).round(2)
DAYS = pd.date_range("2021-01-20", periods=len(X))


def text(sep=",", number="{:.2f}".format, date="%Y-%m-%d", names=NAMES, x=X):
    rows = [[day.strftime(date), *map(number, row)] for day, row in zip(DAYS, x, strict=True)]
    return "".join(sep.join(row) + "\n" for row in [["date", *names], *rows])


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(".,", ",."))


def with_line(content, number, line):
    lines = content.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])


def with_cell(content, number, column, cell):
    rows = [line.split(",") for line in content.splitlines()]
    rows[number - 1][column] = cell
    return "\n".join(map(",".join, rows))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "flows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_files([path], ReadOptions(**options))

    return read


PLAIN = text()
HEADER, *ROWS = PLAIN.splitlines()
SAME = {
    "plain": PLAIN,
    "tabs": text("\t"),
    "pipes": text("|"),
    "padded": text(" , "),
    "blanks": text("   ", names=("Rain", '"Flow rate"', "Höhe")),
    "semicolons and decimal commas": text(";", lambda v: f"{v:.2f}".replace(".", ",")),
    "german thousands": text(";", german),
    "german in quotes": text(",", lambda v: f'"{german(v)}"'),
    "english thousands": text(",", '"{:,.2f}"'.format),
    "swiss thousands": text(";", lambda v: f"{v:,.2f}".replace(",", "'")),
    "french thousands": text(";", lambda v: german(v).replace(".", "\u202f")),
    "exponents": text(number="{:.8E}".format),
    "fortran exponents": text(number=lambda v: f"{v:.8E}".replace("E", "D")),
    "typographic minus": text(number=lambda v: f"{v:+.2f}".replace("-", "−")),
    "accounting": text(number=lambda v: f"(${-v:.2f})" if v < 0 else f"${v:.2f}"),
    "percent": text(number="{:.2f}%".format),
    "full-width digits": with_cell(PLAIN, 2, 1, "０．３８"),
    "windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": PLAIN.replace("\n", "\r"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "decomposed accents": PLAIN.replace("ö", "o\u0308"),
    "padded with NUL": PLAIN + "\0" * 20,
    "declared separator": "sep=:\n" + text(":"),
    "title": "Flows in 2021\n\n" + PLAIN,
    "preamble with numbers": "Station,4711,,\nEast,610566,North,5380536\nExported,2021-06-01,,\n,,,\n" + PLAIN,
    "comments": "# made by a logger, v2\n" + with_line(PLAIN, 20, "# restarted"),
    "units row": with_line(PLAIN, 2, ",mm,m3/s,m"),
    "group row": ",Weather,River,\n" + PLAIN,
    "empty rows": with_line(with_line(PLAIN, 9, ""), 30, ",,,") + "\n\n,,,\n",
    "footer": PLAIN + "Total,1,2,3\n\nSource: the water board\n",
    "repeated header": with_line(PLAIN, 30, HEADER),
    "repeated row": with_line(PLAIN, 30, ROWS[3]),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in PLAIN.splitlines()),
    "newest first": "\n".join([HEADER, *ROWS[::-1]]),
    "shuffled": "\n".join([HEADER, *np.random.default_rng(1).permutation(ROWS)]),
    "pandas index": "\n".join([f",{HEADER}", *(f"{n * n},{row}" for n, row in enumerate(ROWS))]),
    "r row names": "\n".join([HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS))]),
    "text column": "\n".join([f"who,{HEADER}", *(f'"Max, the\n""elder""",{row}' for row in ROWS)]),
    "calendar columns": "\n".join([f"{HEADER},year,month", *(f"{row},2021,{row[5:7]}" for row in ROWS)]),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode(), 1),
    "xz": lzma.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("dress", SAME)
def test_every_dress_gives_the_same_series(read, dress):
    observed = read(SAME[dress])
    assert observed.series.names == NAMES
    np.testing.assert_allclose(observed.series.x, X, rtol=1e-12)
    assert observed.series.episode is None
    assert "from 2021-01-20 to 2021-03-20, at a step of 1 day" in observed.notes[0]


REFUSED = {
    "bad cell beside a blank, in the first row": (
        with_cell(with_cell(PLAIN, 2, 1, "oops"), 2, 2, ""),
        'line 2, column "Rain"',
    ),
    "unit in one cell": (with_cell(PLAIN, 14, 2, "12.4 m3"), 'line 14, column "Flow rate": "12.4 m3" is not a number'),
    "two currencies": (
        with_cell(with_cell(PLAIN, 3, 1, "$1.5"), 14, 1, "1.5 €"),
        r'line 14, column "Rain": "1.5 €" is in another currency .* in \$\.',
    ),
    "text in the first row": (with_cell(PLAIN, 2, 1, "about 3"), 'line 2, column "Rain": "about 3" is not a number'),
    "text in the last row": (with_cell(PLAIN, 61, 3, "#DIV/0!"), 'line 61, column "Höhe"'),
    "infinity": (with_cell(PLAIN, 2, 1, "inf"), 'line 2, column "Rain": "inf" is not a finite number'),
    "line numbers count the preamble": ("Title\n\n" + with_cell(PLAIN, 5, 1, "x"), "line 7, column"),
    "other decimal mark": (with_cell(PLAIN, 8, 1, '"1,5"'), 'line 8, column "Rain": "1,5" is not a number'),
    "extra field": (with_cell(PLAIN, 8, 1, "1,5"), "line 8: 5 fields, for 4 columns"),
    "open quote": (with_cell(PLAIN, 8, 1, '"1.5'), "line 8: a quotation mark"),
    "no such day": (with_cell(PLAIN, 8, 0, "2021-02-30"), 'line 8, column "date": "2021-02-30" is not a date'),
    "no date": (with_cell(PLAIN, 8, 0, ""), "line 8: the row has values but no time"),
    "one time twice": (with_cell(PLAIN, 8, 0, "2021-01-20"), "lines 2 and 8: both are at time 2021-01-20.*--episode"),
    "missing-value code": (with_cell(PLAIN, 8, 1, "-999"), 'line 8, column "Rain".*--missing=-999'),
    "thousands or decimals": (
        text(";", lambda v: german(round(v))[:-3], x=np.abs(X)),
        "thousands separator.*--decimal",
    ),
    "name with a blank": (text(" "), "5 words for 4 columns"),
    "empty": ("", "is empty"),
    "header only": (HEADER, "no rows of data"),
    "prose": ("Dear all,\nthe data follows tomorrow.\n", "no column of numbers"),
    "web page": ("<!DOCTYPE html><html>404</html>", "a web page"),
    "json": ('[{"a": 1}]', "is JSON"),
    "old excel": (b"\xd0\xcf\x11\xe0" + bytes(500), "old or password-protected Excel"),
    "binary": (bytes(range(256)) * 9, "not text"),
    "cut-off gzip": (gzip.compress(PLAIN.encode())[:300], "not a readable compressed file"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refusal_is_one_line_with_the_place_and_the_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=message) as refusal:
        read(content)
    assert "flows.csv" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_the_flag_that_a_refusal_names_settles_it(read):
    ambiguous = REFUSED["thousands or decimals"][0]
    np.testing.assert_array_equal(read(ambiguous, decimal=",").series.x, np.abs(X).round())
    assert read(ambiguous, decimal=".").series.x[0, 1] == round(X[0, 1]) / 1000

    coded = REFUSED["missing-value code"][0]
    assert read(coded, missing=["-999"]).series.spans == ((0, 6), (6, 59))
    assert read(coded, missing=["none"]).series.x[6, 0] == -999


def test_a_bad_cell_in_a_column_that_is_not_chosen_does_no_harm(read):
    observed = read(REFUSED["unit in one cell"][0], columns=["Höhe,Rain"])
    assert observed.series.names == ("Höhe", "Rain")
    np.testing.assert_array_equal(observed.series.x, X[:, [2, 0]])


def test_an_unknown_column_gets_the_nearest_name(read):
    with pytest.raises(InputError, match='Did you mean "Rain"'):
        read(PLAIN, columns=["rian"])


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "#N/A", "NaN", "null", "-", "."])
def test_a_missing_cell_is_a_gap(read, mark):
    observed = read(with_cell(PLAIN, 12, 2, mark))
    np.testing.assert_array_equal(observed.series.x, np.delete(X, 10, axis=0))
    assert observed.series.spans == ((0, 10), (10, 59))


def test_it_says_what_it_understood(read):
    content = "Export\n" + text(";", german).replace("\n", ";ok\n")
    assert read(content.encode("cp1252")).notes == (
        "Read 60 rows of 3 variables (Rain, Flow rate, Höhe), from 2021-01-20 to 2021-03-20, at a step of 1 day.",
        "The encoding is cp1252.",
        "Fields are separated by semicolons.",
        "Skipped 1 line of titles or notes above the data.",
        "The decimal mark is a comma.",
        'Time is in "date".',
        'Left out as not numbers: "ok".',
    )


def test_a_named_encoding_is_used(read):
    names = ("Дождь", "Сток", "Уровень")
    assert read(text(names=names).encode("cp1251"), encoding="cp1251").series.names == names


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ("x0", "x1", "x2")),
        ("# a b c\n", ("a", "b", "c")),
        ("0 1 2\n", ("0", "1", "2")),
        ("a a b\n", ("a", "a (2)", "b")),
    ],
)
def test_headers_of_a_bare_matrix(read, header, names):
    observed = read(header + "".join(" ".join(map(str, row)) + "\n" for row in X))
    assert observed.series.names == names
    np.testing.assert_array_equal(observed.series.x, X)


def test_station_numbers_as_names(read):
    assert read(text(names=("4711", "815", "42"))).series.names == ("4711", "815", "42")


def test_header_line_settles_a_header_of_numbers(read):
    observed = read("450,550,650\n" + "".join(",".join(map(str, row)) + "\n" for row in X), header_line=1)
    assert (observed.series.names, observed.series.rows) == (("450", "550", "650"), 60)


def test_the_three_line_header_of_yfinance(read):
    assert read("Price,Close,Close,Close\nTicker,A,B,C\nDate,,,\n" + "\n".join(ROWS)).series.names == ("A", "B", "C")


def test_a_zip_of_one_file_is_that_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "flows.zip", "w") as archive:
        archive.writestr("flows.csv", PLAIN)
        archive.writestr("__MACOSX/._flows.csv", "junk")
    np.testing.assert_array_equal(read_files([tmp_path / "flows.zip"]).series.x, X)


def test_a_wrong_path_gets_the_nearest_file(tmp_path):
    (tmp_path / "flows.csv").write_text(PLAIN, encoding="utf-8")
    with pytest.raises(InputError, match=r"does not exist. Did you mean .*flows.csv"):
        read_files([tmp_path / "flow.csv"])
    with pytest.raises(InputError, match="is a folder"):
        read_files([tmp_path])


@given(st.integers(0, 999), st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", ".")]), st.integers(-9, 9))
def test_what_pandas_writes_reads_back_exactly(tmp_path_factory, seed, marks, power):
    x = np.random.default_rng(seed).normal(size=(25, 3)) * 10.0**power
    path = tmp_path_factory.getbasetemp() / "written.csv"
    pd.DataFrame(x, columns=list("abc")).to_csv(path, sep=marks[0], decimal=marks[1], index=bool(seed % 2))
    np.testing.assert_array_equal(read_files([path]).series.x, x)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("header", ["a,b", "t,°C,µg/m³", "Débit (m³/s);Température;€", "“a”,b–c", "±,²,½"])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_short_text_is_not_misread(header, encoding, rows):
    content = header + "\n" + "0.13,-1.52,0.64\n" * rows
    assert bytes_to_text(content.encode(encoding), "a card") == content
