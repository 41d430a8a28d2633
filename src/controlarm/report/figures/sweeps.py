"""The candidate's lead along a sweep."""

from collections.abc import Iterator, Sequence

from controlarm.core.figure_data import SweepCurve
from controlarm.core.record import PlanRecord
from controlarm.report.blocks import Block, Figure, Paragraph, Row, Table
from controlarm.report.drawing.axes import SMALL, TOP, Scale, heading
from controlarm.report.drawing.marks import BLUE, INK, MUTED, RULE, WIDTH, Dot, Label, Line, Mark, Panel
from controlarm.report.wording import MISSING, interval, interval_name, number

_LEFT, _BOTTOM = 58, 170


def in_full(curves: Sequence[SweepCurve], plan: PlanRecord) -> Iterator[Block]:
    ends = [end for curve in curves for point in curve.points for end in (point.low, point.effect, point.high)]
    scale = Scale.around([plan.margin, *ends], _BOTTOM, TOP)
    caption = (
        f"The candidate's lead over the best control, which is named under each point, with its {interval_name(plan)}. "
        f"Each sweep starts at its easy end. The dashed line is the margin, {plan.margin:g}."
    )
    yield Figure("sweeps", caption, [_panel(curve, scale, plan) for curve in curves])
    rows = [Row(("Point", "Best control", "Lead", interval_name(plan)), "head")]
    for curve in curves:
        rows.append(Row([curve.title], "group"))
        rows += [
            Row((f"{curve.axis} {p.value:g}", p.control or MISSING, number(p.effect), interval(p.low, p.high)))
            for p in curve.points
        ]
    yield Table("The candidate's lead along each sweep", rows, words=2)


def in_brief(curves: Sequence[SweepCurve], plan: PlanRecord) -> Iterator[Paragraph | Table]:
    for curve in curves:
        yield Paragraph(_in_words(curve), f"{curve.title}:")


def _in_words(curve: SweepCurve) -> str:
    leads = ", ".join(f"{number(point.effect)} at {point.value:g}" for point in curve.points)
    return f"lead over the best control, by {curve.axis}: {leads}."


def _panel(curve: SweepCurve, scale: Scale, plan: PlanRecord) -> Panel:
    def across(y: float, colour: str, dashed: bool = False) -> Line:
        return Line([(_LEFT, y), (WIDTH, y)], colour, 0.9, dashed)

    marks: list[Mark] = heading(curve.title)
    marks.append(Label(6, (TOP + _BOTTOM) / 2, "lead in AUROC", "middle", MUTED, SMALL, turned=True))
    marks.append(Label((_LEFT + WIDTH) / 2, _BOTTOM + 41, curve.axis, "middle", INK, 11, room=WIDTH - _LEFT))
    for y, text in scale.ticks(apart=24).items():
        marks += [across(y, RULE), Label(_LEFT - 5, y, text, "end", MUTED, SMALL)]
    marks += [across(scale(0), INK), across(scale(plan.margin), MUTED, dashed=True)]
    step, joined = (WIDTH - _LEFT) / len(curve.points), []
    for index, point in enumerate(curve.points):
        x = _LEFT + step * (index + 0.5)
        marks.append(Label(x, _BOTTOM + 10, f"{point.value:g}", "middle", INK, 11, room=step))
        marks.append(Label(x, _BOTTOM + 24, point.control or "no result", "middle", MUTED, 10, room=step))
        if point.low is not None and point.high is not None:
            marks.append(Line([(x, scale(point.low)), (x, scale(point.high))], BLUE, 1.6))
        if point.effect is not None:
            joined.append((x, scale(point.effect)))
            marks.append(Dot(x, scale(point.effect), BLUE))
    if joined:
        marks.append(Line(joined, BLUE))
    return Panel(f"{curve.title}: {_in_words(curve)}", _BOTTOM + 50, marks)
