"""Text files: CSV, TSV, columns set apart by blanks, and NOAA PSL's monthly indices with a line for each year."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from controlarm.core.errors import InputError
from controlarm.read.layout import to_sheet
from controlarm.read.limits import MAX_VARIABLES, check_cells, check_columns, check_variables
from controlarm.read.options import SEPARATORS, ReadOptions
from controlarm.read.sheet import HEAD_ROWS, Grid, Sheet, shown
from controlarm.read.spelling import SPACES, fluctuates, is_missing, is_value, starts_with_month
from controlarm.read.timeline import STAMP
from controlarm.read.wide import time_headings

_SAMPLE_CHARACTERS = 1_000_000
_SAMPLE_LINES = 30
_LONGEST_CELL_LINES = 20  # A quoted cell that runs on further has swallowed rows of data.
_FIRST_DATA = re.compile(r"(?m)^[ \t]*[-+.\d].*\n?.*")
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's first line
_PSL_START = re.compile(r"\s*(\d{4})[ \t]+(\d{4})[ \t]*\n\s*\1([ \t]+\S+){3}")


def read_delimited(text: str, source: str, options: ReadOptions) -> Sheet:
    declared = _DECLARED.match(text)
    if declared:
        text = text[declared.end() - 1 :]
    separator = options.separator or (declared[1] if declared else _likeliest_separator(_sample(text)))
    if separator == " ":
        text = _with_plain_comments(text)
    grid = Grid.of_rows(_quoted_rows(text, separator, source)) if '"' in text else _split(text, separator)
    sheet = to_sheet(grid, source, options, separator)
    if separator == ",":
        return sheet
    name = next((name for name, mark in SEPARATORS.items() if mark == separator), f'"{separator}"')
    return replace(sheet, notes=(f"Fields are separated by {name}s.", *sheet.notes))


def check_extent(content: bytes, source: str, options: ReadOptions) -> None:
    """Refuse too many columns or cells before the file is decoded and split."""
    sample = _sample(content[: _SAMPLE_CHARACTERS + 1].decode("latin-1").replace("\r", "\n"))
    separator = options.separator or _likeliest_separator(sample)
    rows = [line.split(separator.strip(" ") or None) for line in sample]
    columns, lines = min(map(len, rows[-3:]), default=0), content.count(b"\n") or content.count(b"\r")
    check_columns(source, columns)
    check_cells(source, lines * max(columns, 1) if separator == " " else lines + content.count(separator.encode()))
    if columns > MAX_VARIABLES and not (options.columns or options.axes):
        top = content[:_SAMPLE_CHARACTERS].decode("latin-1").splitlines()[:20]
        if not any(time_headings([cell.strip(SPACES) for cell in _fields(line, separator)]) for line in top):
            measured = sum(map(fluctuates, zip(*rows[1:], strict=False)))
            check_variables(max(columns - 1, measured), lines)  # One column may be the time.


def _with_plain_comments(text: str) -> str:
    """Blank-separated text with each comment above the data as one field, so that prose is never taken for a header.

    The last comment is the header if it has a word for each column, or for all but the first.
    """
    data = _FIRST_DATA.search(text, 0, _SAMPLE_CHARACTERS)
    if data is None:
        return text
    below = [line.split() for line in data[0].splitlines()]
    columns, lines = len(_fields(data[0].split("\n")[0], " ")), text[: data.start()].split("\n")
    for index, line in enumerate(lines):
        words = _fields(line[1:], " ") if line.startswith("#") else []
        if not words or (len(words) == columns and not line[1].isspace()):  # as in "#YY MM DD"
            continue
        fits = index == len(lines) - 2 and columns - 1 <= len(words) <= columns
        if fits and all(map(starts_with_month, below)):
            fits = re.match("y|jahr|a[nñ]|date|time", words[0], re.IGNORECASE) is not None
        lines[index] = line[1:] if fits else "\u00a0".join(line.replace('"', "").split())
    return "\n".join(lines) + text[data.start() :]


def _sample(text: str) -> list[str]:
    """Some lines from past any preamble."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n", HEAD_ROWS)
    whole = lines[:-1] if len(lines) > 1 and (len(lines) > HEAD_ROWS or len(text) > _SAMPLE_CHARACTERS) else lines
    return ([line for line in whole if re.search(r"\d", line)] or whole)[-_SAMPLE_LINES:]


