"""A sheet's columns as numbers, with either decimal mark. A bad cell is refused only in a column that gets used."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError
from controlarm.read.codes import SENTINELS
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import Sheet, Texts, quoted, shown
from controlarm.read.spelling import CURRENCY, FLAG, MISSING, SPACES

_SAMPLE = 2000
_THOUSANDS = "'’ \u00a0\u202f\u2009"
_UNIT = re.compile(rf"\d[{SPACES}]*(%|°[CF]?|{CURRENCY}|(?<=[{SPACES}])[^\W\d_][^\s]*)$")


@dataclass(frozen=True, eq=False)
class Values:
    """`numbers` has the columns that are mostly numbers, and `faults` the refusal that using a column would meet."""

    sheet: Sheet
    options: ReadOptions
    numbers: dict[str, Floats]
    faults: dict[str, str]
    notes: tuple[str, ...]

    def checked(self, name: str) -> Floats:
        if name in self.faults:
            raise InputError(self.faults[name])
        column = self.numbers[name]
        if np.isinf(column).any():
            raise InputError(_bad_cell(self.sheet, name, np.isinf(column), "a finite number"))
        return column

    def variable(self, name: str, refuse_sentinels: bool) -> Floats:
        column = self.checked(name)
        if refuse_sentinels and not self.options.missing:
            self._refuse_sentinel(name, column)
        marked = [float(mark.replace(",", ".")) for mark in self.options.missing if _is_number(mark)]
        return np.where(np.isin(column, marked), np.nan, column) if marked else column

    def require_one_currency(self, name: str, *groups: Indices | None) -> None:
        """Rows may differ in their currency only if they differ in one of `groups`, such as their series."""
        cells = self.sheet.columns[name]
        if isinstance(cells, np.ndarray) or not bytes(cells.buffers()[2] or b"").translate(None, b"0123456789.,+-eE"):
            return
        signs = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{CURRENCY})"), "sign").to_pandas()
        if signs.nunique() < 2:
            return
        first = signs.groupby([each for each in groups if each is not None] or np.zeros(len(signs))).transform("first")
        if (other := signs.notna() & (signs != first)).any():
            row = int(other.argmax())
            raise InputError(
                f"{self.sheet.place(row, name)}: {shown(cells[row])} is in another currency than the earlier "
                f"values, which are in {first[row]}. Convert the column to one currency."
            )

    def _refuse_sentinel(self, name: str, column: Floats) -> None:
        """A code such as -999, further from every other value than they are from each other."""
        coded = np.isin(column, SENTINELS)
        rest = column[~coded & ~np.isnan(column)] if coded.any() else column[:0]
        if len(rest) > 1:
            far = coded & (np.abs(column - column.clip(rest.min(), rest.max())) > np.ptp(rest))
            if far.any():
                row = int(far.argmax())
                raise InputError(
                    f"{self.sheet.place(row, name)}: {column[row]:g} looks like a code for a missing value. "
                    f"If it is, give --missing={column[row]:g}; if it was measured, give --missing=none."
                )


def read_values(sheet: Sheet, names: list[str], options: ReadOptions) -> Values:
    columns = {name: sheet.columns[name] for name in names}
    numbers = {name: cells for name, cells in columns.items() if isinstance(cells, np.ndarray)}
    texts = {name: without_missing(cells, options.missing) for name, cells in columns.items() if name not in numbers}
    bare = {name: found for name, cells in texts.items() if (found := _without_flags(cells)) is not cells}
    texts |= bare
    own = {name: options.decimal or decimal_mark([cells]) for name, cells in texts.items()}
    stated = [mark for mark in own.values() if mark]
    usual = max(".,", key=stated.count) if stated else None
    faults, marks = {}, set()
    for name, cells in texts.items():
        mark = own[name] or (usual if len(set(stated)) == 1 else None)
        if mark is None and (fault := _ambiguity(sheet, name, cells)):
            faults[name] = fault
        mark = mark or ("," if sheet.separator != "," and matches(cells, r"^\S*\d,\d{3}\b").any() else ".")
        column, bad = to_numbers(cells, mark)
        if bad.any():
            faults[name] = _bad_cell(sheet, name, bad, "a number")
        if not bad.any() or _is_meant_as_numbers(cells, bad):
            numbers[name] = column
            marks.add(mark)
    notes = ["The decimal mark is a comma."] if "," in marks else []
    if flagged := [name for name in bare if name in numbers]:
        where = f" in {quoted(flagged)}" if sheet.headings is None else ""
        notes.append(f'Letters after a number{where}, such as "p" for provisional, are flags: the number is used.')
    return Values(sheet, options, numbers, faults, tuple(notes))


def _without_flags(cells: Texts) -> Texts:
    """Where no number stands alone, the letters are units, and 900 us beside 1.2 s must be refused. So must 1.2 bn."""
    stored = bytes(cells.buffers()[2] or b"")  # A look at these spares most columns the slower pattern.
    if not any(mark in stored for mark in b" ([") or not matches(cells, rf"[\d:]({FLAG})$").any():
        return cells
    if not matches(cells, r"\d$").any() or matches(cells, " bn$").any():
        return cells
    return without_missing(pc.replace_substring_regex(cells, rf"([\d:])({FLAG})$", r"\1"))


def _is_meant_as_numbers(cells: Texts, bad: Mask) -> bool:
    """So that a column of numbers is refused for its bad cells, and never left out as text because of them."""
    present = len(cells) - cells.null_count
    return 4 * (present - bad.sum()) >= present or 2 * matches(cells, r"^[-+<>]?\d*[.,]\d").sum() > present


def _ambiguity(sheet: Sheet, name: str, cells: Texts) -> str | None:
    row = first_ambiguous(cells)
    if row is None or (sheet.separator in (",", None) and "." in cells[row].as_py()):
        return None
    return (
        f"{sheet.place(row, name)}: {shown(cells[row])} could have a decimal mark or a thousands separator. "
        'Name the decimal mark with --decimal "." or --decimal ",".'
    )


def _bad_cell(sheet: Sheet, name: str, bad: Mask, wanted: str) -> str:
    row = int(bad.argmax())
    return (
        f"{sheet.place(row, name)}: {shown(sheet.columns[name][row])} is not {wanted}. "
        "Fix the cell, or leave it empty to mark it missing."
    )


def _is_number(mark: str) -> bool:
    return mark.replace(",", ".").removeprefix("-").replace(".", "", 1).isdecimal()


def _pattern(decimal: str) -> str:
    groups = f"[{_THOUSANDS}{',' if decimal == '.' else '.'}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"  # The last is India's grouping.
    return rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}


def without_missing(cells: Texts, marks: Sequence[str] = ()) -> Texts:
    """The cells, with null for each usual mark of a missing value and for each of `marks`."""
    lower = pc.ascii_lower if all(mark.isascii() for mark in marks) else pc.utf8_lower  # The first is much faster.
    missing = pc.is_in(lower(cells), pa.array([*MISSING, *(mark.lower() for mark in marks)], cells.type))
    return pc.if_else(missing, None, cells) if missing.true_count else cells


def decimal_mark(columns: Iterable[Texts]) -> str | None:
    """The mark that most cells need if they are to be numbers; None if no cell tells."""
    samples = [cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1)) for cells in columns]
    if not samples:
        return None
    cells = _bare(pa.concat_arrays(samples))
    lead = matches(cells, _PATTERNS["."]).sum() - matches(cells, _PATTERNS[","]).sum()
    return None if not lead else "." if lead > 0 else ","


def first_ambiguous(cells: Texts) -> int | None:
    """A row such as 1.234 among whole numbers such as 987, where a wrong guess would not merely change the unit."""
    bare = _bare(cells)
    grouped = matches(bare, r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$")
    return int(grouped.argmax()) if grouped.any() and matches(bare, r"^[-+]?[1-9]\d*$").any() else None


def to_numbers(cells: Texts, decimal: str) -> tuple[Floats, Mask]:
    """The cells' values, NaN where missing, and the rows that hold something other than a number."""
    try:
        plain = cells if decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
        return floats(plain), np.zeros(len(cells), bool)
    except pa.ArrowInvalid:
        bare = _bare(cells)
    good = matches(bare, _PATTERNS[decimal])
    digits = pc.replace_substring_regex(pc.if_else(good, bare, None), rf"[^-+\deE{decimal}]", "")
    return floats(pc.replace_substring(digits, decimal, ".")), ~good & np.array(cells.is_valid())


def matches(cells: Texts, pattern: str) -> Mask:
    return np.array(pc.match_substring_regex(cells, pattern).fill_null(False))


def floats(cells: Texts) -> Floats:
    return np.array(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def _bare(cells: Texts) -> Texts:
    """The cells without what dresses a number: a currency, a unit that they all share, or an unusual minus."""
    if not matches(cells, r"[^-+\d.,eE]|\d-$").any():
        return cells
    if (wide := matches(cells, "[０-９]")).any():
        cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
    present = cells.drop_null()
    unit = _UNIT.search(present[0].as_py())
    if unit and pc.all(pc.ends_with(present, unit[1])).as_py():
        cells = pc.utf8_rtrim(pc.utf8_slice_codeunits(cells, 0, -len(unit[1])), SPACES)
    for pattern, replacement in (
        ("[−–]", "-"),
        (rf"^'|[{SPACES}]?({CURRENCY})[{SPACES}]?", ""),
        (r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2"),  # as accountants write a loss
        (r"(\d)[dD]([-+]?\d+)$", r"\1e\2"),  # as Fortran writes an exponent
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells
