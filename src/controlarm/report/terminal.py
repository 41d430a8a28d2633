"""The summary that an audit prints. It ends with the gist, which is the part that stays on the screen."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from controlarm.core.benchmark_record import BenchmarkRecord
from controlarm.core.findings import CANDIDATE, Failure, Section
from controlarm.core.record import Record
from controlarm.core.text import count, listing
from controlarm.report import benchmark, outline, wording
from controlarm.report.blocks import Code, Heading, Paragraph, Row, Table
from controlarm.report.failures import failures
from controlarm.report.figures import mean_ranks
from controlarm.report.figures.catalogue import by_kind
from controlarm.report.score_tables import layouts

_VERDICTS = {"survives": "bold blue", "refuted": "bold red", "inconclusive": "yellow", "not tested": "dim"}
_OPENINGS = {"plain": "bold", "quiet": "dim", "notice": "bold yellow", "warning": "bold reverse red"}
_VERDICT_WIDTH = 14
_WIDEST = 120
_MOST_CAUSES = 5
_ASCII = {"−": "-", "–": "-", "→": "->", "²": "^2", "…": "...", "×": "x", "±": "+-", "†": "+"}


def print_report(record: Record | BenchmarkRecord, console: Console) -> None:
    page = _Page(console)
    if isinstance(record, BenchmarkRecord):
        _benchmark(page, record)
    else:
        _audit(page, record)


def _benchmark(page: "_Page", record: BenchmarkRecord) -> None:
    page.line(page.text(benchmark.title(record), "bold"))
    page.line(page.text(benchmark.subtitle(record), "dim"))
    page.blocks([*benchmark.warnings(record), *benchmark.flags(record), *_commonest(record.failures)])
    page.blocks(Paragraph(note, tone="quiet") for note in record.notes)
    for table in benchmark.tuning(record):
        page.blocks([Heading(table.caption), table])
    for layout in layouts(record.table, max((page.console.width - 36) // 16, 3)):
        page.blocks([Heading(layout.metric), layout.block])
        page.blocks([Paragraph(f"{layout.caption.replace('Bold marks', '* marks')}.", tone="quiet")])
    page.console.line()
    closing = [Paragraph(mean_ranks.in_words(record.table)), Paragraph(wording.fit_counts(record.fits), "Fits:")]
    page.blocks(closing, indent=0)


def _commonest(causes: Sequence[Failure]) -> Iterator[Heading | Paragraph | Code]:
    yield from failures(causes[:_MOST_CAUSES])
    if rarer := causes[_MOST_CAUSES:]:
        yield Paragraph(f"The full report has {count(len(rarer), 'rarer cause')} too.")


def _audit(page: "_Page", record: Record) -> None:
    page.line(page.text(wording.title(record.plan), "bold"))
    page.line(page.text(wording.subtitle(record), "dim"))
    _warnings(page, record)
    for section in record.sections:
        # After an early stop, the stages that measured nothing would only bury its cause.
        if not record.stopped or any(claim.effect is not None for claim in wording.claims_of(record, section.stage)):
            _section(page, record, section)
    if routine := [flag for flag in record.flags if not (wording.is_warning(flag) or flag.code in wording.READ_FIRST)]:
        page.blocks([Heading("Flags"), *(Paragraph(flag.message, f"{flag.code}:", "quiet") for flag in routine)])
    if record.notes:
        page.blocks([Heading("Notes"), *(Paragraph(note, tone="quiet") for note in record.notes)])
    page.blocks(_commonest(record.failures))
    _gist(page, record)


def report_text(record: Record | BenchmarkRecord) -> str:
    """The summary without colour or wrapping."""
    text = io.StringIO()
    print_report(record, Console(file=text, force_terminal=False, force_jupyter=False, color_system=None))
    return text.getvalue().rstrip("\n")


@dataclass(frozen=True)
class _Page:
    """Prints `Text` only, so that no name is ever read as markup."""

    console: Console

    def text(self, words: str, style: str = "") -> Text:
        return Text(self._encodable(wording.one_line(words)), style)

    def line(self, text: Text, indent: int = 0, hang: int = 0) -> None:
        """Wrapped on a terminal, with its later lines `hang` further in. Anywhere else, a sentence stays one line."""
        room = min(self.console.width, _WIDEST) - indent - hang
        if not self.console.is_terminal or room < 20:
            self._print(Text(" " * indent) + text)
            return
        for index, part in enumerate(text[hang:].wrap(self.console, room)):
            part.rstrip()
            self._print(Text(" " * indent) + (Text(" " * hang) if index else text[:hang]) + part)

    def blocks(self, blocks: Iterable[Heading | Paragraph | Code | Table], indent: int = 2) -> None:
        for block in blocks:
            match block:
                case Heading(text, _, stage):
                    self.console.line()
                    self.line(self.text(f"{stage}: {text}" if stage else text, "bold"))
                case Paragraph(text, opening, tone):
                    start = self.text(opening, _OPENINGS[tone]) + Text(" ") if opening else Text()
                    self.line(Text() + start + self.text(text, "dim" if tone == "quiet" else ""), indent, hang=2)
                case Code(text):
                    # Never wrapped, so that a command can be pasted.
                    for line in self._encodable(wording.visible(text)).split("\n"):
                        self._print(Text(" " * (indent + 2) + line))
                case Table():
                    self._table(block, indent)

    def _table(self, table: Table, indent: int) -> None:
        def shown(row: Row, index: int) -> Text:
            marked = index in row.bold  # By a star too, since a pipe or a log shows no bold.
            return self.text("*" * marked + row.cells[index], "bold" if marked or row.kind == "head" else "")

        rows = [[shown(row, index) for index in range(len(row.cells))] for row in table.rows]
        for index, column in enumerate(zip(*rows, strict=True)):
            width = max(cell.cell_len for cell in column)
            for cell in column:
                cell.align("left" if index < table.words else "right", width)
        for cells in rows:
            self._print(Text(" " * indent) + Text("  ").join(cells))

    def _print(self, text: Text) -> None:
        self.console.print(text, soft_wrap=True)

    def _encodable(self, words: str) -> str:
        encoding = self.console.encoding
        if encoding.startswith("utf"):
            return words
        return words.translate(str.maketrans(_ASCII)).encode(encoding, "backslashreplace").decode(encoding)


def _warnings(page: _Page, record: Record) -> None:
    if warnings := list(outline.warnings(record)):
        bar = page.text("!" * min(page.console.width, 80), "bold red")
        page.console.line()
        page.line(bar)
        page.blocks(warnings, indent=0)
        page.line(bar)


def _section(page: _Page, record: Record, section: Section) -> None:
    page.blocks([Heading(section.question, 2, section.stage)])
    for claim in wording.claims_of(record, section.stage):
        verdict = page.text(claim.verdict.ljust(_VERDICT_WIDTH), _VERDICTS[claim.verdict])
        scope = page.text(f"{claim.claim}, {claim.scope}. ", "bold")
        page.line(Text.assemble(verdict, scope, page.text(claim.reason)), indent=2, hang=_VERDICT_WIDTH)
    briefs = [block for kind, exhibits in by_kind(section) for block in kind.in_brief(exhibits, record.plan)]
    notes = [Paragraph(note, tone="quiet") for note in wording.gathered(section.notes)]
    if briefs:
        page.console.line()
        page.blocks(briefs)
    if notes:
        page.console.line()
        page.blocks(notes)


def _gist(page: _Page, record: Record) -> None:
    page.blocks([Heading("Summary")])
    width = max((cell_len(section.stage) for section in record.sections), default=0) + 2
    for section in record.sections:
        tally = wording.tally(wording.claims_of(record, section.stage))
        counts = Text(", ").join(page.text(phrase, _VERDICTS[verdict]) for verdict, phrase in tally.items())
        page.line(page.text(section.stage.ljust(width)) + counts, indent=2, hang=width)
    page.console.line()
    closing = [Paragraph(wording.fit_counts(record.fits), "Fits:"), *outline.cautions(record)]
    if codes := dict.fromkeys(flag.code for flag in record.flags if wording.is_warning(flag)):
        own = any(flag.method == CANDIDATE and wording.is_warning(flag) for flag in record.flags)
        advice = (
            f"{'The candidate' if own else 'A control'} is flagged {listing(codes)}. Read the top of this report first."
        )
        closing.append(Paragraph(advice, "Warning:", "warning"))
    if record.stopped:
        closing.append(Paragraph("The run stopped early, so the rest of its plan was not run.", "Warning:", "warning"))
    page.blocks(closing, indent=0)
