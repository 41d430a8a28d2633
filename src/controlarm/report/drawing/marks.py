"""What a figure is made of. Lengths are CSS pixels, from a panel's top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from unicodedata import east_asian_width

WIDTH = 380

# Blue and vermilion stay apart for colour-blind readers, and nothing is told by colour alone.
INK, MUTED, GREY, RULE, WASH = "#1b2733", "#566270", "#aab4be", "#dde2e7", "#eef1f4"
BLUE, VERMILION, WHITE = "#0b62a4", "#b8430b", "#ffffff"

Point = tuple[float, float]


@dataclass(frozen=True)
class Line:
    points: Sequence[Point]
    colour: str = INK
    width: float = 1.0
    dashed: bool = False


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    colour: str


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    colour: str
    filled: bool = True
    radius: float = 3.2


@dataclass(frozen=True)
class Squares:
    """Squares of one `side` and colour, by their top left corners."""

    corners: Sequence[Point]
    side: float
    colour: str


@dataclass(frozen=True)
class Label:
    """One line of text, centred on `y`, and shortened to its `room`. A `turned` one reads upwards."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = INK
    size: float = 12
    bold: bool = False
    room: float = WIDTH
    turned: bool = False

    @property
    def baseline(self) -> Point:
        drop = 0.35 * self.size
        return (self.x + drop, self.y) if self.turned else (self.x, self.y + drop)

    def shortened(self, text: str) -> str:
        """`text` without as much of its middle as doesn't fit, since names often differ only at their ends."""
        if text_width(text, self.size, self.bold) <= self.room:
            return text
        for kept in range(min(len(text), WIDTH // 2), 1, -1):
            short = f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
            if text_width(short, self.size, self.bold) <= self.room:
                return short
        return "…"


Mark = Line | Box | Dot | Squares | Label


@dataclass(frozen=True)
class Panel:
    """`description` is what a screen reader says."""

    description: str
    height: float
    marks: Sequence[Mark]


def text_width(text: str, size: float, bold: bool = False) -> float:
    """About the width in DejaVu Sans, the widest font that a viewer is likely to pick."""
    return sum(map(_ems, text)) * size * (1.14 if bold else 1.0)


def _ems(letter: str) -> float:
    if letter in " ijl.,:;|'/\\":
        return 0.33
    if letter in "frtI!-()[]":
        return 0.41
    if letter in "mwMW@%…" or east_asian_width(letter) in "WF":
        return 1.05
    return 0.63 if letter.isascii() and (letter.islower() or letter.isdigit()) else 0.84
