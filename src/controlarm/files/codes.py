"""Values such as -200 that stand for "not measured": one number, again and again, far from all the others."""

from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats, Indices
from controlarm.core.text import count, listing

# So usual as codes that one cell is enough, if it lies far from the rest.
SENTINELS = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, 999, 9999, 99999, -32768)
_USUAL = frozenset(map(float, SENTINELS))
_SMALLEST_CODE = 99  # In a column of counts or of a few levels, a smaller number is one of them.
_FEW_LEVELS = 10
_CODES_A_SIDE = 3  # as in -999, -998 and -997
_CHUNK_CELLS = 1 << 16


@dataclass(frozen=True)
class Code:
    """`value` fills `cells` cells of the column with this index."""

    column: int
    value: float
    cells: int


def likely_codes(x: Floats) -> tuple[Code, ...]:
    """The codes in a `(time, variable)` table, which may hold NaN."""
    columns = _suspects(x)
    found = {(column, value) for column in columns for value in _column_codes(x[:, column])}
    for value in {value for _, value in found if value}:  # One column shows what a value means in the others.
        holders = np.flatnonzero((x == value).any(axis=0)).tolist()
        found |= {(column, value) for column in holders if _stands_apart(x[:, column], value)}
    return tuple(Code(k, value, int(np.count_nonzero(x[:, k] == value))) for k, value in sorted(found))


def describe_codes(codes: tuple[Code, ...], names: tuple[str, ...]) -> str:
    """Such as `-200 (72 cells in "a" and "b")`."""

    def one(value: float) -> str:
        own = [code for code in codes if code.value == value]
        named = [f'"{names[code.column]}"' for code in own]
        columns = listing(named if len(named) < 6 else [*named[:4], f"{len(named) - 4:,} more columns"])
        return f"{value:.12g} ({count(sum(code.cells for code in own), 'cell')} in {columns})"

    values = list(dict.fromkeys(code.value for code in codes))
    return listing([*map(one, values[:4]), *([f"{len(values) - 4:,} other values"] if len(values) > 4 else [])])


def _suspects(x: Floats) -> list[int]:
    """The columns whose smallest or largest value repeats, or is a usual code. Continuous data has none."""
    rows = max(_CHUNK_CELLS // x.shape[1], 1)
    lows, highs, repeated = [], [], np.zeros(x.shape[1], bool)
    for start in range(0, len(x), rows):  # Transposed chunks: NumPy is slow along the long axis of a narrow table.
        chunk = np.ascontiguousarray(x[start : start + rows].T)
        low, high = np.fmin.reduce(chunk, axis=1), np.fmax.reduce(chunk, axis=1)
        extreme = (chunk == low[:, None]) | (chunk == high[:, None])
        if np.count_nonzero(extreme) != 2 * len(chunk) or np.isnan(low).any():
            repeated |= extreme.sum(axis=1) > 2
        lows.append(low)
        highs.append(high)
    if len(lows) > 1:
        low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
        repeated |= (np.equal(lows, low).sum(axis=0) > 1) | (np.equal(highs, high).sum(axis=0) > 1)
    ends = zip(repeated.tolist(), low.tolist(), high.tolist(), strict=True) if lows else ()
    return [k for k, (twice, least, most) in enumerate(ends) if twice or least in _USUAL or most in _USUAL]


def _column_codes(column: Floats) -> list[float]:
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    codes: list[float] = []
    for _ in range(3):  # The low end, the high end, and the low end again, which a high code may have hidden.
        found = next((n for n in range(_CODES_A_SIDE, 0, -1) if _are_codes(values, counts, n)), 0)
        codes += values[:found].tolist()
        values, counts = values[found:][::-1], counts[found:][::-1]
    return codes


def _are_codes(values: Floats, counts: Indices, number: int) -> bool:
    """Whether the first `number` of a column's sorted, distinct `values` are codes."""
    codes, cells, rest, weights = values[:number], counts[:number], values[number:], counts[number:]
    if len(rest) < 2:  # A binary column.
        return False
    usual = np.isin(codes, SENTINELS)
    if ((cells < 2) & ~usual).any():
        return False
    gap, distance = abs(rest[0] - codes[-1]), np.abs(rest - rest[0])
    if gap <= 5 * np.median(np.diff(distance)):  # The next step of a coarse scale.
        return False
    beyond = bool(gap > distance[-1])
    if usual.all() and beyond:
        return True
    small = np.abs(codes) < _SMALLEST_CODE
    counted = min(values[0], values[-1]) >= 0 and max(values[0], values[-1]) < _SMALLEST_CODE and not (values % 1).any()
    if counted or (len(rest) < _FEW_LEVELS and small.any()):
        return False
    share = cells.sum() / counts.sum()
    quartile, median = distance[np.searchsorted(np.cumsum(weights), [weights.sum() / 4, weights.sum() / 2])]
    if not codes.all():  # Zero is often measured, as no rain or a pump at rest.
        return bool(share < 0.1 and cells.sum() > 2 and gap > 1.5 * median)
    if share > 0.5 and (small.any() or len(rest) < _FEW_LEVELS):  # Then it is the column's resting value.
        return False
    return beyond or bool(cells.sum() > 2 and len(rest) >= _FEW_LEVELS and gap > max(2 * quartile, median))


def _stands_apart(column: Floats, value: float) -> bool:
    """Whether `value` lies outside the column's other values, by more than a few of the steps between them."""
    rest = np.unique(column[np.isfinite(column) & (column != value)])
    return len(rest) > 1 and bool(max(rest[0] - value, value - rest[-1]) > 5 * np.median(np.diff(rest)))
