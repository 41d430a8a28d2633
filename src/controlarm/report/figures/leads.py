"""Paired differences: the candidate's lead over each control, claim by claim."""

from collections.abc import Iterator, Sequence

from controlarm.core.findings import Claim
from controlarm.core.record import PlanRecord
from controlarm.report.blocks import Block, Figure, Row, Table, emphasis
from controlarm.report.drawing.axes import Rows, Scale, gutter, heading
from controlarm.report.drawing.marks import BLUE, INK, MUTED, VERMILION, Dot, Line, Mark, Panel
from controlarm.report.wording import interval, interval_name, number, p_value

_COLOURS = {"survives": BLUE, "refuted": VERMILION}


def in_full(claims: Sequence[Claim], plan: PlanRecord) -> Iterator[Block]:
    measured = [claim for claim in claims if any(lead.effect is not None for lead in claim.leads)]
    if not measured:
        return
    caption = (
        f"The candidate's lead over each control: the mean paired difference and its {interval_name(plan)}. "
        f"The dashed line is the margin, {plan.margin:g}. A filled point is the control that the verdict turns on."
    )
    yield Figure("leads", caption, [_panel(claim, measured, plan) for claim in measured])
    yield _table(measured, plan)


def _panel(claim: Claim, claims: Sequence[Claim], plan: PlanRecord) -> Panel:
    alike = [lead for other in claims if other.claim == claim.claim for lead in other.leads]
    ends = [end for lead in alike for end in (lead.low, lead.effect, lead.high)]
    scale = Scale.around([plan.margin, *ends], gutter(lead.control for lead in alike))
    rows = Rows([lead.control for lead in claim.leads], claim.control, scale, "candidate's lead")
    title = claim.scope if all(other.claim == claim.claim for other in claims) else f"{claim.claim}, {claim.scope}"
    marks: list[Mark] = heading(title, claim.verdict, _COLOURS.get(claim.verdict, MUTED), bold=True)
    marks += [rows.upright(0), rows.upright(plan.margin, MUTED, dashed=True)]
    for row, lead in enumerate(claim.leads):
        decisive = lead.control == claim.control
        y, colour = rows.y(row), _COLOURS.get(claim.verdict, INK) if decisive else MUTED
        if lead.low is not None and lead.high is not None:
            marks.append(Line([(scale(lead.low), y), (scale(lead.high), y)], colour, 2 if decisive else 1.3))
        if lead.effect is None:
            marks.append(rows.blank(row))
        else:
            marks.append(Dot(scale(lead.effect), y, colour, filled=decisive))
    return rows.panel(f"{title}: {claim.verdict}. {claim.reason}", marks)


def _table(claims: Sequence[Claim], plan: PlanRecord) -> Table:
    rows = [Row(("Control", "Lead", interval_name(plan), "n", "p", "Wilcoxon p"), "head")]
    for claim in claims:
        adjusted = "" if claim.p is None else f" (adjusted p {p_value(claim.p)})"
        rows.append(Row([f"{claim.claim}, {claim.scope}: {claim.verdict}{adjusted}"], "group"))
        for lead in claim.leads:
            figures = (number(lead.effect), interval(lead.low, lead.high), str(lead.n))
            cells = (lead.control, *figures, p_value(lead.p), p_value(lead.wilcoxon_p))
            rows.append(Row(cells, emphasis(lead.control == claim.control)))
    return Table("Leads and one-sided p-values (a small p means that the candidate is ahead)", rows)
