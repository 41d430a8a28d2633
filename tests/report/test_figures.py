"""Figures put their marks where the numbers say, as read from their own axes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.report.blocks import Figure
from controlarm.report.drawing.axes import Scale
from controlarm.report.drawing.marks import Box, Dot, Label, Line, Squares, text_width
from controlarm.report.outline import outline


def panel(record, name, index=0):
    return next(b for b in outline(record).blocks if isinstance(b, Figure) and b.name == name).panels[index]


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def axis(panel, anchor="middle", along="x"):
    """Reads a position off the tick labels."""
    ticks = [label for label in marks(panel, Label) if label.anchor == anchor and label.text[-1].isdigit()]
    values = [float(label.text.replace("−", "-")) for label in ticks]
    return np.poly1d(np.polyfit([getattr(label, along) for label in ticks], values, 1))


def row_of(panel, name):
    return next(label.y for label in marks(panel, Label) if label.text == name)


def test_leads(plain):
    drawn = panel(plain, "first-leads")
    read = axis(drawn)
    for lead, dot in zip(plain.claims[0].leads, marks(drawn, Dot), strict=True):
        assert (read(dot.x), dot.y) == pytest.approx((lead.effect, row_of(drawn, lead.control)))
        assert dot.filled == (lead.control == plain.claims[0].control)
        [bar] = [line for line in marks(drawn, Line) if {y for _, y in line.points} == {dot.y}]
        assert [read(x) for x, _ in bar.points] == pytest.approx([lead.low, lead.high], abs=1e-9)
    [margin] = [line for line in marks(drawn, Line) if line.dashed]
    assert read(margin.points[0][0]) == pytest.approx(plain.plan.margin)


def test_gains_start_at_zero_on_either_side(plain):
    drawn = panel(plain, "first-gains")
    read, bars = axis(drawn), marks(drawn, Box)[2:6]
    ends = [read(x) for bar in bars for x in (bar.x, bar.x + bar.width)]
    assert ends == pytest.approx([0, 0.14, 0, 0.06, 0, 0.1, -0.1, 0], abs=1e-9)


def test_ranks_shade_what_is_chance(plain):
    drawn = panel(plain, "second-ranks")
    read, [chance] = axis(drawn), marks(drawn, Box)
    [ours] = [dot for dot in marks(drawn, Dot) if dot.filled]
    assert (read(ours.x), ours.y) == pytest.approx((0.94, row_of(drawn, "candidate")))
    assert read(chance.x + chance.width) == pytest.approx(0.8)


def test_sweeps(plain):
    drawn = panel(plain, "first-sweeps")
    assert [axis(drawn, "end", "y")(dot.y) for dot in marks(drawn, Dot)] == pytest.approx([0.01, 0.2])


def test_heatmaps_have_causes_as_rows(plain):
    edges, others = marks(panel(plain, "first-scores"), Squares)[:2]
    xs, ys = (sorted(set(along)) for along in zip(*edges.corners, *others.corners, strict=True))
    assert [(ys.index(y), xs.index(x)) for x, y in edges.corners] == [(0, 1), (1, 2)]
    assert edges.colour < others.colour


@given(st.lists(st.floats(-20, 20).map(lambda value: round(value, 9)), max_size=4))
def test_a_scale_holds_its_values_and_has_a_few_ticks(values):
    scale = Scale.around(values, 100, 300)
    assert all(100 < scale(value) < 300 for value in [0, *values])
    assert 1 <= len(scale.ticks()) <= 5
    for position, text in scale.ticks().items():
        assert scale(float(text.replace("−", "-"))) == pytest.approx(position)


def test_a_long_name_keeps_both_ends():
    short = Label(0, 0, "", room=100).shortened("station-with-a-long-name-12")
    assert short.startswith("stat")
    assert short.endswith("-12")
    assert text_width(short, 12) <= 100
