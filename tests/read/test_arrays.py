"""Arrays with their axes in any order, and MATLAB and NetCDF files."""

import re
import sys
from itertools import permutations

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat
from typer.testing import CliRunner

import controlarm as ca
from controlarm import InputError
from controlarm.cli.main import build
from controlarm.read import limits
from controlarm.read.formats.detect import parse
from controlarm.read.inputs import observe, read_raw
from controlarm.read.options import ReadOptions

NOISE = np.random.default_rng(0).normal(size=(4, 61, 3))
TRIALS = NOISE[:, 1:] + NOISE[:, :-1, :1] * [0, 0.9, 0]  # (trial, time, channel), with x0 → x1 at lag 1
X = TRIALS[0]
DAYS = pd.date_range("2021-01-01", periods=60)


def assert_trials(observed):
    np.testing.assert_array_equal(observed.series.x, TRIALS.reshape(-1, 3))
    assert observed.recording.tolist() == np.repeat(range(4), 60).tolist()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_axes_names_any_order(tmp_path, order):
    options = ReadOptions(axes=",".join(("trial", "time", "channel")[axis] for axis in order))
    np.save(tmp_path / "trials.npy", TRIALS.transpose(order))
    assert_trials(observe(tmp_path / "trials.npy", options=options))
    assert_trials(observe(TRIALS.transpose(order), options=options))


@pytest.mark.parametrize("array", [TRIALS.transpose(0, 2, 1), X.T])
def test_the_refusal_of_misplaced_time_names_the_flag_that_works(tmp_path, array):
    np.save(tmp_path / "trials.npy", array)
    with pytest.raises(InputError, match=re.escape(f"shape {array.shape}")) as refusal:
        observe(tmp_path / "trials.npy")
    axes = re.search(r"--axes (\S+)", str(refusal.value))[1]
    first = ca.discover(tmp_path / "trials.npy", "ols", read={"axes": axes}).to_frame().iloc[0]
    assert first[:3].tolist() == ["x0", "x1", 1]


def test_the_new_flags_reach_the_reader(tmp_path):
    np.save(tmp_path / "turned.npy", X.T)
    done = CliRunner().invoke(build(), ["card", "new", str(tmp_path / "turned.npy"), "--axes", "channel,time"])
    assert '"x2"' in done.stdout
    assert '"x3"' not in done.stdout


def test_each_episode_of_a_list_is_turned():
    observed = observe([trial.T for trial in TRIALS], options=ReadOptions(axes="channel,time"))
    assert_trials(observed)
    assert observed.series.names == ("x0", "x1", "x2")


def test_intervened_turns_with_the_data():
    marks = TRIALS > 2
    options = ReadOptions(axes=("episode", "variable", "time"))
    observed = observe(TRIALS.transpose(0, 2, 1), None, marks.transpose(0, 2, 1), options)
    np.testing.assert_array_equal(observed.series.intervened, marks.reshape(-1, 3))


@pytest.mark.parametrize(
    ("axes", "message"), [("time,time", "name each axis"), ("a,b", "name each axis"), ("variable,time", "names 2 axes")]
)
def test_axes_that_do_not_fit_are_refused(axes, message):
    with pytest.raises(InputError, match=message):
        observe(TRIALS, options=ReadOptions(axes=axes))


