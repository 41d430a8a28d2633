"""Which kind of file this is, judged by its bytes and not by its name, and its reader."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from controlarm.core.errors import InputError, unknown
from controlarm.read import limits
from controlarm.read.disk import damage, decode
from controlarm.read.formats.excel import read_excel
from controlarm.read.formats.frames import check_numpy, read_numpy, read_parquet
from controlarm.read.formats.matlab import read_matlab
from controlarm.read.formats.netcdf import read_netcdf
from controlarm.read.formats.text import check_extent, is_psl, read_delimited, read_psl
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import Sheet

ZIP = b"PK\x03\x04"
_MATLAB = (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")
_NETCDF = (b"CDF\x01", b"CDF\x02", b"\x89HDF")
_PACKERS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"CDF\x05": "NetCDF in the CDF-5 format",
    b"%PDF-": "a PDF",
}
_MARKUP = {
    r"\s*<(!doctype|html|\?xml|head|body|table)": "a web page or XML",
    r'\s*(\{\s*"|\[\s*[\[{])': "JSON",
}


def parse(content: bytes, source: str, options: ReadOptions) -> Sheet:
    """The columns in a file's `content`."""
    content = _unpacked(content, source)
    if content.startswith(ZIP):
        return _from_zip(content, source, options)
    if content.startswith(b"\x93NUMPY"):
        with damage(source, "NumPy file"):
            return read_numpy(content, source, options.axes)
    if content.startswith(_MATLAB) or (source.lower().endswith(".mat") and 0 in content[:4]):  # Version 4 has no mark.
        with damage(source, "MATLAB file"):
            return read_matlab(content, source, options)
    if content.startswith(_NETCDF):
        with damage(source, "NetCDF file"):
            return read_netcdf(content, source, options)
    if content.startswith(b"PAR1"):
        with damage(source, "Parquet file"):
            return read_parquet(content, source, options.axes)
    for start, kind in _FOREIGN.items():
        if content.startswith(start):
            raise _foreign(source, kind)
    for pattern, kind in _MARKUP.items():
        if re.match(pattern, content[:1000].decode("utf-8-sig", "replace"), re.IGNORECASE):
            raise _foreign(source, kind)
    check_extent(content, source, options)
    text, encoding = decode(content, source, options.encoding)
    sheet = read_psl(text, source, Path(source).stem) if is_psl(text) else read_delimited(text, source, options)
    return sheet if encoding == "utf-8" else replace(sheet, notes=(f"The encoding is {encoding}.", *sheet.notes))


def open_zip(content: bytes, source: str) -> tuple[zipfile.ZipFile, list[str]]:
    """The archive, and its files in name order, less those that an operating system slips in."""
    with damage(source, "zip archive"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    limits.check_bytes(source, sum(member.file_size for member in archive.infolist()), unpacked=True)
    files = (member.filename for member in archive.infolist() if not member.is_dir())
    return archive, sorted(name for name in files if not re.search(r"(^|/)(\.|__MACOSX|Thumbs\.db)", name))


def _unpacked(content: bytes, source: str) -> bytes:
    opener = next((opener for start, opener in _PACKERS.items() if content.startswith(start)), None)
    if opener is None:
        return content
    if opener is gzip.open:  # It ends with its size, modulo 4 GiB; a file that was cut off ends with anything.
        stated = int.from_bytes(content[-4:], "little")
        limits.check_bytes(source, stated if stated < 1100 * len(content) else 0, unpacked=True)
    chunks, size = [], 0
    with damage(source, "compressed file"), opener(io.BytesIO(content)) as file:  # type: ignore[operator]
        while chunk := file.read(1 << 24):
            size += len(chunk)
            limits.check_bytes(source, size, unpacked=True)
            chunks.append(chunk)
    return b"".join(chunks)


def _from_zip(content: bytes, source: str, options: ReadOptions) -> Sheet:
    archive, members = open_zip(content, source)
    if "xl/workbook.xml" in members:
        with damage(source, "Excel workbook"):
            return read_excel(content, source, options)
    if "content.xml" in members or "[Content_Types].xml" in members:
        raise _foreign(source, "an office document other than .xlsx")
    names = {name.removesuffix(".npy"): name for name in members}
    names |= {PurePosixPath(name).name: name for name in members if options.sheet == PurePosixPath(name).name}
    if options.sheet is None and len(members) != 1:
        listed = ", ".join(list(names)[:3]) + (", …" if len(names) > 3 else "")
        raise InputError(f"{source} holds {len(members):,} files ({listed}). Choose one with --sheet.")
    chosen = options.sheet or next(iter(names))
    if chosen not in names:
        raise InputError(f"{source}: {unknown('member', chosen, names)}")
    with damage(source, "zip archive"), archive.open(names[chosen]) as member:
        if names[chosen].endswith(".npy"):
            check_numpy(member, f"{source}/{names[chosen]}")
        return parse(archive.read(names[chosen]), f"{source}/{names[chosen]}", replace(options, sheet=None))


def _foreign(source: str, kind: str) -> InputError:
    return InputError(f"{source} is {kind}, which controlarm doesn't read. Save it as CSV, .xlsx, Parquet or .npy.")
