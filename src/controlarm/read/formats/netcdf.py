"""NetCDF files, by xarray: a variable for each series along the time dimension."""

import io
import math
import re
import warnings
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from controlarm.core.arrays import Floats, Mask
from controlarm.core.errors import InputError, require_extra, unknown
from controlarm.core.text import count, listing
from controlarm.read.arrays import axis_order
from controlarm.read.dates import from_fields
from controlarm.read.formats.frames import frame_sheet
from controlarm.read.limits import OBJECT_CELLS, check_cells, check_columns, check_variables
from controlarm.read.options import ReadOptions, role
from controlarm.read.sheet import Sheet, quoted, split_names
from controlarm.read.spelling import TIME_NAME

# What the NetCDF library leaves in a cell that was never written. A file need not declare it.
_UNWRITTEN_FLOAT = 9.969209968386869e36
_UNWRITTEN = {"u2": 65535, "u4": 2**32 - 1, "i8": 2 - 2**63}
_BAD = re.compile(r"(?<!not_)(?<!no_)(bad|fail|missing|invalid|erro|reject|suspect|questionable|doubtful)", re.I)
_FLAGS_OF = re.compile(r"qc_(.+)|(.+?)_(?:qc|flags?|quality)(?:_\w+)?", re.IGNORECASE)
_NO_TIMES: dict[str, Any] = {"decode_times": False, "decode_timedelta": False}


def read_netcdf(content: bytes, source: str, options: ReadOptions) -> Sheet:
    # Without cftime, xarray can't date some files, and they would pass for files that have no dates.
    for module in ("cftime", "h5netcdf", "h5py"):
        require_extra(module, "netcdf", f"{source} is a NetCDF file, which")
    import xarray as xr

    how: dict[str, Any] = {"engine": "scipy"}
    if not content.startswith(b"CDF"):
        _check_coordinates(content, source)
        how = {"engine": "h5netcdf", "group": options.sheet, "phony_dims": "sort"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xr.SerializationWarning)  # About attributes that bend the conventions.
        with xr.open_dataset(io.BytesIO(content), mask_and_scale=False, **_NO_TIMES, **how) as data:
            return _sheet(data, source, options)