def save_hdf5(path, variables):
    """As MATLAB lays out version 7.3."""

    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for field, member in value.items():
                put(node, field, member)
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=np.array([[ord(letter)] for letter in value], "u2")), "char"
        elif value.dtype == object:
            store = group.file.require_group("#refs#")
            cells = [[put(store, f"{name}{index}", cell).ref] for index, cell in enumerate(value)]
            node, kind = group.create_dataset(name, data=cells, dtype=h5py.ref_dtype), "cell"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def cells(*items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


@pytest.fixture(params=["5", "7", "7.3"])
def matlab(request, tmp_path):
    def matlab(variables, **options):
        path = tmp_path / "data.mat"
        if request.param == "7.3":
            save_hdf5(path, variables)
        else:
            savemat(path, variables, do_compression=request.param == "7")
        return observe(path, options=ReadOptions(**options))

    return matlab


LABELS = cells("Fz", "Cz", "Öz")
MATLAB = {
    "a matrix beside its graph": ({"X": X, "A": np.eye(3), "fs": np.array([250.0])}, ("x0", "x1", "x2")),
    "vectors": ({"a": X[:, 0], "b": X[:, 1:2], "c": X[:, 2], "t": np.arange(60) / 10}, ("a", "b", "c")),
    "a struct with labels": ({"eeg": {"data": X, "labels": LABELS, "note": "rest"}}, tuple(LABELS)),
    "turned, with a time": ({"data": X.T, "time": np.arange(60.0), "labels": LABELS}, tuple(LABELS)),
}


@pytest.mark.parametrize("kind", MATLAB)
def test_matlab_files(matlab, kind):
    variables, names = MATLAB[kind]
    series = matlab(variables).series
    assert (series.names, series.episode) == (names, None)
    np.testing.assert_array_equal(series.x, X)


def test_matlab_dates_trials_and_choices(matlab):
    assert "from 2021-01-01 to 2021-03-01" in matlab({"x": X, "time": 738_157.0 + np.arange(60)}).notes[0]
    assert_trials(matlab({"x": TRIALS.transpose(2, 1, 0)}, axes="channel,time,trial"))
    assert_trials(matlab({"data": {"trial": cells(*TRIALS.transpose(0, 2, 1))}}, axes="channel,time"))
    with pytest.raises(InputError, match=r"one and two\. Choose one with --sheet"):
        matlab({"one": X, "two": -X})
    np.testing.assert_array_equal(matlab({"one": X, "two": -X}, sheet="two").series.x, -X)
    with pytest.raises(InputError, match="no array of numbers"):
        matlab({"note": "nothing here"})


def test_matlab_version_4(tmp_path):
    savemat(tmp_path / "old.mat", {"x": X}, format="4")
    np.testing.assert_array_equal(observe(tmp_path / "old.mat").series.x, X)


@pytest.fixture(params=["scipy", "h5netcdf"])
def netcdf(request, tmp_path):
    def netcdf(data, encoding=None, **options):
        data.to_netcdf(tmp_path / "data.nc", engine=request.param, encoding=encoding)
        return read_raw(tmp_path / "data.nc", options=ReadOptions(**options))

    return netcdf


SERIES = xr.Dataset({name: ("time", X[:, k]) for k, name in enumerate("abc")}, {"time": DAYS})
STATIONS = xr.Dataset({"flow": (("station", "time"), X.T)}, {"time": DAYS, "station": [*"abc"]})
NETCDF = {
    "series": SERIES,
    "stations": STATIONS,
    "stations named apart": STATIONS.drop_vars("station").assign(station_name=("station", [*"abc"])),
    "one grid point": SERIES.expand_dims(lat=[48.0], lon=[11.0]),
    "another name for time": SERIES.rename(time="valid").assign(height=("level", [2.0, 10.0])),
    "bounds": SERIES.assign(time_bnds=(("time", "nv"), np.c_[DAYS, DAYS])).assign_coords(
        time=("time", DAYS, {"bounds": "time_bnds"})
    ),
}


@pytest.mark.filterwarnings("ignore:Variable time has datetime type")
@pytest.mark.parametrize("kind", NETCDF)
def test_netcdf_files(netcdf, kind):
    raw = netcdf(NETCDF[kind])
    assert raw.names == ("a", "b", "c")
    np.testing.assert_array_equal(raw.values, X)
    np.testing.assert_array_equal(raw.time, DAYS)


def test_netcdf_fill_values_and_packing(netcdf):
    data = SERIES.copy(deep=True)
    data["a"][3], data["b"][5] = np.nan, 9.969209968386869e36
    values = netcdf(data, {"a": {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -200}}).values
    assert np.argwhere(np.isnan(values)).tolist() == [[3, 0], [5, 1]]
    np.testing.assert_allclose(values[6:], X[6:], atol=0.001)


def test_netcdf_choices(netcdf):
    both = STATIONS.assign(rain=-STATIONS["flow"])
    assert netcdf(both).names == ("flow.a", "flow.b", "flow.c", "rain.a", "rain.b", "rain.c")
    assert netcdf(both, columns="rain.c,flow.a").names == ("rain.c", "flow.a")
    assert netcdf(both, columns="rain").names == ("rain.a", "rain.b", "rain.c")
    assert netcdf(both, episode="station").names == ("flow", "rain")
    assert_trials(netcdf(xr.Dataset({"v": (("channel", "trial", "time"), TRIALS.transpose(2, 0, 1))})).observed())

    unnamed = xr.Dataset({"v": (("p", "q"), X)})
    with pytest.raises(InputError, match=r"p \(60\) and q \(3\). Name the one that is time with --time"):
        netcdf(unnamed)
    for options in ({"time": "p"}, {"axes": "time,variable"}):
        np.testing.assert_array_equal(netcdf(unnamed, **options).values, X)


@pytest.mark.parametrize(
    ("time", "attributes"),
    [
        (np.arange(60) * 30 + 15, {"units": "days since 1850-01-01", "calendar": "360_day"}),
        (np.arange(60) + 0.5, {"units": "months since 1960-01-01"}),
    ],
)
def test_netcdf_calendars_of_models(netcdf, time, attributes):
    raw = netcdf(SERIES.assign_coords(time=("time", time, attributes)))
    np.testing.assert_array_equal(raw.values, X)
    assert not raw.after_gap.any()


@pytest.mark.parametrize(
    "save",
    [
        lambda path: savemat(path, {"x": X}, do_compression=True),
        lambda path: save_hdf5(path, {"x": X}),
        lambda path: SERIES.to_netcdf(path, engine="scipy"),
        lambda path: SERIES.to_netcdf(path, engine="h5netcdf"),
    ],
)
def test_files_that_are_too_large_or_cut_off_are_refused(tmp_path, monkeypatch, save):
    save(path := tmp_path / "data.mat")
    content = path.read_bytes()
    for length in (40, 140, 700, len(content) - 200):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="is not a readable"):
            observe(path)
    monkeypatch.setattr(limits, "MAX_FILE_CELLS", 100)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        parse(content, "data", ReadOptions())


