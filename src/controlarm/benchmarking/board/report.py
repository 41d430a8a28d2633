"""What a board says: its tables, in every format, and its answer in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from typing import TYPE_CHECKING

from rich.console import Console

from controlarm.benchmarking.board.fitting import USUAL_VARIABLES
from controlarm.benchmarking.board.record import ALL, LEVEL, BoardRecord, Cell, Scope
from controlarm.benchmarking.report import flag_warnings, routine_flags
from controlarm.benchmarking.table import Entry, Layout, latex_floats, seconds
from controlarm.core.errors import unknown
from controlarm.core.text import abridged, count, listing
from controlarm.report import wording
from controlarm.report.blocks import Answer, Block, Code, Document, Figure, Heading, Paragraph, Row, Table
from controlarm.report.common import commonest_failures, failures
from controlarm.report.console import Page
from controlarm.report.latex_text import tex_anywhere
from controlarm.report.markdown import paragraph_markdown, table_markdown
from controlarm.report.panel import BLUE, ROW, VERMILION, Panel, gutter, intervals, name_rows
from controlarm.report.reportable import Reportable
from controlarm.report.tables import csv_text
from controlarm.report.wording import MISSING, number, visible

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMATS = ("md", "latex", "csv")
COLUMNS = [*(field.name for field in fields(Cell)), "metric", "seconds"]
PUBLIC = (
    "The board's seeds are public, so a method can be tuned to them, and a place here is no verdict. "
    "For a verdict, run `controlarm audit METHOD --confirm`."
)
_INTERVAL = f"{100 * (1 - LEVEL):g}% interval"
_MOST_NAMES = 4


@dataclass(frozen=True, repr=False)
class Board(BoardRecord, Reportable):
    """The ranking. It prints as text, and shows itself in a notebook."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each method and scope: `all`, a family, or a real data set."""
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=COLUMNS)

    def to_csv(self) -> str:
        return csv_text(COLUMNS, self._rows())

    def table(self, format: str = "md") -> str:
        """Its tables as "md", "latex" or "csv"."""
        check_format(format)
        if format == "csv":
            return self.to_csv()
        if format == "latex":
            return latex_floats(layouts(self)) + "".join(f"\n{tex_anywhere(each)}\n" for each in self.cautions)
        parts = [table_markdown(each.block, [Paragraph(f"{each.caption}.")]) for each in layouts(self)]
        return "\n\n".join([*parts, *(paragraph_markdown(Paragraph(each)) for each in self.cautions)]) + "\n"

    @property
    def cautions(self) -> list[str]:
        """What must go along with its numbers, wherever they go."""
        return [*(f"{each.opening} {each.text}" for each in flag_warnings(self.flags)), *self.notes, PUBLIC]

    def document(self) -> Document:
        blocks: list[Block] = [*flag_warnings(self.flags), Answer([*answer(self), PUBLIC])]
        blocks += [*(Paragraph(note, tone="notice") for note in self.notes), _figure(self)]
        for layout in layouts(self):
            blocks += [Heading(layout.title), layout.block]
        blocks += [*routine_flags(self.flags), *failures(self.failures)]
        blocks += [Heading("Settings and versions", folded=True), _settings(self)]
        return Document("The board", _subtitle(self), [*blocks, Heading("How to rerun it"), Code(self.rerun)])

    def print_to(self, console: Console, verbose: bool = False) -> None:
        """What matters most comes last, where it stays on the screen."""
        page = Page(console)
        page.line(page.text("The board", "underline"))
        page.line(page.text(_subtitle(self), "dim"))
        overall, family, real, *leads = layouts(self, marker="*")
        for layout in (real, family, overall, *leads):
            page.blocks([Heading(layout.title), layout.block, Paragraph(f"{layout.caption}.", tone="quiet")])
        page.blocks([*routine_flags(self.flags), *commonest_failures(self.failures)])
        console.line()
        page.blocks([*flag_warnings(self.flags), *map(Paragraph, [*self.notes, *answer(self), PUBLIC])], indent=0)
        if any(astuple(self.fits)):
            page.blocks([Paragraph(wording.fit_counts(self.fits), "Fits:")], indent=0)

    def _rows(self) -> list[list[object]]:
        metrics = {scope.name: scope.metric for scope in self.scopes}
        return [
            [visible(cell.method), *astuple(cell)[1:], metrics[cell.scope], self.methods[cell.method].seconds]
            for cell in self.cells
        ]


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise unknown("format of a board", name, FORMATS)


def answer(record: BoardRecord) -> list[str]:
    column = record.column(ALL)
    if record.named:
        return [sentence for name in record.named for sentence in _place(record, column[name])]
    first, *others = column.values()
    tied = [cell.method for cell in others if cell.best_place == 1]
    standing = (
        f"A paired test can't tell it from {abridged(tied, _MOST_NAMES)}."
        if tied
        else "A paired test puts it ahead of all others."
    )
    return [f"On the simulations, {first.method} has the highest mean AUROC, {number(first.mean, '.3f')}.", standing]


def _place(record: BoardRecord, cell: Cell) -> Iterator[str]:
    if cell.failed:
        yield f"{cell.method} has no place: {cell.failed} of its {cell.failed + cell.n} fits on the simulations failed."
        return
    mean = f"a mean AUROC of {number(cell.mean, '.3f')}"
    if cell.place is None:
        yield f"{cell.method} has {mean} on the simulations, but no place: none of its replicates is the board's."
        return
    leads = [lead for lead in record.leads if (lead.method, lead.scope) == (cell.method, ALL)]
    yield f"On the simulations, {cell.method} takes place {cell.place} of {len(leads) + 1}, with {mean}."
    words = {"behind": "puts it behind", "undecided": "can't tell it from", "ahead": "puts it ahead of"}
    rivals = {word: [lead.rival for lead in leads if lead.standing == standing] for standing, word in words.items()}
    parts = (f"{word} {abridged(names, _MOST_NAMES)}" for word, names in rivals.items() if names)
    yield f"A paired test {'; '.join(parts)}."


