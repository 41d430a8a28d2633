"""Paired differences: the candidate's lead over each control, claim by claim."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from controlarm.core.findings import Claim
from controlarm.core.record import PlanRecord
from controlarm.report.blocks import Block, Figure, Row, Table, emphasis
from controlarm.report.figures.panel import (
    BLUE,
    INK,
    MUTED,
    ROW,
    VERMILION,
    Panel,
    gutter,
    intervals,
    limits,
    name_rows,
)
from controlarm.report.wording import interval, interval_name, number, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    left, colour = gutter(lead.control for lead in alike), _COLOURS.get(claim.verdict, INK)
    title = claim.scope if all(other.claim == claim.claim for other in claims) else f"{claim.claim}, {claim.scope}"

    def draw(axes: Axes) -> None:
        axes.set_xlim(limits([plan.margin, *(end for lead in alike for end in (lead.low, lead.effect, lead.high))]))
        axes.set_xlabel("candidate's lead")
        name_rows(axes, [lead.control for lead in claim.leads], left)
        axes.axvline(0, color=INK, linewidth=0.9)
        axes.axvline(plan.margin, color=MUTED, linewidth=0.9, linestyle="--")
        for decisive, shade in ((False, MUTED), (True, colour)):
            rows = {row: lead for row, lead in enumerate(claim.leads) if (lead.control == claim.control) == decisive}
            intervals(axes, {row: (lead.low, lead.effect, lead.high) for row, lead in rows.items()}, shade, decisive)

    description = f"{title}: {claim.verdict}. {claim.reason}"
    return Panel(title, description, ROW * len(claim.leads), draw, left=left, aside=claim.verdict, aside_colour=colour)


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
