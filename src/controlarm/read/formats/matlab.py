"""MATLAB's `.mat` files: by SciPy up to version 7, and by h5py for version 7.3, which is HDF5."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from controlarm.core.errors import InputError, require_extra, unknown
from controlarm.core.text import listing
from controlarm.read.dates import from_seconds
from controlarm.read.formats.frames import array_sheet, frame_sheet
from controlarm.read.limits import OBJECT_CELLS, check_bytes, check_cells
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import Sheet, distinct, quoted
from controlarm.read.spelling import TIME_NAME

Array = NDArray[Any]
# What a file holds under a name: numbers, a cell array of matrices, or a list of strings.
Member = Array | tuple[Array, ...] | list[str]

_DATENUM_1970 = 719_529
_DOMINANT = 5  # An array this many times the size of any other is the data.
_DEEPEST = 8  # structs within structs
_MATRIX, _COMPRESSED = 14, 15  # types of element, in versions 5 to 7
_WITHOUT_SHAPE = (5, 17)  # classes of array: a sparse one is smaller than its shape, and an object has none
_CHUNK = 1 << 24
_NUMERIC = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def read_matlab(content: bytes, source: str, options: ReadOptions) -> Sheet:
    members = dict(_from_hdf5(content, source) if content.startswith(b"MATLAB 7.3") else _from_scipy(content, source))
    sizes = {name: _size(member) for name, member in members.items() if _size(member) > 1}
    check_cells(source, sum(sizes.values()))
    if not sizes:
        raise InputError(
            f"{source} holds no array of numbers. Only MATLAB can open a table or a timetable: "
            "save it with writetable, or save table2array of it."
        )
    vectors = {name: m for name, m in members.items() if name in sizes and isinstance(m, np.ndarray) and m.ndim == 1}
    if options.sheet and options.sheet not in sizes:
        raise InputError(f"{source}: {unknown('array', options.sheet, sizes)}")
    eeglab = _eeglab_data(members, source)
    chosen = options.sheet or eeglab or _the_data(sizes, vectors, source)
    if chosen in vectors:
        used = [name for name, vector in vectors.items() if len(vector) == sizes[chosen]]
        sheet = Sheet(source, {}, np.arange(sizes[chosen]))
        beside = used
    else:
        timed = {len(vector) for name, vector in vectors.items() if TIME_NAME.fullmatch(_field(name))}
        axes = options.axes or _axes(members[chosen], timed, chosen == eeglab, members, source)
        sheet = _named(_matrix_sheet(members[chosen], source, axes), members)
        beside = [name for name, vector in vectors.items() if len(vector) == len(sheet.lines)]
        beside = [name for name in beside if not (options.sheet or eeglab) or TIME_NAME.fullmatch(_field(name))]
        used = [chosen, *beside]
    fields = [_field(name) for name in beside]
    names = distinct([*(fields if len(set(fields)) == len(fields) else beside), *sheet.columns])[0]
    columns = [*(_column(name, vectors[name], source) for name in beside), *sheet.columns.values()]
    rest = [name for name in sizes if name not in used]
    note = f"From the MATLAB file: {quoted(used)}" + (f", and not {quoted(rest)}." if rest else ".")
    columns_by_name = dict(zip(names, columns, strict=True))
    return replace(sheet, columns=columns_by_name, lines=sheet.lines + 1, notes=(note, *sheet.notes))


def _the_data(sizes: dict[str, int], vectors: dict[str, Array], source: str) -> str:
    """The one matrix that dwarfs the others, or else one of the longest vectors."""
    first, *others = sorted(sizes, key=sizes.__getitem__, reverse=True)
    rivals = [name for name in others if name not in vectors and _DOMINANT * sizes[name] > sizes[first]]
    if rivals:
        named = listing([first, *rivals[:5]])
        raise InputError(f"{source} holds several arrays that could be the data: {named}. Choose one with --sheet.")
    return first


def _eeglab_data(members: dict[str, Member], source: str) -> str | None:
    """The name of the recording, if the file holds one of EEGLAB's structs."""
    for prefix in (name.removesuffix("nbchan") for name in members if _field(name) == "nbchan"):
        if isinstance(data := members.get(f"{prefix}data"), list):
            raise InputError(f"{source} keeps its data in {listing(data)}. In EEGLAB, save it as one file.")
        if data is not None and f"{prefix}pnts" in members:
            return f"{prefix}data"
    return None