def layouts(record: BoardRecord, marker: str = "Bold") -> list[Layout]:
    """Overall, by family and on real data; then the leads of each named method."""
    whole = next(scope for scope in record.scopes if scope.name == ALL)
    families = [scope for scope in record.scopes if not scope.real and scope != whole]
    real = [scope for scope in record.scopes if scope.real]
    best = f"{marker} marks those that no other is clearly ahead of"
    by_family = f"Mean AUROC on each family's {count(families[0].replicates, 'replicate')}. {best}"
    on_real = (
        f"Mean directed AUROC on {listing(dict.fromkeys(str(scope.replicates) for scope in real))} recordings of each "
        f"data set. The intervals are over recordings, so they hold only for these variables. {best}, and {MISSING} a "
        "data set that a method was not run on"
    )
    return [
        _overall(record, whole, best),
        _by_scope(record, "By family", by_family, families),
        _by_scope(record, "On published data sets", on_real, real),
        *filter(None, (_leads(record, name) for name in record.named)),
    ]


def _overall(record: BoardRecord, scope: Scope, best: str) -> Layout:
    rows = []
    for name, cell in record.column(ALL).items():
        tied = f"{cell.best_place}–{cell.worst_place}" if cell.best_place != cell.worst_place else ""
        texts = str(cell.place or MISSING), tied, seconds(record.methods[name].seconds)
        rows.append((_marked(record, name), [_entry(cell), *map(Entry, texts)]))
    caption = (
        f"Mean AUROC on {scope.replicates} replicates of mixed, ± half of its {_INTERVAL}. Ties gives a method's best "
        f"and worst place among those that a paired t-test, with Holm's correction, can't tell from it. {best}. "
        f"s/fit is the median time in seconds at {USUAL_VARIABLES} variables; the shipped times are from one core "
        f"({record.processor}). † A published package, at the best setting of a small grid on other replicates"
    )
    return Layout("Overall", caption, ["AUROC", "Place", "Ties", "s/fit"], rows, {})


def _by_scope(record: BoardRecord, title: str, caption: str, scopes: Sequence[Scope]) -> Layout:
    columns = [record.column(scope.name) for scope in scopes]
    rows = [
        (_marked(record, name), [_entry(column.get(name)) for column in columns])
        for name in record.methods
        if any(name in column for column in columns)
    ]
    return Layout(title, caption, [scope.name for scope in scopes], rows, {})


def _leads(record: BoardRecord, name: str) -> Layout | None:
    leads = [lead for lead in record.leads if (lead.method, lead.scope) == (name, ALL)]
    rows = [
        (lead.rival, [*map(Entry, (number(lead.mean), wording.interval(lead.low, lead.high), lead.standing))])
        for lead in leads
    ]
    if not rows:
        return None
    paired = count(min(lead.n for lead in leads), "replicate")
    caption = (
        f"The AUROC of {name} less that of each method, paired over {paired}. "
        "Each interval stands alone. The last column allows for their number, by Holm's correction"
    )
    return Layout(f"The leads of {name}", caption, ["Lead", _INTERVAL, "Standing"], rows, {})


def _marked(record: BoardRecord, name: str) -> str:
    return "→ " * record.methods[name].named + name + "†" * record.methods[name].tuned


def _entry(cell: Cell | None) -> Entry:
    if cell is None or cell.mean is None:
        return Entry("failed" if cell else MISSING)
    ends = [abs(end - cell.mean) for end in (cell.low, cell.high) if end is not None]
    spread, remark = number(max(ends), ".3f") if ends else "", f"({cell.failed} failed)" * bool(cell.failed)
    return Entry(number(cell.mean, ".3f"), spread, remark, cell.best_place == 1)


def _figure(record: BoardRecord) -> Figure:
    cells = list(record.column(ALL).values())
    names = [_marked(record, cell.method) for cell in cells]
    left = gutter(names)

    def draw(axes: Axes) -> None:
        axes.set(xlabel="mean AUROC", xlim=(min(0.45, *(cell.low or 1 for cell in cells)), 1))
        name_rows(axes, names, left)
        for named, colour in ((False, BLUE), (True, VERMILION)):
            rows = {n: (c.low, c.mean, c.high) for n, c in enumerate(cells) if record.methods[c.method].named == named}
            intervals(axes, rows, colour, filled=True)

    described = ", ".join(f"{cell.method} {number(cell.mean, '.3f')}" for cell in cells)
    panel = Panel("On the simulations", f"Mean AUROC: {described}.", ROW * len(cells), draw, left=left)
    return Figure("board", f"Each method's mean AUROC, with its {_INTERVAL}. Chance is 0.5.", [panel])


def _settings(record: BoardRecord) -> Table:
    rows = [Row(("Method", "Settings", "Versions"), "head")]
    for name, method in record.methods.items():
        settings = ", ".join(f"{key}={value}" for key, value in method.settings.items())
        rows.append(Row((name, settings, ", ".join(f"{key} {value}" for key, value in method.versions.items()))))
    return Table("How each method was run", rows, words=3)


def _subtitle(record: BoardRecord) -> str:
    return f"{count(len(record.methods), 'method')}, protocol {record.protocol}, controlarm {record.version}"
