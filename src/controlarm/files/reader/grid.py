"""Rows of text cells, and where in them the header and the data lie."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from controlarm.core.arrays import Indices, Mask
from controlarm.core.errors import InputError
from controlarm.core.text import count
from controlarm.files.limits import check_columns
from controlarm.files.reader.header import Layout, find_layout, is_footer
from controlarm.files.reader.sheet import Sheet, Texts, distinct
from controlarm.files.reader.spelling import SPACES

HEAD_ROWS = 1000
HEAD_CELLS = 50_000
FOOTER_ROWS = 100
_BATCH = 10_000
_CELLS = pa.large_list(pa.large_string())


@dataclass(frozen=True, eq=False)
class Grid:
    """Row `r` is `widths[r]` cells of `cells` from `starts[r]` on, and stands at line `lines[r]` of its file."""

    cells: Texts
    starts: Indices
    widths: Indices
    lines: Indices

    @classmethod
    def of_lists(cls, rows: pa.Array, lines: Indices) -> Self:
        widths = pc.list_value_length(rows).to_numpy().astype(np.int64)
        return cls(pc.utf8_trim(rows.flatten(), SPACES), np.cumsum(widths) - widths, widths, lines)

    @classmethod
    def of_rows(cls, numbered: Iterable[tuple[int, Sequence[str]]]) -> Self:
        """From `(line, cells)` pairs, in batches: a Python string takes several times the room of its text."""
        pairs, batches, lines = iter(numbered), [pa.array([], _CELLS)], [np.zeros(0, np.int64)]
        while batch := list(islice(pairs, _BATCH)):
            lines.append(np.array([line for line, _ in batch]))
            batches.append(pa.array([cells for _, cells in batch], _CELLS))
        return cls.of_lists(pa.concat_arrays(batches), np.concatenate(lines))

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int | np.integer) -> list[str]:
        return self.cells.slice(self.starts[index], self.widths[index]).to_pylist()

    def column(self, index: int) -> Texts:
        cells = self.cells.take(pa.array(self.starts + index, mask=self.widths <= index))
        empty = pc.equal(cells, "")
        return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells

    def take(self, rows: slice | Mask) -> Self:
        return type(self)(self.cells, self.starts[rows], self.widths[rows], self.lines[rows])


def to_sheet(grid: Grid, source: str, header_line: int | None, separator: str | None, unit: str = "line") -> Sheet:
    """The grid's data as named columns, without the preamble, the footer, comments and repeats of the header."""
    if not len(grid):
        raise InputError(f"{source} is empty. It needs a row for each time and a column for each variable.")
    check_columns(source, int(grid.widths.max()))
    head = [grid.row(index) for index in range(_head_length(grid))]
    layout = find_layout(head, grid.lines, header_line, source)
    body, notes = _trim(grid.take(slice(layout.first, None)), layout, unit)
    if not len(body):
        raise InputError(f"{source} has a header, but no rows of data below it.")
    if separator == " " and len(layout.names) > body.widths.max():
        raise InputError(
            f"{source}: the header has {len(layout.names)} words for {body.widths.max()} columns. "
            'Put a name that holds a blank in quotes, as in "Flow rate".'
        )
    names = _fit_header(layout.names, body, source, unit)
    above = [row for index, row in enumerate(head[: layout.first]) if index != layout.header and any(row)]
    if above:
        notes.insert(0, f"Skipped {count(len(above), unit)} of titles or notes above the data.")
    if layout.header is None:
        notes.insert(0, "No header: the columns are x0, x1, …")

    labels, renamed = distinct(name or f"x{index}" for index, name in enumerate(names))
    columns = {label: body.column(index) for index, label in enumerate(labels)}
    for label, name in zip(labels, names, strict=True):
        if not name and columns[label].null_count == len(body):  # A margin, or a separator that ends each line.
            del columns[label]
    index = (labels[0],) if layout.header is not None and not names[0] else ()  # as pandas and R write theirs
    captions = tuple(cell for row in above for cell in row if cell)
    return Sheet(source, columns, body.lines, unit, separator, (*notes, *renamed), captions, index)


def _head_length(grid: Grid) -> int:
    within = int(np.searchsorted(np.cumsum(grid.widths[:HEAD_ROWS]), HEAD_CELLS))
    return min(max(within, 30), len(grid))


def _trim(body: Grid, layout: Layout, unit: str) -> tuple[Grid, list[str]]:
    stop = len(body)
    while stop > max(len(body) - FOOTER_ROWS, 0) and is_footer(body.row(stop - 1), layout):
        stop -= 1
    footer = sum(any(body.row(index)) for index in range(stop, len(body)))
    notes = [f"Skipped {count(footer, unit)} of totals or notes below the data."] if footer else []
    body = body.take(slice(stop))

    first = body.column(0)
    skipped = _flags(pc.match_substring_regex(first, r"^(#([^A-Z]|[A-Z][a-z]|$)|//)"))  # But #N/A is a cell.
    if layout.names and len(body):
        probe = next((index for index in layout.values if index < len(layout.names) and layout.names[index]), 0)
        for row in np.flatnonzero(_flags(pc.equal(body.column(probe), layout.names[probe]))):
            skipped[row] |= body.row(row)[: len(layout.names)] == layout.names
    if skipped.any():
        notes.append(f"Skipped {count(int(skipped.sum()), unit)} of comments or repeated headers among the data.")
    return body.take(~skipped), notes


def _fit_header(names: list[str], body: Grid, source: str, unit: str) -> list[str]:
    """A name for each field. A row with more fields than that is refused: its cells may be in the wrong columns."""
    usual = int(np.bincount(body.widths).argmax())
    if len(names) == usual - 1 and len(names) > 1 and body.column(usual - 1).null_count < len(body):
        names = ["", *names]  # R writes no name above its row names.
    width = len(names) or usual
    for row in np.flatnonzero(body.widths > width):
        if any(body.row(row)[width:]):
            raise InputError(
                f"{source}, {unit} {body.lines[row]}: {body.widths[row]} fields, for {count(width, 'column')}. "
                "Fix the line or quote the cell that holds the separator; or give --separator or --header-line."
            )
    return [re.sub(r"\s*\n\s*", " ", name) for name in names] or [""] * width


def _flags(found: pa.Array) -> Mask:
    return np.array(found.fill_null(False))