def with_attributes(name, values, **attributes):
    return SERIES.assign({name: ("time", values, attributes)})


def with_cell(values, cell, dtype=float):
    return np.where(np.arange(60) == 7, cell, values).astype(dtype)


PACKED = (X[:, 0] * 1000).round()
FLAGS = {"flag_values": np.int8([1, 2, 4]), "flag_meanings": "good not_bad bad_data"}
NOT_MEASURED = {
    "range": with_attributes("a", with_cell(X[:, 0], 1999), valid_range=[-50.0, 50.0]),
    "minimum": with_attributes("a", with_cell(X[:, 0], -51), valid_min=-50.0),
    "packed range": with_attributes(
        "a", with_cell(PACKED, 9000, "i2"), scale_factor=0.001, valid_range=np.int16([-5000, 5000])
    ),
    "packed, with the range in units": with_attributes(
        "a", with_cell(PACKED, 9000, "i2"), scale_factor=0.001, valid_max=5.0
    ),
    "unsigned": with_attributes(
        "a",
        with_cell(PACKED + 32_000, 65_533, "u2").view("i2"),
        _Unsigned="true",
        scale_factor=0.001,
        add_offset=-32.0,
        valid_range=np.int16([0, -6]),
    ),
    "packed default fill": with_attributes("a", with_cell(PACKED, -32767, "i2"), scale_factor=0.001),
    "flags by name": with_attributes("a_qc", with_cell([1, 2] * 30, 4, "i1"), **FLAGS),
    "bits": with_attributes(
        "status", with_cell([0, 1] * 30, 3, "i1"), flag_masks=np.int8([1, 2]), flag_meanings="night sensor_failure"
    ).assign(a=SERIES["a"].assign_attrs(ancillary_variables="status")),
}


@pytest.mark.parametrize("kind", NOT_MEASURED)
def test_netcdf_values_that_the_file_calls_invalid_are_missing(netcdf, kind):
    raw = netcdf(NOT_MEASURED[kind])
    assert raw.names == ("a", "b", "c")
    np.testing.assert_allclose(raw.values, np.column_stack([with_cell(X[:, 0], np.nan), X[:, 1:]]), atol=0.001)


