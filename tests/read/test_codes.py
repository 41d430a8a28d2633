"""A repeated value far from the rest is named as a likely code, wherever the data comes from."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import controlarm as ca
from controlarm.read.codes import Code, extremes, likely_codes
from controlarm.read.inputs import read_raw
from controlarm.read.options import ReadOptions

ROWS = 400
MEASURED = {
    "normal": lambda rng: rng.normal(20, 2, ROWS),
    "rounded": lambda rng: rng.normal(20, 2, ROWS).round(),
    "heavy tails": lambda rng: rng.standard_t(2, ROWS).round(1),
    "skewed": lambda rng: rng.lognormal(5, 0.8, ROWS).round(),
    "rain": lambda rng: (rng.gamma(0.6, 8, ROWS) * (rng.random(ROWS) < 0.4)).round(1),
    "saturated": lambda rng: rng.normal(90, 10, ROWS).clip(None, 100),
    "a pump at rest": lambda rng: rng.normal(50, 1, ROWS) * (rng.random(ROWS) < 0.6),
    "rare alarms": lambda rng: 1.0 * (rng.random(ROWS) < 0.01),
    "two levels": lambda rng: 230.0 * (rng.random(ROWS) < 0.1),
    "small counts": lambda rng: 1.0 * rng.poisson(0.1, ROWS),
    "counts with bursts": lambda rng: np.where(rng.random(ROWS) < 0.02, 30.0, rng.poisson(1, ROWS)),
    "a few settings": lambda rng: rng.choice([0, 0.1, 0.2, 5], ROWS),
    "constant": lambda rng: np.full(ROWS, -200.0),
    "empty": lambda rng: np.full(ROWS, np.nan),
}


@pytest.mark.parametrize("kind", MEASURED)
def test_measured_values_hold_no_code(kind):
    rng = np.random.default_rng(0)
    assert likely_codes(np.column_stack([MEASURED[kind](rng) for _ in range(50)])) == ()


@pytest.mark.parametrize(
    ("kind", "code", "cells"),
    [
        ("normal", -200, 20),
        ("normal", -200, 2),
        ("normal", -200, 360),
        ("normal", -1, 20),
        ("normal", 0, 20),
        ("normal", 6999, 5),
        ("normal", 9.969209968386869e36, 5),
        ("normal", -999, 1),
        ("skewed", -200, 20),
        ("rain", -9.9, 20),
        ("small counts", -999, 20),
    ],
)
def test_a_code_is_found(kind, code, cells):
    column = MEASURED[kind](np.random.default_rng(0))
    column[30 : 30 + cells], column[5] = code, np.nan
    assert likely_codes(column[:, None]) == (Code(0, code, cells),)


def test_one_outlier_is_no_code_unless_another_column_shows_that_it_is():
    x = np.random.default_rng(0).normal(size=(ROWS, 2))
    x[7, 0] = -200
    assert likely_codes(x) == ()
    x[10:15, 1] = -200
    assert likely_codes(x) == (Code(0, -200, 1), Code(1, -200, 5))


def test_several_codes_in_one_column_of_a_long_record():
    x = np.random.default_rng(0).normal(size=(100_000, 2))
    x[[5, 99_000], 1], x[50:53, 1], x[[9, 70_000], 1] = -777, -778, 8888
    assert likely_codes(x) == (Code(1, -778, 3), Code(1, -777, 2), Code(1, 8888, 2))


@given(st.integers(0, 999), st.permutations(range(3)))
def test_the_order_of_rows_and_columns_does_not_matter(seed, order):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(50, 3))
    x[:4, 0] = -200
    assert likely_codes(rng.permutation(x)[:, order]) == (Code(order.index(0), -200, 4),)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (101, 3), (20_011, 7), (40, 1500)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_extremes_agree_with_numpy(shape, order):
    x = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    x[-1, 0], x[0, -1] = 9, np.nan
    np.testing.assert_array_equal(extremes(x), [x.min(axis=0), x.max(axis=0)])


def test_arrays_frames_and_files_get_the_note_and_the_same_scores(tmp_path):
    x = np.random.default_rng(0).normal(20, 2, (ROWS, 3)).round(2)
    x[40:50, :2] = -200
    frame = pd.DataFrame(x, columns=["x0", "x1", "x2"])
    frame.to_csv(tmp_path / "air.csv", index=False)
    measured = ca.discover(x, "ols", read={"missing": "none"})
    assert "code" not in " ".join(measured.notes)
    for data in (x, frame, tmp_path / "air.csv"):
        scores = ca.discover(data, "ols")
        assert '-200 (20 cells in "x0" and "x1")' in scores.notes[-1]
        np.testing.assert_allclose(scores.values, measured.values)
        cleaned = read_raw(data).without_codes()
        np.testing.assert_array_equal(np.isnan(cleaned.values), x == -200)
        np.testing.assert_array_equal(cleaned.values, read_raw(data, options=ReadOptions(missing=-200)).values)
    assert (x == -200).sum() == 20


def test_the_shortcut_for_small_tables_hides_no_code(monkeypatch):
    rng, tables = np.random.default_rng(0), []
    for _ in range(200):
        tables.append(x := rng.normal(size=(60, 3)))
        for value in rng.choice([-999, 200, np.nan, 9], rng.integers(3)):
            x[rng.choice(60, rng.integers(1, 5)), rng.integers(3)] = value
    quick = [likely_codes(x) for x in tables]
    monkeypatch.setattr("controlarm.read.codes._FEW_CELLS", 0)
    assert quick == [likely_codes(x) for x in tables]
    assert 50 < sum(map(bool, quick)) < 150