def _axes(member: Member, timed: set[int], eeglab: bool, members: dict[str, Member], source: str) -> str | None:
    """The order of an array's axes. `timed` has the lengths of the file's vectors of time."""
    if not isinstance(member, np.ndarray) or member.ndim not in (2, 3):
        return None
    if member.ndim == 2:
        return "variable,time" if eeglab or (member.shape[1] in timed and member.shape[0] not in timed) else None
    if eeglab:
        return "variable,time,episode"
    labelled = {len(names) for names in members.values() if isinstance(names, list)}
    roles = ["variable" if size in labelled else "time" if size in timed else "episode" for size in member.shape]
    if len(set(roles)) < 3:
        raise InputError(
            f"{source} holds an array of shape {member.shape}, and MATLAB has no usual order for three axes. Name "
            "them, as in --axes channel,time,trial (EEGLAB's order) or --axes trial,time,channel."
        )
    return ",".join(roles)


def _matrix_sheet(member: Any, source: str, axes: str | None) -> Sheet:
    if isinstance(member, np.ndarray):
        return array_sheet(member, source, axes)
    own = axes and ",".join(axis for axis in axes.split(",") if axis != "episode")
    sheets = [array_sheet(trial, source, own) for trial in member]
    if len({len(sheet.columns) for sheet in sheets}) > 1:
        raise InputError(f"{source}: the cells differ in their number of columns. If time runs across, give --axes.")
    columns = {name: np.concatenate([sheet.columns[name] for sheet in sheets]) for name in sheets[0].columns}
    episode = np.repeat(np.arange(len(sheets), dtype=np.float64), [len(sheet.lines) for sheet in sheets])
    return Sheet(source, {**columns, "episode": episode}, np.arange(len(episode)))


def _named(sheet: Sheet, members: dict[str, Member]) -> Sheet:
    """With the names in the file's one list of as many strings as there are variables."""
    variables = [name for name in sheet.columns if name != "episode"]
    lists = [member for member in members.values() if isinstance(member, list) and len(member) == len(variables)]
    lists = [names for names in lists if len(set(names)) == len(names) and all(names)]
    if len(lists) != 1:
        return sheet
    names = distinct([*lists[0], *list(sheet.columns)[len(variables) :]])[0]
    return replace(sheet, columns=dict(zip(names, sheet.columns.values(), strict=True)))


def _column(name: str, vector: Array, source: str) -> Any:
    """A vector as floats; as dates if it is named for time and holds MATLAB's day numbers, from 1800 to 2200."""
    (column,) = frame_sheet(vector[:, None], source).columns.values()
    dated = TIME_NAME.fullmatch(_field(name)) or _field(name).lower() in ("datenum", "dn")
    if dated and ((column > 657_000) & (column < 804_000)).all():
        return from_seconds(np.round((column - _DATENUM_1970) * 86_400, 3))
    return column


def _from_scipy(content: bytes, source: str) -> Iterator[tuple[str, Member]]:
    from scipy.io import matlab

    def walk(name: str, value: Any) -> Iterator[tuple[str, Member]]:
        if not isinstance(value, np.ndarray) or isinstance(value, matlab.MatlabOpaque | matlab.MatlabFunction):
            return
        if value.dtype.names and value.size == 1:
            for field in value.dtype.names:
                yield from walk(f"{name}.{field}", value.flat[0][field])
        elif "labels" in (value.dtype.names or ()):  # EEGLAB has a struct for each channel.
            yield from walk(f"{name}.labels", value["labels"])
        elif value.dtype == object:
            yield from _cell_array(name, [member for cell in value.ravel("F") for _, member in walk(name, cell)])
        elif value.dtype.kind == "U":
            yield name, [text.strip() for text in value.ravel().tolist()]
        elif value.dtype.kind in "biufc":
            yield name, value.squeeze()

    if content.startswith(b"MATLAB"):  # Version 4 is never compressed.
        _check_elements(content, source)
    for name, value in matlab.loadmat(io.BytesIO(content)).items():
        if not name.startswith("__"):
            yield from walk(name, value)


