"""Values such as -200 that stand for "not measured": one number, again and again, far from all the others."""

import math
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
_ROW_CELLS, _CHUNK_ROWS = 1024, 64
_FEW_CELLS = 2**16  # Up to here, comparing every cell is quicker than sorting a sample.


@dataclass(frozen=True)
class Code:
    """`value` fills `cells` cells of the column with this index."""

    column: int
    value: float
    cells: int


def for_scanning(x: Floats) -> Floats:
    """A small table column by column, in which order NumPy goes down it twice as fast. A large one is not copied."""
    return np.asfortranarray(x) if x.size <= _FEW_CELLS else x


def extremes(x: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, NaN if it holds any, in one pass and without a copy."""
    rows, variables = x.shape
    fold = min(_ROW_CELLS // variables, math.isqrt(rows))
    if fold < 2 or not x.flags.c_contiguous:
        return x.min(axis=0), x.max(axis=0)
    # NumPy is slow down a narrow table, so take several rows as one, in chunks that stay in the cache.
    folded = x[: rows - rows % fold].reshape(-1, fold * variables)
    low, high = x[-fold:].flatten(), x[-fold:].flatten()
    for start in range(0, len(folded), _CHUNK_ROWS):
        chunk = folded[start : start + _CHUNK_ROWS]
        np.minimum(low, chunk.min(axis=0), out=low)
        np.maximum(high, chunk.max(axis=0), out=high)
    return low.reshape(fold, variables).min(axis=0), high.reshape(fold, variables).max(axis=0)


def likely_codes(x: Floats, ends: tuple[Floats, Floats] | None = None) -> tuple[Code, ...]:
    """The codes in a `(time, variable)` table, which may hold NaN. `ends` are its `extremes`, if they are known."""
    columns = _suspects(x, *(ends or extremes(x)))
    found = {(column, value) for column in columns for value in _column_codes(x[:, column])}
    for value in {value for _, value in found if value}:  # One column shows what a value means in the others.
        holders = np.flatnonzero((x == value).any(axis=0)).tolist()
        found |= {(column, value) for column in holders if _stands_apart(x[:, column], value)}
    return tuple(Code(k, value, int(np.count_nonzero(x[:, k] == value))) for k, value in sorted(found))


def describe_codes(codes: tuple[Code, ...], names: tuple[str, ...]) -> str:
    """Such as `-200 (72 cells in "a" and "b")`."""

    def one(value: float) -> str:
        own = [code for code in codes if code.value == value]
        columns = few([f'"{names[code.column]}"' for code in own])
        return f"{value:.12g} ({count(sum(code.cells for code in own), 'cell')} in {columns})"

    values = list(dict.fromkeys(code.value for code in codes))
    return listing([*map(one, values[:4]), *([f"{len(values) - 4:,} other values"] if len(values) > 4 else [])])


def few(columns: list[str]) -> str:
    """For a message: these columns, or the first of many."""
    return listing(columns if len(columns) < 6 else [*columns[:4], f"{len(columns) - 4:,} more columns"])


def _suspects(x: Floats, low: Floats, high: Floats) -> list[int]:
    """The columns worth sorting. In a sample of the others, the tails repeat no value and come near the extremes."""
    if x.size <= _FEW_CELLS and _have_plain_ends(x, low, high):
        return []
    sample = np.sort(x[:: min(len(x) // 256 + 1, 61)].T)
    depth = _CODES_A_SIDE + 1
    if sample.shape[1] < 2 * depth:
        return list(range(x.shape[1]))
    tails = (sample[:, :depth], sample[:, sample.shape[1] // 2], sample[:, -depth:], low, high)
    return [
        column
        for column, (first, middle, last, least, most) in enumerate(zip(*(t.tolist() for t in tails), strict=True))
        if not 2 * first[-1] - middle < least <= most < 2 * last[0] - middle or len({*first, *last}) < 2 * depth
    ]


def _have_plain_ends(x: Floats, low: Floats, high: Floats) -> bool:
    """Whether every column's least and greatest value occur once, and are no usual code."""
    ends = low.tolist() + high.tolist()
    if not math.isfinite(sum(ends)) or not _USUAL.isdisjoint(ends):
        return False
    return bool(np.count_nonzero(x == low) + np.count_nonzero(x == high) == len(ends))


def _column_codes(column: Floats) -> list[float]:
    finite = column[np.isfinite(column)]
    ends = (finite.min(), finite.max()) if len(finite) else ()
    if not any(end in _USUAL or np.count_nonzero(finite == end) > 1 for end in ends):  # This spares most sorts.
        return []
    values, counts = np.unique(finite, return_counts=True)
    codes: list[float] = []
    for turn in range(3):  # The low end, the high end, and the low end again, which a high code may have hidden.
        if turn == 2 and not codes:
            break
        found = next((n for n in range(_CODES_A_SIDE, 0, -1) if _are_codes(values, counts, n)), 0)
        codes += values[:found].tolist()
        values, counts = values[found:][::-1], counts[found:][::-1]
    return codes


def _are_codes(values: Floats, counts: Indices, number: int) -> bool:
    """Whether the first `number` of a column's sorted, distinct `values` are codes."""
    codes, cells, rest, weights = values[:number], counts[:number], values[number:], counts[number:]
    if len(rest) < 2:  # A binary column.
        return False
    usual = [code in _USUAL for code in codes.tolist()]
    if not all(known or times > 1 for known, times in zip(usual, cells.tolist(), strict=True)):
        return False
    below = weights.cumsum()
    quartile, median = (abs(rest[below.searchsorted(below[-1] / part)] - rest[0]) for part in (4, 2))
    gap = abs(rest[0] - codes[-1])
    if gap <= median or gap <= 5 * np.median(np.abs(np.diff(rest))):  # A tail, or the next step of a coarse scale.
        return False
    beyond = bool(gap > abs(rest[-1] - rest[0]))
    if all(usual) and beyond:
        return True
    small = np.abs(codes) < _SMALLEST_CODE
    counted = min(values[0], values[-1]) >= 0 and max(values[0], values[-1]) < _SMALLEST_CODE and not (values % 1).any()
    if counted or (len(rest) < _FEW_LEVELS and small.any()):
        return False
    share = cells.sum() / counts.sum()
    if not codes.all():  # Zero is often measured, as no rain or a pump at rest.
        return bool(share < 0.1 and cells.sum() > 2 and gap > 1.5 * median)
    if share > 0.5 and (small.any() or len(rest) < _FEW_LEVELS):  # Then it is the column's resting value.
        return False
    return beyond or bool(cells.sum() > 2 and len(rest) >= _FEW_LEVELS and gap > 2 * quartile)


def _stands_apart(column: Floats, value: float) -> bool:
    """Whether `value` lies outside the column's other values, by more than a few of the steps between them."""
    rest = np.unique(column[np.isfinite(column) & (column != value)])
    return len(rest) > 1 and bool(max(rest[0] - value, value - rest[-1]) > 5 * np.median(np.diff(rest)))
