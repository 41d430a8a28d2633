"""The gain from interventions, split into more rows and the rest."""

from collections.abc import Iterator, Sequence

from controlarm.core.figure_data import Gain, GainSplit
from controlarm.core.findings import CANDIDATE
from controlarm.core.record import PlanRecord
from controlarm.report.blocks import Block, Figure, Paragraph, Row, Table, emphasis
from controlarm.report.drawing.axes import SMALL, Rows, Scale, gutter, heading
from controlarm.report.drawing.marks import INK, MUTED, Box, Label, Line, Mark, Panel
from controlarm.report.wording import MISSING, interval, interval_name, number

_BAR = 7
_SIZE, _REST = "#ccd3da", "#4f97d1"  # Light enough for an interval to show on them.


def in_full(splits: Sequence[GainSplit], plan: PlanRecord) -> Iterator[Block]:
    for split in splits:
        ends = [end for gain in split.gains for end in (gain.size, gain.rest, gain.rest_low, gain.rest_high)]
        scale = Scale.around(ends, gutter(gain.method for gain in split.gains))
        caption = (
            f"{split.title}. The upper bar is what as many observational rows give (matched − small). The lower bar "
            f"is the rest (combined − matched), with its {interval_name(plan)}."
        )
        yield Figure("gains", caption, [_panel(scope, gains, scale) for scope, gains in _by_scope(split).items()])
        rows = [Row(("Method", "More rows", "The rest", interval_name(plan), "Share from rows"), "head")]
        for scope, gains in _by_scope(split).items():
            rows.append(Row([scope], "group"))
            rows += [Row((gain.method, *_figures(gain)), emphasis(gain.method == CANDIDATE)) for gain in gains]
        yield Table(f"{split.title} (the share has Fieller's interval)", rows)


def in_brief(splits: Sequence[GainSplit], plan: PlanRecord) -> Iterator[Paragraph | Table]:
    for split in splits:
        head = Row(("Candidate's gain", "rows", "the rest", interval_name(plan), "share from rows"), "head")
        ours = [gain for gain in split.gains if gain.method == CANDIDATE and gain.size is not None]
        if ours:
            yield Table(split.title, [head, *(Row((gain.scope, *_figures(gain))) for gain in ours)])


def _by_scope(split: GainSplit) -> dict[str, list[Gain]]:
    scopes: dict[str, list[Gain]] = {}
    for gain in split.gains:
        scopes.setdefault(gain.scope, []).append(gain)
    return scopes


def _figures(gain: Gain) -> tuple[str, ...]:
    # The share of a gain that can't be told from zero could be anything, so it isn't given.
    bounds = interval(gain.share_low, gain.share_high, ".0%")
    share = MISSING if bounds == MISSING else f"{number(gain.share, '.0%')} ({bounds})"
    return number(gain.size), number(gain.rest), interval(gain.rest_low, gain.rest_high), share


def _panel(scope: str, gains: Sequence[Gain], scale: Scale) -> Panel:
    rows = Rows([g.method for g in gains], CANDIDATE, scale, "gain in AUROC", pitch=20)
    marks: list[Mark] = heading(scope)
    for x, name, colour in ((232, "more rows", _SIZE), (320, "the rest", _REST)):
        marks += [Box(x, 10 - _BAR / 2, 12, _BAR, colour), Label(x + 16, 10, name, colour=MUTED, size=SMALL)]
    for row, gain in enumerate(gains):
        y = rows.y(row)
        for value, top, colour in ((gain.size, y - _BAR, _SIZE), (gain.rest, y, _REST)):
            if value is not None:
                marks.append(Box(scale(min(value, 0)), top, abs(scale(value) - scale(0)), _BAR, colour))
        if gain.rest_low is not None and gain.rest_high is not None:
            marks.append(Line([(scale(end), y + _BAR / 2) for end in (gain.rest_low, gain.rest_high)], INK, 1.2))
        if gain.size is None:
            marks.append(rows.blank(row))
    return rows.panel(f"Each method's gain under {scope}, as more rows and the rest", [*marks, rows.upright(0)])