def _check_elements(content: bytes, source: str) -> None:
    """Refuse too many cells as soon as an array's header shows them. SciPy tells no sizes within a struct or a cell."""
    order, cells, skipped = "<" if content[126:128] == b"IM" else ">", 0, 0

    def scan(stream: pa.NativeFile) -> None:
        nonlocal cells, skipped
        while tag := stream.read(8):
            kind, size = struct.unpack(f"{order}II", tag)
            if kind == _COMPRESSED:
                scan(pa.input_stream(stream.read_buffer(size), "gzip", 1 << 16))  # It knows zlib's header too.
            elif kind == _MATRIX:  # The arrays that it holds follow in the same stream.
                cells += OBJECT_CELLS
                if size and struct.unpack(f"{order}4I", stream.read(16))[2] & 0xFF not in _WITHOUT_SHAPE:
                    length = struct.unpack(f"{order}II", stream.read(8))[1] % 1024
                    cells += math.prod(np.frombuffer(stream.read(length + -length % 8)[:length], f"{order}u4").tolist())
                check_cells(source, cells)
            elif not kind >> 16:  # Otherwise the tag itself holds the data.
                check_bytes(source, skipped := skipped + size, unpacked=True)
                for start in range(0, padded := size + -size % 8, _CHUNK):
                    stream.read(min(_CHUNK, padded - start))

    scan(pa.BufferReader(memoryview(content)[128:]))


def _from_hdf5(content: bytes, source: str) -> Iterator[tuple[str, Member]]:
    require_extra("h5py", "matlab", f"{source} is a MATLAB file of version 7.3, which")
    import h5py

    cells = 0

    def walk(name: str, node: Any, depth: int) -> Iterator[tuple[str, Member]]:
        nonlocal cells
        kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()
        if depth > _DEEPEST or "MATLAB_empty" in node.attrs or "MATLAB_sparse" in node.attrs:
            return
        if isinstance(node, h5py.Group):
            for field, child in node.items():
                if not field.startswith("#") and child is not None:
                    yield from walk(f"{name}.{field}".lstrip("."), child, depth + 1)
            return
        check_cells(
            source, cells := cells + node.size * (OBJECT_CELLS if node.dtype == object or kind == "char" else 1)
        )
        if kind == "cell" or (node.dtype == object and _field(name) == "labels"):
            parts = (part for cell in node[()].ravel() for _, part in walk(name, node.file[cell], depth + 1))
            yield from _cell_array(name, list(parts))
        elif kind == "char":
            yield name, ["".join(map(chr, row)).strip() for row in np.atleast_2d(node[()].T)]
        elif kind in _NUMERIC:  # MATLAB stores the last axis first, and a complex number as two fields.
            array = node[()].T.squeeze()
            yield name, array["real"] + 1j * array["imag"] if array.dtype.names else array

    with h5py.File(io.BytesIO(content), "r") as file:
        yield from walk("", file, 0)


def _cell_array(name: str, cells: list[Any]) -> Iterator[tuple[str, Member]]:
    if cells and all(isinstance(cell, list) for cell in cells):
        yield name, [text for cell in cells for text in cell]
    elif cells and all(isinstance(cell, np.ndarray) and cell.ndim == 2 for cell in cells):
        yield name, tuple(cells)


def _size(member: Member) -> int:
    return 0 if isinstance(member, list) else sum(a.size for a in member) if isinstance(member, tuple) else member.size


def _field(name: str) -> str:
    return name.rpartition(".")[2]
