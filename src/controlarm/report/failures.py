"""Failed fits, by their cause."""

from collections.abc import Iterator, Sequence

from controlarm.core.findings import Failure
from controlarm.report import wording
from controlarm.report.blocks import Code, Heading, Paragraph


def failures(causes: Sequence[Failure]) -> Iterator[Heading | Paragraph | Code]:
    if causes:
        yield Heading("Failures")
    for failure in causes:
        yield Paragraph(failure.cause, wording.failed(failure))
        if failure.traceback.strip():
            yield Code(failure.traceback.strip("\n"))
        yield Paragraph("To run the first of them in the foreground:", tone="quiet")
        yield Code(failure.rerun)