def test_missing_none_keeps_values_outside_the_valid_range(netcdf):
    assert 'Taken as missing: 1 value in "a"' in " ".join(netcdf(NOT_MEASURED["range"]).notes)
    assert netcdf(NOT_MEASURED["range"], missing="none").values[7, 0] == 1999


def counted(tmp_path, name, time, units, calendar):
    SERIES[[name]].assign_coords(time=("time", time, {"units": units, "calendar": calendar})).to_netcdf(
        tmp_path / f"{name}.nc", engine="scipy"
    )
    return tmp_path / f"{name}.nc"


@pytest.mark.parametrize(
    ("unit", "calendar", "year", "step", "first"),
    [
        ("days", "noleap", 365, 1, "2004-01-11"),  # The record runs over 29 February 2004.
        ("hours", "365_day", 8760, 24, "2004-01-11"),
        ("days", "360_day", 360, 1, "12250"),
        ("days", "360_day", 360, 30, "2004-11-01"),
        ("months", "standard", 12, 1, "2004-11-01"),
    ],
)
def test_netcdf_files_that_count_from_different_years_join_on_the_date(tmp_path, unit, calendar, year, step, first):
    steps = step * np.arange(10.0, 70)
    one = counted(tmp_path, "a", steps + year, f"{unit} since 2003-01-01", calendar)
    observed = observe([one, counted(tmp_path, "b", steps, f"{unit} since 2004-01-01", calendar)])
    np.testing.assert_array_equal(observed.series.x, X[:, :2])
    assert observed.series.episode is None
    assert f"from {first} to" in observed.notes[0]


def test_counts_from_origins_that_cannot_be_compared_do_not_join(tmp_path):
    files = [counted(tmp_path, name, np.arange(60), f"steps since start of {name}", "none") for name in "ab"]
    with pytest.raises(InputError, match="one calendar and one origin"):
        observe(files)


def test_eeglab_has_channel_time_trial(matlab):
    about = {"nbchan": np.array([3.0]), "pnts": np.array([60.0]), "times": np.arange(60.0), "icawinv": np.eye(20)}
    assert_trials(matlab({"EEG": {"data": TRIALS.transpose(2, 1, 0), **about}}))
    np.testing.assert_array_equal(matlab({"data": X.T, **about}).series.x, X)
    with pytest.raises(InputError, match=r"keeps its data in rest\.fdt"):
        matlab({"EEG": {"data": "rest.fdt", **about}})


def test_eeglab_names_its_channels(tmp_path):
    places = np.array([(label, 1.5) for label in LABELS], [("labels", object), ("theta", object)])
    savemat(tmp_path / "rest.set", {"EEG": {"data": X.T, "nbchan": 3, "pnts": 60, "chanlocs": places}})
    assert observe(tmp_path / "rest.set").series.names == tuple(LABELS)


def test_three_axes_in_matlab_are_told_by_the_file_or_asked_for(matlab):
    data = TRIALS.transpose(2, 1, 0)
    assert_trials(matlab({"x": data, "labels": LABELS, "time": np.arange(60.0)}))
    with pytest.raises(InputError, match="--axes channel,time,trial"):
        matlab({"x": data})


@pytest.mark.parametrize(
    ("absent", "extra", "save"),
    [
        ("h5py", "matlab", lambda path: save_hdf5(path, {"x": X})),
        ("h5py", "netcdf", lambda path: SERIES.to_netcdf(path, engine="h5netcdf")),
        ("h5netcdf", "netcdf", lambda path: SERIES.to_netcdf(path, engine="h5netcdf")),
        ("cftime", "netcdf", lambda path: SERIES.to_netcdf(path, engine="scipy")),
    ],
)
def test_a_format_without_its_extra_is_refused_with_the_command(tmp_path, monkeypatch, absent, extra, save):
    save(path := tmp_path / "data.mat")
    monkeypatch.setitem(sys.modules, absent, None)
    with pytest.raises(InputError, match=rf'data\.mat is a .* run: pip install "\.\[{extra}\]"$'):
        observe(path)
    savemat(path, {"x": X})  # Versions up to 7 need no extra.
    np.testing.assert_array_equal(observe(path).series.x, X)
