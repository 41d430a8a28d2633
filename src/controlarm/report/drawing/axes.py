"""Scales, and the frame that the charts with a row for each method share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from controlarm.report.drawing.marks import GREY, INK, MUTED, RULE, WIDTH, Label, Line, Mark, Panel, text_width
from controlarm.report.wording import number, one_line

RIGHT, TOP = WIDTH - 20, 28
SMALL = 10.5
_NAME_SIZE, _NAME_GAP = 11, 8


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float | None], start: float, end: float = RIGHT) -> Self:
        """A scale with room for zero and for all of `values`."""
        known = [0.0, *(value for value in values if value is not None)]
        spare = 0.06 * (max(known) - min(known)) or 0.01
        return cls(min(known) - spare, max(known) + spare, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self, apart: float = 46) -> dict[float, str]:
        """The positions and labels of round values, at least `apart` from each other."""
        least = (self.high - self.low) * apart / abs(self.end - self.start)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)
        indices = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {self(index * step): number(index * step, ".6g") for index in indices}


def gutter(names: Iterable[str]) -> float:
    """Where a chart with these names at its left can begin."""
    widest = max(text_width(one_line(name), _NAME_SIZE, bold=True) for name in names)
    return min(max(widest + _NAME_GAP + 4, 116), 160)


def heading(title: str, aside: str = "", colour: str = MUTED, bold: bool = False) -> list[Mark]:
    """A panel's title, with a few words at the right."""
    note = Label(WIDTH - 2, 10, aside, "end", colour, 11, bold, room=WIDTH / 2)
    room = WIDTH - 14 - min(text_width(aside, note.size, bold), note.room)
    marks: list[Mark] = [Label(1, 10, title, bold=True, room=room), Line([(0, 21), (WIDTH, 21)], RULE)]
    return [*marks, note] if aside else marks


@dataclass(frozen=True)
class Rows:
    """A chart with a row for each of `names`, and one `scale` along the bottom. The `strong` name is in bold.

    The names end `inset` before the scale begins.
    """

    names: Sequence[str]
    strong: str | None
    scale: Scale
    axis: str
    pitch: float = 17
    inset: float = 0

    @property
    def bottom(self) -> float:
        return TOP + self.pitch * len(self.names) + 2

    def y(self, row: int) -> float:
        return TOP + self.pitch * (row + 0.5)

    def upright(self, value: float, colour: str = INK, dashed: bool = False) -> Line:
        return Line([(self.scale(value), TOP - 2), (self.scale(value), self.bottom)], colour, 0.9, dashed)

    def blank(self, row: int) -> Label:
        """Says that a row has nothing to draw, on the wider side of zero."""
        right = self.scale.high > -self.scale.low
        x = self.scale.end if right else self.scale.start
        return Label(x, self.y(row), "no result", "end" if right else "start", MUTED, 10)

    def panel(self, description: str, marks: Iterable[Mark], behind: Iterable[Mark] = ()) -> Panel:
        edge = self.scale.start - self.inset - _NAME_GAP
        frame: list[Mark] = [Label(edge - 14, self.bottom + 11, self.axis, "end", MUTED, SMALL)]
        for x, text in self.scale.ticks().items():
            frame.append(Line([(x, TOP - 2), (x, self.bottom + 3)], RULE, 0.7))
            frame.append(Label(x, self.bottom + 11, text, "middle", MUTED, SMALL))
        frame.append(Line([(self.scale.start, self.bottom), (self.scale.end, self.bottom)], GREY))
        for row, name in enumerate(self.names):
            frame.append(Label(edge, self.y(row), name, "end", INK, _NAME_SIZE, name == self.strong, room=edge - 2))
        return Panel(description, self.bottom + 20, [*behind, *frame, *marks])
