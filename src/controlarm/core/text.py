"""Small helpers for sentences and for users' text."""

import os
import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def listing(items: Iterable[str]) -> str:
    """`a, b and c`."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def count(number: int, noun: str) -> str:
    """`1 fit`, `1,200 fits`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+z.3f}"


def abridged(names: Sequence[str], most: int) -> str:
    """`a, b, c and 5 more`: a listing of at most so many parts."""
    return listing(names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"])


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it can't drive a terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def without_home(text: str) -> str:
    """`text` with `~` for the home folder in each path. Reports go to reviewers, and that folder names the author."""
    home = os.path.expanduser("~")  # noqa: PTH111 - a Path raises where there is no home
    return re.sub(rf"(?<![\w.~/\\-]){re.escape(home)}(?=[/\\])", "~", text)


def spreadsheet_text(text: str) -> str:
    """`text` as a CSV cell that a spreadsheet won't run as a formula, and that can't drive a terminal."""
    return f"'{printable(text)}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else printable(text)


def duration(seconds: float) -> str:
    """`45 s`, `2.5 min` or `3 h`."""
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{round(seconds / size, 1):g} {unit}"
