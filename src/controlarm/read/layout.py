"""From rows of text cells to named columns: one table of the file, without what stands around it."""

import re
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from controlarm.core.arrays import Indices
from controlarm.core.errors import InputError
from controlarm.core.text import count
from controlarm.read.arrays import axis_order
from controlarm.read.dates import is_time_of_day, looks_like_dates
from controlarm.read.header import Layout, find_layout, is_footer, times_across
from controlarm.read.limits import check_cells, check_columns
from controlarm.read.numbers import matches
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import HEAD_ROWS, Grid, Row, Sheet, Texts, distinct
from controlarm.read.spelling import is_missing, is_period, is_value, month_number

HEAD_CELLS = 50_000
FOOTER_ROWS = 100
_FEWEST_ROWS = 8  # Fewer rows of numbers are a preamble.
_MOST_BREAKS = 2000
_MOST_BLANK_LINES = 30
_COLUMNS_SEEN = 30


def to_sheet(grid: Grid, source: str, options: ReadOptions, separator: str | None, unit: str = "line") -> Sheet:
    """The grid's data as named columns, without the preamble, the footer, comments and repeats of the header."""
    if not len(grid):
        raise InputError(f"{source} is empty. It needs a row for each time and a column for each variable.")
    check_columns(source, int(grid.widths.max()))
    grid, others = one_table(grid, options.header_line, unit, stacked=bool(options.episode or options.long))
    head = _head(grid)
    across = None if options.axes == "time,variable" else times_across(head, grid.lines, options.header_line)
    if options.axes and across is None and axis_order((len(grid), int(grid.widths.max())), options.axes, source)[0]:
        check_columns(source, len(grid))
        check_cells(source, len(grid) * int(grid.widths.max()))
        filled = np.array([sum(map(bool, grid.row(index))) for index in range(len(grid))])
        grid, unit = grid.take(2 * filled > filled.max()).transposed(), "column"  # Titles would become variables.
        head = _head(grid)
    layout = across or find_layout(head, grid.lines, options.header_line, source)
    body, notes = _trim(grid.take(slice(layout.first, None)), layout, unit)
    if not len(body):
        raise InputError(f"{source} has a header, but no rows of data below it.")
    if separator == " " and len(layout.names) > body.widths.max():
        raise InputError(
            f"{source}: the header has {len(layout.names)} words for {body.widths.max()} columns. "
            'Put a name that holds a blank in quotes, as in "Flow rate".'
        )
    names = _fit_header(layout.names, body, source, unit)
    check_cells(source, len(body) * len(names))  # Short rows are filled up.
    above = [row for index, row in enumerate(head[: layout.first]) if index not in layout.header and any(row)]
    if above:
        notes.insert(0, f"Skipped {count(len(above), unit)} of titles or notes above the data.")
    if len(layout.header) > 1:
        notes.insert(0, f"The header has {count(len(layout.header), unit)}, joined with dots.")
    if not layout.header:
        notes.insert(0, "No header: the columns are x0, x1, …")

    labels, renamed = distinct(name or f"x{index}" for index, name in enumerate(names))
    columns = {label: body.column(index) for index, label in enumerate(labels)}
    # A margin, or a separator that ends each line.
    empty = [
        label for label, name in zip(labels, names, strict=True) if not name and columns[label].null_count == len(body)
    ]
    if across:  # Eurostat puts each cell's flags in a column without a name.
        empty += [label for at, label in enumerate(labels) if at > min(across.values) and not names[at]]
    if beside := [] if across else _table_beside(columns, empty):
        notes.append(f'Read the first table only: a second table stands beside it, from the column "{beside[0]}".')
    unused = {*empty, *beside}
    columns = {label: cells for label, cells in columns.items() if label not in unused}
    index = (labels[0],) if layout.header and not names[0] else ()  # as pandas and R write theirs
    captions = tuple(cell for row in above for cell in row if cell)
    return Sheet(source, columns, body.lines, unit, separator, (*notes, *others, *renamed), captions, index)


def _head(grid: Grid) -> list[Row]:
    within = int(np.searchsorted(np.cumsum(grid.widths[:HEAD_ROWS]), HEAD_CELLS))
    return [grid.row(index) for index in range(min(max(within, 30), len(grid)))]


def _table_beside(columns: dict[str, Texts], empty: list[str]) -> list[str]:
    """The columns past an empty one, if they start with dates other than those before it."""
    labels = list(columns)
    for at in (labels.index(label) for label in empty if label != labels[-1]):
        right = columns[labels[at + 1]]
        if looks_like_dates(right) and not is_time_of_day(right):
            left = next((columns[label] for label in labels[:at] if looks_like_dates(columns[label])), right)
            if not left.equals(right):
                return labels[at + 1 :]
    return []


def _trim(body: Grid, layout: Layout, unit: str) -> tuple[Grid, list[str]]:
    def only_once(column: int) -> bool:
        cells = body.column(column)
        return bool(pc.sum(pc.equal(cells, cells[stop - 1])).as_py() == 1)

    stop = len(body)
    while stop > max(len(body) - FOOTER_ROWS, 0) and is_footer(body.row(stop - 1), layout, only_once):
        stop -= 1
    footer = sum(any(body.row(index)) for index in range(stop, len(body)))
    notes = [f"Skipped {count(footer, unit)} of totals or notes below the data."] if footer else []
    body = body.take(slice(stop))

    skipped = matches(body.column(0), r"^(#([^A-Z]|[A-Z][a-z]|$)|//)")  # But #N/A is a cell.
    if layout.names and len(body):
        probe = next((index for index in layout.values if index < len(layout.names) and layout.names[index]), 0)
        for row in np.flatnonzero(pc.equal(body.column(probe), layout.names[probe]).fill_null(False)):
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


def one_table(grid: Grid, header_line: int | None, unit: str, stacked: bool) -> tuple[Grid, tuple[str, ...]]:
    """The first table, or the one that holds `header_line`, with a note of any others.

    `stacked` says that the user named a column of episodes, so that blocks under the same header belong together.
    """
    starts, kept = [0], np.ones(len(grid), bool)
    headers: list[int | None] = []
    top: list[Row] = []  # the lines of text above the current table
    data = 0  # where its data starts
    for start, stop in _runs_of_text(grid):
        rows = [row for index in range(start, min(stop, start + 50)) if _filled(row := grid.row(index))]
        if stop == len(grid):
            continue
        if len(starts) == 1 and not _is_table(grid, data, start):
            top, data = [*top, *rows], stop if rows or start == data else data
            continue
        start = _with_titles(grid, start, data)
        rows = [row for index in range(start, min(stop, start + 50)) if _filled(row := grid.row(index))]
        kind = _kind_of_break(grid, data, start, stop, rows, top, stacked)
        if kind == "table":
            starts.append(start)
            named = (index for index in range(stop - 1, start - 1, -1) if _names(grid.row(index), grid.row(stop)))
            headers.append(next((int(grid.lines[index]) for index in named), None))
            top, data = rows, stop
        elif kind == "page":
            kept[start:stop] = False

    chosen = int(np.searchsorted(grid.lines[starts[1:]], header_line or 0, "right"))
    first, last = list(pairwise([*starts, len(grid)]))[chosen]
    notes: tuple[str, ...] = () if kept[first:last].all() else ("Skipped the titles that repeat among the data.",)
    if len(starts) > 1:
        kept[:first] = kept[last:] = False
        notes += (_others_note(len(starts), chosen, int(grid.lines[starts[1]]), headers[0], unit),)
    return grid if kept.all() else grid.take(kept), notes


def _others_note(tables: int, chosen: int, line: int, header: int | None, unit: str) -> str:
    if chosen:
        return f"The file holds {tables} tables: read number {chosen + 1}."
    more = f", and {tables - 2} more after it" if tables > 2 else ""
    remedy = f" --header-line {header} reads it." if header else ""
    return f"Read the first table only: a second table starts at {unit} {line}{more}.{remedy}"


def _runs_of_text(grid: Grid) -> list[tuple[int, int]]:
    """The `(start, stop)` of each run of rows in which no cell starts like a number. A run may be empty."""
    rows: Indices = np.arange(len(grid))
    for column in range(min(int(grid.widths.max()), _COLUMNS_SEEN)):
        rows = rows[~matches(grid.take(rows).column(column), r"^[^\pL\d]{0,3}\d")]
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else []
    found = [(int(run[0]), int(run[-1]) + 1) for run in runs[:_MOST_BREAKS]]
    after_blank = np.flatnonzero(np.diff(grid.lines) > 1) + 1  # Text files keep no row for an empty line.
    bare = after_blank[~np.isin(after_blank, rows) & ~np.isin(after_blank - 1, rows)].tolist()
    return sorted(found + [(row, row) for row in bare if len(bare) < _MOST_BLANK_LINES])


def _is_table(grid: Grid, start: int, stop: int) -> bool:
    """Whether these rows are data, and no list of settings or of channels above the data."""
    if stop - start < _FEWEST_ROWS:
        return False
    rows = [grid.row(index) for index in range(start, start + _FEWEST_ROWS)]
    if sum(len(_values(row)) > 1 for row in rows) < _FEWEST_ROWS / 2:
        return False
    return stop - start >= min(50, (len(grid) - stop) / 4) or _is_time(_filled(rows[-1])[:1])


def _with_titles(grid: Grid, start: int, data: int) -> int:
    """`start`, moved back over titles that hold a number, such as "Table 2"."""
    usual = len(_values(grid.row(data)))
    for _ in range(4):
        row = grid.row(start - 1)
        numbers = len(_values(row))
        if start - 1 <= data or 2 * numbers > len(_filled(row)) or numbers >= usual or _is_time(_filled(row)[:1]):
            break
        start -= 1
    return start


def _kind_of_break(
    grid: Grid, data: int, start: int, stop: int, rows: list[Row], top: list[Row], stacked: bool
) -> str | None:
    """ "table" if another starts with these `rows` of text; "page" if they only repeat the titles; or else None."""
    before, after = grid.row(data), grid.row(stop)
    old, new = _values(grid.row(start - 1))[:1] or _values(before)[:1], _values(after)[:1]
    timed = _is_time(old) and _is_time(new)
    titled = any(not row[0].startswith(("#", "//")) for row in rows)
    if timed and _shape(old[0]) != _shape(new[0]) and (titled or len(new[0]) == 4):
        return "table"  # Years below months.
    headers = [row for row in rows if _names(row, after) and not row[0].startswith(("#", "//"))]
    if not headers:
        return None
    titles = [row for row in rows if row not in headers and not row[0].startswith(("#", "//"))]
    spaced = grid.lines[stop] - grid.lines[start - 1] > len(rows) + 1
    if _filled(headers[-1]) not in map(_filled, top):
        return "table" if titles or spaced or timed or len(_filled(before)) != len(_filled(after)) else None
    if not stacked and timed and (titles or spaced) and _starts_again(grid.take(slice(data, start)), after):
        return "table" if titles or not new[0].isdigit() or len(new[0]) > 4 else None
    if not titles:
        return None
    repeats = set(map(_title_shape, titles)) <= set(map(_title_shape, top))
    return "page" if stacked or (timed and repeats) else "table"


def _starts_again(table: Grid, row: Row) -> bool:
    """Whether `table` has the time of `row` already, under the same labels but with other values."""
    column = next(index for index, cell in enumerate(row) if is_value(cell))
    found = pc.index(table.column(column), row[column]).as_py()
    if found < 0:
        return False
    earlier = table.row(found)
    labels = [[cell for cell in _filled(cells) if not is_value(cell)] for cells in (earlier, row)]
    return earlier != row and labels[0] == labels[1]


def _names(row: Row, below: Row) -> bool:
    """Whether `row` has a name of its own above the numbers in `below`."""
    columns = [index for index, cell in enumerate(below) if is_value(cell)]
    names = {row[index] for index in columns if index < len(row) and not is_missing(row[index])}
    return len(names) >= max(len(columns) - 1, 2) or (len(columns) == 2 and len(names) == 1 and not row[columns[0]])


def _is_time(cells: Row) -> bool:
    return any(map(is_period, cells))


def _shape(cell: str, letters: bool = False) -> str:
    """What dates of one spelling share. The time of day is no part of it: some programs leave midnight out."""
    cell = re.sub(r"(?<!\d)\d\d?(?!\d)", "0", re.sub(r"[ T]\d\d?:.*", "", cell))
    return re.sub(r"\d", "0", cell if letters else re.sub(r"[^\W\d]+\.?", "", cell))


def _title_shape(row: Row) -> str:
    """What the titles of one table's pages share: all but their numbers and their months."""
    title = re.sub(r"[^\W\d]+", lambda word: "0" if month_number(word[0]) else word[0], " ".join(_filled(row)))
    return _shape(title, letters=True)


def _filled(row: Row) -> Row:
    return [cell for cell in row if not is_missing(cell)]


def _values(row: Row) -> Row:
    return [cell for cell in row if is_value(cell)]
