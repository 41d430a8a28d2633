"""Scores beside the true graph."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from controlarm.core.figure_data import Grid, Heatmaps
from controlarm.core.record import PlanRecord
from controlarm.report.blocks import Block, Figure, Paragraph, Table
from controlarm.report.drawing.axes import SMALL, heading
from controlarm.report.drawing.marks import INK, MUTED, WIDTH, Label, Mark, Panel, Point, Squares
from controlarm.report.wording import number

_CAPTION = (
    "Scores beside the true graph, with causes as rows and effects as columns. Shades run from zero to each method's "
    "own largest score. Lags are merged, and self-edges are left out."
)
_LEFT, _TOP, _GAP = 16, 44, 12
_SHADES, _PALE, _DARK = 32, (232, 239, 246), (6, 66, 120)


def in_full(exhibits: Sequence[Heatmaps], plan: PlanRecord) -> Iterator[Block]:
    yield Figure("scores", _CAPTION, [_panel(heatmaps) for heatmaps in exhibits])


def in_brief(exhibits: Sequence[Heatmaps], plan: PlanRecord) -> Iterator[Paragraph | Table]:
    return iter(())


def _panel(heatmaps: Heatmaps) -> Panel:
    grids = [("true graph", "effect", heatmaps.truth)]
    grids += [(panel.method, f"AUROC {number(panel.auroc, '.3f')}", panel.values) for panel in heatmaps.panels]
    across = max(len(grids), 3)
    side = (WIDTH - _LEFT + _GAP) / across - _GAP
    marks: list[Mark] = heading(heatmaps.title)
    marks.append(Label(6, _TOP + side / 2, "cause", "middle", MUTED, SMALL, turned=True))
    for index, (name, footing, grid) in enumerate(grids):
        left = _LEFT + index * (side + _GAP)
        marks.append(Label(left + side / 2, _TOP - 10, name, "middle", INK, 11, room=side))
        marks.append(Label(left + side / 2, _TOP + side + 9, footing, "middle", MUTED, SMALL, room=side))
        marks += _shaded(grid, left, side / len(grid))
    scored = "; ".join(f"{name}, {footing}" for name, footing, _ in grids[1:])
    return Panel(f"{heatmaps.title}: the true graph beside the scores of {scored}", _TOP + side + 20, marks)


def _shaded(grid: Grid, left: float, step: float) -> list[Squares]:
    largest = max((value for row in grid for value in row if value), default=1.0)
    corners: dict[int, list[Point]] = defaultdict(list)
    for cause, row in enumerate(grid):
        for effect, value in enumerate(row):
            if value is not None:
                corners[round(_SHADES * (value / largest))].append((left + effect * step, _TOP + cause * step))
    return [Squares(places, 0.93 * step, _colour(shade / _SHADES)) for shade, places in corners.items()]


def _colour(depth: float) -> str:
    return "#" + "".join(f"{round(pale + depth * (dark - pale)):02x}" for pale, dark in zip(_PALE, _DARK, strict=True))
