"""Panels as one vector PDF, two to a row. A pixel of the panel is a point of the page."""

import io
from collections.abc import Sequence
from functools import cache
from typing import Literal

from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from controlarm.report.drawing.marks import WHITE, WIDTH, Box, Dot, Label, Line, Mark, Panel, Squares
from controlarm.report.wording import one_line

COLUMNS, GAP = 2, 20
FULL_WIDTH = COLUMNS * (WIDTH + GAP) - GAP
_FONT = "DejaVu Sans"
# Publishers refuse Type 3 fonts. A name between dollar signs is no formula.
_STYLE = {
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.family": _FONT,
    "lines.scale_dashes": False,
    "lines.dashed_pattern": (3, 2.5),
}
_ALIGNMENTS: dict[str, Literal["left", "center", "right"]] = {"start": "left", "middle": "center", "end": "right"}


def width_of(panels: Sequence[Panel]) -> float:
    return min(len(panels), COLUMNS) * (WIDTH + GAP) - GAP


def panels_pdf(panels: Sequence[Panel]) -> bytes:
    rows = [panels[start : start + COLUMNS] for start in range(0, len(panels), COLUMNS)]
    heights = [max(panel.height for panel in row) + GAP / 2 for row in rows]
    content = io.BytesIO()
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(width_of(panels) / 72, sum(heights) / 72))
        for index, row in enumerate(rows):
            for column, panel in enumerate(row):
                place = Affine2D().scale(1, -1).translate(column * (WIDTH + GAP), sum(heights[index:])).scale(1 / 72)
                for order, artist in enumerate(map(_artist, panel.marks)):
                    artist.set(transform=place + figure.dpi_scale_trans, zorder=order)
                    figure.add_artist(artist)
        figure.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()


def _artist(mark: Mark) -> Artist:
    match mark:
        case Line(points, colour, width, dashed):
            xs, ys = zip(*points, strict=True)
            return Line2D(
                xs, ys, color=colour, linewidth=width, linestyle="--" if dashed else "-", solid_capstyle="butt"
            )
        case Box(x, y, width, height, colour):
            return Rectangle((x, y), width, height, facecolor=colour, linewidth=0)
        case Dot(x, y, colour, filled, radius):
            return Circle((x, y), radius, facecolor=colour if filled else WHITE, edgecolor=colour, linewidth=1.2)
        case Squares(corners, side, colour):
            squares = [[(x, y), (x + side, y), (x + side, y + side), (x, y + side)] for x, y in corners]
            return PolyCollection(squares, facecolors=colour, linewidths=0)
        case Label():
            return _text(mark)


def _text(label: Label) -> Text:
    drawable = _letters(label.bold)
    spelled = "".join(
        letter if ord(letter) in drawable else f"[U+{ord(letter):04X}]" for letter in one_line(label.text)
    )
    return Text(
        *label.baseline,
        label.shortened(spelled),
        color=label.colour,
        fontsize=label.size,
        fontweight="bold" if label.bold else "normal",
        horizontalalignment=_ALIGNMENTS[label.anchor],
        rotation=90 if label.turned else 0,
        rotation_mode="anchor",
    )


@cache
def _letters(bold: bool) -> frozenset[int]:
    font = FontProperties(family=_FONT, weight="bold" if bold else "normal")
    return frozenset(get_font(findfont(font)).get_charmap())
