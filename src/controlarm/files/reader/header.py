"""Which of a file's first rows is the header, and where the data begins and ends."""

import re
from dataclasses import dataclass

from controlarm.core.arrays import Indices
from controlarm.core.errors import InputError
from controlarm.files.reader.spelling import is_missing, is_value

Row = list[str]

_UNIT = re.compile(
    r"[(\[].*[)\]]|units?:?|%|°\s?[CFK]?|deg\w*|-|[kcmnµ]?(?:m|s|g|l|W|V|A|Pa)(?:[23²³])?(?:/\w+[²³]?)?|hPa|ppm|K|USD|EUR"
    r"|(?i:[ymd]{2,4}[-/.][ymd]{2}[-/.][ymd]{2,4}.*)"
)
_SUMMARY = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|median|std|min|max|count)\b.*", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    """The rows of the header and of the first data, the header's cells, and the columns of numbers or dates."""

    header: int | None
    first: int
    names: Row
    values: tuple[int, ...]


def find_layout(head: list[Row], lines: Indices, header_line: int | None, source: str) -> Layout:
    values = _value_columns(head)
    if header_line:
        if header_line not in lines[: len(head)]:
            raise InputError(f"{source}: --header-line is {header_line}, but that line is empty or far into the file.")
        header = lines.tolist().index(header_line)
        units = header + 1 < len(head) and _is_units(head[header + 1], values)
        return Layout(header, header + 1 + units, _names(head[header]), values)
    if not values and sum(map(any, head)) < 2:
        raise InputError(f"{source} has no rows of data. It needs a row for each time and a column for each variable.")
    if not values:
        raise InputError(
            f"{source} has no column of numbers. It needs a row for each time and a column for each variable; "
            "if it has them, give --separator and --header-line."
        )
    first = _first_data_row(head, values)
    if header_line == 0:
        return Layout(None, first, [], values)
    above = [index for index in range(first - 1, -1, -1) if any(head[index])][:3]
    full = [index for index in above if _could_name(head[index], values)]
    if full:
        named = next((index for index in full if not _is_units(head[index], values)), full[0])
        return Layout(named, first, _names(head[named]), values)
    if _is_numbered_header(head[first:], values):
        return Layout(first, first + 1, head[first], values)
    return Layout(None, first, [], values)


def is_footer(row: Row, layout: Layout) -> bool:
    """Whether a last row is a total or a note. One that is merely damaged is not, so that it gets refused."""
    filled = [cell for cell in row if cell]
    if not filled:
        return True
    # A row that is whole but for a label such as "Max", in a column of text, is data.
    whole = row.index(filled[0]) not in layout.values and len(_cells(row, layout.values)) == len(layout.values)
    if _SUMMARY.fullmatch(filled[0]) and not whole:
        return True
    return not any(map(is_value, _cells(row, layout.values))) and not all(map(is_missing, filled))


def _cells(row: Row, columns: tuple[int, ...]) -> Row:
    """The row's cells in these columns, less the missing ones."""
    return [row[index] for index in columns if index < len(row) and not is_missing(row[index])]


def _value_columns(head: list[Row]) -> tuple[int, ...]:
    """The columns that are mostly numbers or dates, judged by the last rows that hold any."""
    rows = [row for row in head if any(map(is_value, row))]
    rows = rows[len(rows) // 3 :][-50:]
    found = []
    for index in range(max(map(len, rows), default=0)):
        cells = [row[index] for row in rows if index < len(row) and not is_missing(row[index])]
        if 2 * sum(map(is_value, cells)) > len(cells):
            found.append(index)
    return tuple(found)


def _first_data_row(head: list[Row], values: tuple[int, ...]) -> int:
    """The start of the first run of clean rows, moved back over rows that are data with a bad cell."""
    filled = [(index, cells) for index, row in enumerate(head) if (cells := _cells(row, values))]
    clean = [all(map(is_value, cells)) for _, cells in filled]
    start = next((at for at in range(len(filled)) if all(clean[at : at + 3])), len(filled) - 1)
    while start and _is_damaged_data(filled[start - 1][1], len(values), start > 1 and not clean[start - 2]):
        start -= 1
    first = filled[start][0]
    while first and len(head[first - 1]) > 1 and _is_blank_data(head[first - 1]):
        first -= 1
    return first


def _is_damaged_data(cells: Row, columns: int, below_text: bool) -> bool:
    good = sum(map(is_value, cells))
    if good == len(cells):
        return True
    if not is_value(cells[0]) and all(cell.isdigit() for cell in cells[1:]):  # "date,101,102" names its columns.
        return False
    return 2 * good > columns or (2 * good == columns == len(cells) and (below_text or is_value(cells[0])))


def _is_blank_data(row: Row) -> bool:
    return all(cell and is_missing(cell) for cell in row)


def _could_name(row: Row, values: tuple[int, ...]) -> bool:
    named = sum(bool(cell) for cell in _names(row))
    return named >= max(len(values) - 1, min(len(values), 2)) and len(row) >= max(values)


def _is_units(row: Row, values: tuple[int, ...]) -> bool:
    cells = [row[index] for index in values if index < len(row) and row[index]]
    return 2 * sum(_UNIT.fullmatch(cell) is not None for cell in cells) > len(cells)


def _is_numbered_header(rows: list[Row], values: tuple[int, ...]) -> bool:
    """Whether the first row is 0, 1, 2, …, as pandas names the columns of an array, above rows of other numbers."""
    labels = [cell for cell in rows[0] if cell]
    counting = any(labels == [str(start + index) for index in range(len(labels))] for start in (0, 1))
    below = [cell for row in rows[1:6] for cell in _cells(row, values)]
    return counting and len(labels) > 1 and (not rows[0][0] or not all(cell.lstrip("-").isdigit() for cell in below))


def _names(row: Row) -> Row:
    """The header's cells, without the comment sign that NumPy and gnuplot put before them."""
    if not row or (not row[0].startswith("# ") and row[0] != "#"):
        return row
    return [row[0][1:].strip(), *row[1:]]