def _check_coordinates(content: bytes, source: str) -> None:
    """xarray unpacks coordinates and text as it opens a file."""
    import h5py

    cells = []

    def visit(_: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and (node.is_scale or node.dtype.kind not in "biuf"):
            cells.append(
                (node.size or 0) * (OBJECT_CELLS if node.dtype.hasobject else math.ceil(node.dtype.itemsize / 8))
            )

    with h5py.File(io.BytesIO(content), "r") as file:
        file.visititems(visit)
    check_cells(source, sum(cells))


def _sheet(data: Any, source: str, options: ReadOptions) -> Sheet:
    bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
    arrays = {str(n): a for n, a in data.data_vars.items() if a.ndim and a.dtype.kind in "biuf" and n not in bounds}
    if not arrays:
        raise InputError(f"{source} has no variable of numbers. If they are in a group, name it with --sheet.")
    time, episode = _dimensions(data, max(arrays.values(), key=lambda array: array.size), source, options)
    clock = options.time if options.time in data.variables else time
    along = {name: array for name, array in arrays.items() if time in array.dims and name != clock}
    wanted = split_names(options.columns, along)
    asked = {n: a for n, a in along.items() if any(item == n or item.startswith(f"{n}.") for item in wanted)}
    beside = _ancillaries(along)
    ancillary = list(dict.fromkeys(name for names in beside.values() for name in names))
    chosen = asked or {name: array for name, array in along.items() if name not in ancillary}
    rows = {name: data.sizes[name] for name in (episode, time) if name}
    widths = [math.prod(size for name, size in a.sizes.items() if name not in rows) for a in chosen.values()]
    check_columns(source, sum(widths))
    check_variables(len(chosen))
    check_cells(source, (sum(widths) + len(rows)) * math.prod(rows.values()))

    names, blocks = [], []
    notes = [f"Left out, as they describe other variables: {quoted(ancillary)}."] if ancillary and not asked else []
    invalid: dict[str, int] = {}
    stored = {name: array.variable.load() for name, array in chosen.items()}
    unpacked = _decoded(stored, **_NO_TIMES)
    for name, array in chosen.items():
        others = [dimension for dimension in array.dims if dimension not in rows]
        flags = [along[other] for other in beside[name]]
        values, invalid[name] = _measured(stored[name], unpacked[name].values, flags, options.seek_codes)
        whole = values.set_dims({**rows, **array.sizes}).transpose(*rows, *others)
        blocks.append(np.asarray(whole, np.float64).reshape(math.prod(rows.values()), -1))
        labels = [_labels(data, dimension) for dimension in others if data.sizes[dimension] > 1]
        bare = len(chosen) == 1 and len(labels) == 1 and not asked and not labels[0][0].isdigit()
        names += [".".join(parts if bare else (name, *parts)) for parts in product(*labels)]
    if not names:
        raise InputError(f'{source} has no variable along "{time}". Name the dimension of time with --time.')
    if marked := [name for name in invalid if invalid[name]]:
        cells = count(sum(invalid.values()), "value")
        notes.append(
            f"Taken as missing: {cells} in {quoted(marked)}, outside the file's valid range or flagged as bad."
        )
    frame, calendar = pd.DataFrame(np.hstack(blocks), columns=names, copy=False), ""
    if episode:
        frame.insert(0, options.episode or "episode", np.arange(rows[episode]).repeat(rows[time]), True)
    if clock in data.variables:
        stamps, calendar = _times(data[clock].variable.to_base_variable(), source)
        notes += [f'Time is counted in "{calendar}".'] if calendar and stamps.dtype.kind != "M" else []
        frame.index = pd.Index(np.tile(stamps, rows[episode] if episode else 1), name=clock)
    elif options.time == clock:
        frame.index = pd.Index(np.tile(np.arange(rows[time]), rows[episode] if episode else 1), name=clock)
    if rest := [name for name in arrays if name not in along and name != clock]:
        notes.append(f'Left out, as they don\'t run along "{time}": {quoted(rest)}.')
    sheet = frame_sheet(frame, source)
    return replace(sheet, notes=(*notes, *sheet.notes), calendar=calendar)


def _ancillaries(arrays: dict[str, Any]) -> dict[str, list[str]]:
    """For each variable, those that hold its quality flags or its errors."""
    found = {name: str(array.attrs.get("ancillary_variables", "")).split() for name, array in arrays.items()}
    for name, array in arrays.items():
        if "flag_meanings" in array.attrs and (flagged := _FLAGS_OF.fullmatch(name)):
            found.get(flagged[1] or flagged[2], []).append(name)
    return {
        name: [n for n in others if n != name and n in arrays and set(arrays[n].dims) <= set(arrays[name].dims)]
        for name, others in found.items()
    }


def _decoded(variables: dict[str, Any], **how: Any) -> Any:
    import xarray as xr

    return xr.decode_cf(xr.Dataset(variables), decode_coords=False, **how).variables


def _measured(stored: Any, values: Floats, flags: list[Any], check: bool) -> tuple[Any, int]:
    """The unpacked values, with NaN where the file says that there is none; and how many of those were no mere fill."""
    declared = not np.isnan(stored.attrs.get("_FillValue", np.nan))
    fills = [_UNWRITTEN_FLOAT] + ([] if declared else [-2147483647, _UNWRITTEN.get(stored.dtype.str[1:], -32767)])
    missing = np.isin(stored.data, fills) | np.isnan(values)
    bad = missing.copy()
    if check:
        bad |= _out_of_range(stored, values)
        for flag in flags:
            bad |= flag.variable.copy(data=_flagged_bad(flag)).set_dims(dict(stored.sizes)).data
    values = np.where(bad, np.nan, values) if bad.any() else values
    return stored.copy(deep=False, data=values), int(np.count_nonzero(bad & ~missing))


def _out_of_range(stored: Any, values: Floats) -> Mask:
    """xarray leaves the valid range to its caller."""
    attrs, outside = stored.attrs, np.zeros(values.shape, bool)
    limits = np.ravel(attrs.get("valid_range", (None, None)))
    low, high = attrs.get("valid_min", limits[0]), attrs.get("valid_max", limits[-1])
    for limit, beyond in ((low, np.less), (high, np.greater)):
        if isinstance(limit, np.integer) and stored.dtype.kind in "iu":  # The limit is packed as the values are.
            kind = f"u{stored.dtype.itemsize}" if attrs.get("_Unsigned") == "true" else None
            outside |= beyond(stored.data.astype(kind), limit.astype(kind)) if kind else beyond(stored.data, limit)
        elif isinstance(limit, np.number):
            outside |= beyond(values, limit)
    return outside


def _flagged_bad(flag: Any) -> Mask:
    masks, codes = (np.atleast_1d(flag.attrs.get(key, ())) for key in ("flag_masks", "flag_values"))
    meanings, bad = str(flag.attrs.get("flag_meanings", "")).split(), np.zeros(flag.shape, bool)
    for at, meaning in enumerate(meanings[: max(len(masks), len(codes))]):
        if _BAD.search(meaning):
            bits = np.nan_to_num(flag.values).astype(np.int64) & int(masks[at]) if len(masks) else flag.values
            bad |= bits == codes[at] if len(codes) else bits != 0
    return bad


def _dimensions(data: Any, largest: Any, source: str, options: ReadOptions) -> tuple[str, str | None]:
    """The dimension of time, and that of the episodes if there is one."""
    names = [str(name) for name in data.sizes]
    episode = options.episode if options.episode in names else None
    episode = episode or next((name for name in largest.dims if role(name) == "episode"), None)
    if options.axes:
        *episodes, time, _ = (largest.dims[at] for at in axis_order(largest.shape, options.axes, source))
        return time, next(iter(episodes), None)
    if options.time and options.time.lower() != "none":
        if options.time in data.variables and data[options.time].ndim == 1:
            return data[options.time].dims[0], episode
        if options.time not in names:
            raise InputError(f"{source}: {unknown('dimension', options.time, names)}")
        return options.time, episode
    dated = [v.dims[0] for v in data.variables.values() if v.ndim == 1 and " since " in str(v.attrs.get("units"))]
    named = [name for name in names if TIME_NAME.fullmatch(name) or role(name) == "time"]
    for found in (dated, named, largest.dims):
        found = [name for name in dict.fromkeys(found) if name in largest.dims and data.sizes[name] > 1]
        if len(found) == 1:
            return found[0], None if episode == found[0] else episode
    shape = listing(f"{name} ({size:,})" for name, size in largest.sizes.items())
    raise InputError(f'{source}: "{largest.name}" has the dimensions {shape}. Name the one that is time with --time.')


def _times(variable: Any, source: str) -> tuple[Any, str]:
    """Dates, and "noleap" if they skip 29 February; or else a count, and what it counts since when."""
    import cftime

    units, numbers = str(variable.attrs.get("units", "")), _decoded({"t": variable}, **_NO_TIMES)["t"].values
    if " since " not in units:
        return numbers, ""
    if origin := re.match(r"(month|year)s since (\d+)-(\d+)", units):  # cftime refuses units that vary in length.
        months = np.floor(int(origin[3]) - 1 + numbers * (12 if origin[1] == "year" else 1) + 1e-3)
        dates = from_fields(int(origin[2]) + months // 12, months % 12 + 1, np.ones(len(months)))
        return (dates, "") if np.diff(months).all() and not np.isnat(dates).any() else (numbers, units)
    calendar = str(variable.attrs.get("calendar", "standard")).lower()
    if calendar not in ("standard", "gregorian", "proleptic_gregorian"):
        check_cells(source, OBJECT_CELLS * len(numbers))
    try:
        stamps = _decoded({"t": variable}, decode_timedelta=False)["t"].values
    except (ValueError, OverflowError):
        return numbers, units
    if stamps.dtype.kind == "M":
        return pd.DatetimeIndex(stamps).round("ms").to_numpy(), ""
    days, calendar = cftime.date2num(stamps, "days since 1970-01-01").astype(np.float64), stamps[0].calendar
    monthly = np.abs(np.diff(days)).min(initial=np.inf) >= 28
    year, month, day = np.array([(stamp.year, stamp.month, stamp.day) for stamp in stamps], float).T
    dates = from_fields(year, month, np.ones(len(day)) if monthly else day)
    if np.isnat(dates).any() or (calendar == "360_day" and not monthly):  # It has a 30 February.
        return days, f"days since 1970-01-01 in the {calendar} calendar"
    clock = np.round(days % 1 * 86_400 * (not monthly)).astype("timedelta64[s]")
    return dates + clock, calendar if calendar == "noleap" else ""


def _labels(data: Any, dimension: str) -> list[str]:
    """The names along a dimension: its own coordinate, or else one of text such as the stations' names."""
    texts = [v for v in data.variables.values() if v.dims == (dimension,) and v.dtype.kind in "OSU"]
    labels = (data[dimension] if dimension in data.variables or not texts else texts[0]).to_numpy()
    return [label.decode(errors="replace").strip() if isinstance(label, bytes) else str(label) for label in labels]