def _likeliest_separator(sample: list[str]) -> str:
    """The separator that leaves the most text in cells that are numbers or dates. A tie goes to the rarer one."""

    def understood(separator: str) -> int:
        rows = [_fields(line[:2000], separator) for line in sample]
        cells = [cell.strip(SPACES) for row in rows if len(row) > 1 for cell in row]
        cells = [end for cell in cells for end in cell.split(" - ")]  # A span of time is two dates.
        return sum(len(cell) for cell in cells if (is_value(cell) and cell[-1] != ",") or is_missing(cell))

    best = max(SEPARATORS.values(), key=understood)
    return best if understood(best) else max(",;\t|", key="".join(sample).count)


def _fields(line: str, separator: str) -> list[str]:
    return next(_reader([line], separator), []) if '"' in line else line.split(separator.strip(" ") or None)


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.expandtabs().strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(text: str, separator: str) -> Grid:
    """The fast way, for text without quotes."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    trimmed = pc.utf8_trim(lines, SPACES.replace(separator, "") if separator != " " else SPACES)
    filled = pc.not_equal(trimmed, "")
    lines = trimmed.filter(filled)
    rows = pc.ascii_split_whitespace(lines) if separator == " " else pc.split_pattern(lines, separator)
    return Grid.of_lists(rows, np.flatnonzero(np.array(filled)) + 1)


def _quoted_rows(text: str, separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    reader = _reader(io.StringIO(text), separator)
    start = 1
    try:
        for cells in reader:
            if reader.line_num - start > _LONGEST_CELL_LINES:
                raise csv.Error
            if len(cells) > 1 or (cells and cells[0].strip()):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'{source}, line {start}: a quotation mark (") opens and never closes. Fix the line.'
        ) from None


def is_psl(text: str) -> bool:
    return _PSL_START.match(text) is not None


def read_psl(text: str, source: str, name: str) -> Sheet:
    head, *lines = [(number, line.split()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    first, last = map(int, head[1])
    years = range(first, last + 1)
    if not years or len(lines) <= len(years):
        raise InputError(
            f"{source} stops short: it needs a line for each year from {first} to {last}, and then its mark for a "
            "missing value. Download it again."
        )
    values = np.array([_year(*line, year, source) for line, year in zip(lines, years, strict=False)]).ravel()
    number, cells = lines[len(years)]
    if cells[0] == str(last + 1):
        raise InputError(
            f"{source}, line {number}: a year past {last}, which line {head[0]} gives as the last. Fix one."
        )
    mark = _number(cells[0], number, source)
    values[np.isclose(values, mark, rtol=0, atol=1e-6)] = np.nan

    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        raise InputError(f"{source} has no value but its mark for a missing one, {mark:g}.")
    rows = np.arange(known[0], known[-1] + 1)  # The first and last years are padded.
    months = (np.datetime64(f"{first:04d}-01") + rows).astype(STAMP)
    numbers = np.array([number for number, _ in lines])[rows // 12]
    return Sheet(source, {"month": months, name: values[rows]}, numbers, "line", notes=("NOAA PSL layout.",))


def _year(number: int, cells: list[str], year: int, source: str) -> list[float]:
    if len(cells) != 13 or cells[0] != str(year):
        raise InputError(f"{source}, line {number}: expected {year} and 12 values, not {shown(' '.join(cells))}.")
    return [_number(cell, number, source) for cell in cells[1:]]


def _number(cell: str, number: int, source: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise InputError(f"{source}, line {number}: {shown(cell)} is not a number. Fix the cell.") from None
