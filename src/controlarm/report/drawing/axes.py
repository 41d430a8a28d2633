"""Scales, and the frame that the charts with a row for each method share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from controlarm.report.drawing.marks import GREY, INK, MUTED, RULE, WIDTH, Label, Line, Mark, Panel, text_width
from controlarm.report.wording import number

LEFT, RIGHT, TOP = 150, WIDTH - 16, 28
SMALL = 10.5


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float = LEFT
    end: float = RIGHT

    @classmethod
    def around(cls, values: Iterable[float | None], start: float = LEFT, end: float = RIGHT) -> Self:
        """A scale with room for zero and for all of `values`."""
        known = [0.0, *(value for value in values if value is not None)]
        spare = 0.06 * (max(known) - min(known)) or 0.01
        return cls(min(known) - spare, max(known) + spare, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> dict[float, str]:
        """The positions and labels of at most five round values."""
        least = (self.high - self.low) / 4.9
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)
        digits = len(f"{step:.10f}".rstrip("0").partition(".")[2])
        indices = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {self(index * step): number(index * step, f".{digits}f") if index else "0" for index in indices}


def heading(title: str, aside: str = "", colour: str = MUTED, bold: bool = False) -> list[Mark]:
    """A panel's title, with a few words at the right."""
    note = Label(WIDTH - 2, 10, aside, "end", colour, 11, bold, room=WIDTH / 2)
    room = WIDTH - 14 - min(text_width(aside, note.size, bold), note.room)
    return [Label(1, 10, title, bold=True, room=room), note, Line([(0, 21), (WIDTH, 21)], RULE)]


@dataclass(frozen=True)
class Rows:
    """A chart with a row for each of `names`, and one `scale` along the bottom. The `strong` rows are in bold."""

    names: Sequence[str]
    strong: Sequence[bool]
    scale: Scale
    axis: str
    pitch: float = 17

    @property
    def bottom(self) -> float:
        return TOP + self.pitch * len(self.names) + 2

    def y(self, row: int) -> float:
        return TOP + self.pitch * (row + 0.5)

    def upright(self, value: float, colour: str = INK, dashed: bool = False) -> Line:
        return Line([(self.scale(value), TOP - 2), (self.scale(value), self.bottom)], colour, 0.9, dashed)

    def panel(self, description: str, marks: Iterable[Mark], behind: Iterable[Mark] = ()) -> Panel:
        frame: list[Mark] = [Label(LEFT - 8, self.bottom + 11, self.axis, "end", MUTED, SMALL, room=LEFT - 10)]
        for x, text in self.scale.ticks().items():
            frame.append(Line([(x, TOP - 2), (x, self.bottom + 3)], RULE, 0.7))
            frame.append(Label(x, self.bottom + 11, text, "middle", MUTED, SMALL))
        frame.append(Line([(self.scale.start, self.bottom), (self.scale.end, self.bottom)], GREY))
        for row, (name, strong) in enumerate(zip(self.names, self.strong, strict=True)):
            frame.append(Label(LEFT - 8, self.y(row), name, "end", size=11, bold=strong, room=LEFT - 10))
        return Panel(description, self.bottom + 20, [*behind, *frame, *marks])
