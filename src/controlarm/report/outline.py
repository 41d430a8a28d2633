"""What a report says, and in which order. HTML, Markdown and LaTeX each set these same blocks."""

from collections.abc import Iterator
from dataclasses import replace

from controlarm.core.benchmark_record import BenchmarkRecord
from controlarm.core.findings import Section
from controlarm.core.record import Record
from controlarm.core.text import listing
from controlarm.report import wording
from controlarm.report.benchmark import benchmark_outline
from controlarm.report.blocks import Block, Code, Document, Figure, Heading, Overview, Paragraph, Table, Verdicts
from controlarm.report.failures import failures
from controlarm.report.figures import leads, means
from controlarm.report.figures.catalogue import by_kind
from controlarm.report.methods import methods
from controlarm.report.reproduction import Reproduction, reproduction_outline

Reportable = Record | BenchmarkRecord | Reproduction


def outline(record: Reportable | Document) -> Document:
    if isinstance(record, Document):
        return record
    if isinstance(record, BenchmarkRecord):
        return benchmark_outline(record)
    if isinstance(record, Reproduction):
        return reproduction_outline(record)
    blocks: list[Block] = [*warnings(record), *cautions(record), *_verdicts(record), Heading("Evidence")]
    for section in record.sections:
        blocks += _evidence(record, section)
    blocks += [*_flags(record), *failures(record.failures), *_not_tested(record)]
    blocks += [Heading("Methods"), *methods(record), *(Paragraph(note, tone="quiet") for note in record.notes)]
    blocks += [
        Heading("How to rerun it"),
        Code(wording.rerun(record)),
        Paragraph(wording.fit_counts(record.fits), "Fits:", "quiet"),
    ]
    return Document(wording.title(record.plan), wording.subtitle(record), blocks)


def warnings(record: Record) -> Iterator[Paragraph]:
    """What may make every verdict wrong."""
    for flag in filter(wording.is_warning, record.flags):
        yield Paragraph(flag.message, f"Warning ({flag.code}):", "warning")
    if record.stopped:
        yield Paragraph(record.stopped, "The run stopped early:", "warning")


def cautions(record: Record) -> Iterator[Paragraph]:
    """How far the verdicts can be trusted."""
    for flag in record.flags:
        if flag.code in wording.READ_FIRST:
            yield Paragraph(flag.message, wording.READ_FIRST[flag.code], "notice")
    if record.plan.provisional:
        yield Paragraph(wording.provisional(record.plan), "Provisional.", "notice")
    if tried := wording.versions_tried(record):
        yield Paragraph(tried, "Tried before.", "notice")


def _verdicts(record: Record) -> Iterator[Block]:
    stages = [(section, wording.claims_of(record, section.stage)) for section in record.sections]
    yield Heading("Verdicts")
    if len(stages) > 1:
        yield Overview(stages)
    for section, claims in stages:
        yield Heading(section.question, 2, section.stage)
        yield Verdicts(claims)


def _evidence(record: Record, section: Section) -> Iterator[Block]:
    shown = [
        *leads.in_full(wording.claims_of(record, section.stage), record.plan),
        *(block for kind, exhibits in by_kind(section) for block in kind.in_full(exhibits, record.plan)),
        *(Paragraph(note, tone="quiet") for note in wording.gathered(section.notes)),
        *means.in_full([score for score in record.scores if score.stage == section.stage]),
    ]
    yield Heading(section.question, 2, section.stage, anchored=True)
    yield Paragraph(section.controls, "Controls:")
    for block in sorted(shown, key=lambda block: isinstance(block, Table)):
        yield replace(block, name=f"{section.stage}-{block.name}") if isinstance(block, Figure) else block


def _flags(record: Record) -> Iterator[Block]:
    yield Heading("Flags")
    for flag in record.flags:
        yield Paragraph(flag.message, f"{flag.code}:", "plain" if wording.is_warning(flag) else "quiet")
    if not record.flags:
        yield Paragraph("No flag was raised.")


def _not_tested(record: Record) -> Iterator[Block]:
    yield Heading("What was not tested")
    for claim in record.claims:
        if claim.verdict == "not tested":
            yield Paragraph(claim.reason, f"{claim.stage}, {claim.claim}, {claim.scope}:")
    yield Paragraph(
        f"This audit ran {listing(record.plan.stages)}, on the scenarios named under Methods. It says nothing of any "
        "other stage, system or size."
    )
