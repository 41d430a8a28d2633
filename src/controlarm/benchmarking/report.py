"""What a benchmark's report says, and in which order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.console import Console

from controlarm.auditing.protocols.catalogue import successor
from controlarm.benchmarking.figures import rank_figure, sweep_figures
from controlarm.benchmarking.record import BenchmarkRecord
from controlarm.benchmarking.summary import summarise
from controlarm.benchmarking.table import CELL_COLUMNS, cell_rows, chosen_text, layouts, seconds, short_names, table_csv
from controlarm.core.findings import Flag
from controlarm.core.text import count, listing
from controlarm.report import wording
from controlarm.report.blocks import Block, Code, Document, Heading, Paragraph, Row, Table
from controlarm.report.common import commonest_failures, failures, scenario_table
from controlarm.report.console import Page
from controlarm.report.reportable import Reportable

if TYPE_CHECKING:
    import pandas as pd

_WIDEST = 5  # scenarios in one table
_CELL = len("*0.000 ±0.000")
_ROUTINE = ("grid-edge", "tuning", "stale-fits", "noisy-repeats")


@dataclass(frozen=True, repr=False)
class Benchmark(BenchmarkRecord, Reportable):
    """A benchmark's table. It prints as text, and shows itself in a notebook."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each method, scenario and metric."""
        import pandas as pd

        frame = pd.DataFrame(cell_rows(self.table), columns=CELL_COLUMNS)
        return frame.astype(dict.fromkeys(("mean", "low", "high", "seconds"), float))

    def to_csv(self) -> str:
        return table_csv(self.table, self.plan.scenarios)

    def document(self) -> Document:
        table, scenarios = self.table, self.plan.scenarios
        blocks: list[Block] = [*flag_warnings(self.flags), summarise(self), Heading("Results")]
        for layout in layouts(table, scenarios, _WIDEST):
            blocks += [layout.block, *layout.paragraphs]
        blocks += [*sweep_figures(table, scenarios), *([rank_figure(table)] if len(table.methods) > 1 else [])]
        blocks += [_times(self), *_tuning(self), *routine_flags(self.flags), *failures(self.failures)]
        blocks += [Heading("Methods"), Paragraph(_methods(self)), scenario_table(scenarios)]
        blocks += [Paragraph(note, tone="quiet") for note in self.notes]
        blocks += [Heading("How to rerun it"), Code(self.rerun)]
        blocks.append(Paragraph(wording.fit_counts(self.fits), "Fits:", "quiet"))
        return Document(_title(self), _subtitle(self), blocks)

    def print_to(self, console: Console, verbose: bool = False) -> None:
        page = Page(console)
        page.line(page.text(_title(self), "underline"))
        page.line(page.text(_subtitle(self), "dim"))
        page.blocks([*flag_warnings(self.flags), *routine_flags(self.flags), *commonest_failures(self.failures)])
        page.blocks(Paragraph(note, tone="quiet") for note in self.notes)
        for table in _tuning(self):
            page.blocks([Heading(table.caption), table])
        column = 2 + max(_CELL, *map(len, short_names(self.table.replicates).values()))
        room = console.width - max(map(len, self.table.methods)) - len("  †  s/fit")
        for layout in layouts(self.table, self.plan.scenarios, max(room // column, 1), marker="*"):
            page.blocks([Heading(layout.title), layout.block, Paragraph(f"{layout.caption}.", tone="quiet")])
            page.blocks(layout.paragraphs)
        console.line()
        closing = [*map(Paragraph, summarise(self).sentences), Paragraph(wording.fit_counts(self.fits), "Fits:")]
        page.blocks(closing, indent=0)


def _title(record: BenchmarkRecord) -> str:
    plan = record.plan
    return f"Benchmark of {count(len(plan.methods), 'method')} on {count(len(plan.scenarios), 'scenario')}"


def _subtitle(record: BenchmarkRecord) -> str:
    plan, later = record.plan, successor(record.plan.protocol)
    protocol = wording.protocol_name(plan.protocol, plan.draft) + f" (superseded by protocol {later})" * bool(later)
    return f"Seed {plan.seed}, {protocol}, controlarm {record.version}"


def flag_warnings(flags: Sequence[Flag]) -> Iterator[Paragraph]:
    """What may make a method's whole row wrong."""
    for flag in flags:
        if flag.code not in _ROUTINE:
            tone = "warning" if flag.code in wording.MISWIRED else "notice"
            yield Paragraph(flag.message, f"Warning ({flag.code}):", tone)  # type: ignore[arg-type]


def routine_flags(flags: Sequence[Flag]) -> Iterator[Heading | Paragraph]:
    if routine := [flag for flag in flags if flag.code in _ROUTINE]:
        yield Heading("Flags")
        yield from (Paragraph(flag.message, f"{flag.code}:", "quiet") for flag in routine)


def _tuning(record: BenchmarkRecord) -> Iterator[Table]:
    if record.table.tuned:
        rows = [Row(("Method", "Scenario", "Chosen", "By", "Settings", "Replicates"), "head")]
        for each in record.table.tuned:
            words = each.method, each.scenario, chosen_text(each), each.metric
            rows.append(Row((*words, str(each.settings), str(each.replicates))))
        yield Table("The settings that the development replicates chose", rows, words=4)


def _times(record: BenchmarkRecord) -> Table:
    rows = [Row(("Method", "Seconds a fit", "Failed fits"), "head")]
    for scenario in record.table.replicates:
        cells = [c for c in record.table.cells if (c.scenario, c.metric) == (scenario, record.table.metrics[0].name)]
        rows += [Row([scenario], "group"), *(Row((c.method, seconds(c.seconds), str(c.failed))) for c in cells)]
    return Table("The median time of a fit, and the failures, on each scenario", rows)


def _methods(record: BenchmarkRecord) -> str:
    plan, described = record.plan, []
    for name, method in plan.methods.items():
        grid = plan.grids.get(name, {})
        parts = [method.reference] if method.reference not in (None, name) else []
        parts += [
            f"{key} from {grid[key]}" if key in grid else f"{key}={value}" for key, value in method.params.items()
        ]
        parts += [f"{plan.trials[name]} of those settings, picked at random"] if name in plan.trials else []
        parts += ["scores made elsewhere"] * (name in plan.exports)
        described.append(f"{name} ({', '.join(map(str, parts))})" if parts else name)
    cut = f" Where data has several episodes, {listing(record.table.cut)} got only the longest." * bool(
        record.table.cut
    )
    return (
        f"With controlarm {record.version}, under {wording.protocol_name(plan.protocol, plan.draft)} and with seed "
        f"{plan.seed}, we ran {listing(described)}. Settings that are not named were at their defaults. On each "
        "replicate every method got the same standardised rows, in the same shuffled order of columns, and the same "
        f"lag horizon.{cut} Metrics count the pairs of different variables."
    )
