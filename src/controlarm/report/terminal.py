"""The summary that an audit prints: a sentence for each claim."""

from rich.console import Console
from rich.text import Text

from controlarm.core.record import Record
from controlarm.core.text import printable


def print_report(record: Record, console: Console) -> None:
    for claim in record.claims:
        console.print(Text(printable(f"{claim.stage} {claim.claim} [{claim.scope}] {claim.verdict}: {claim.reason}")))
    for section in record.sections:
        for note in section.notes:
            console.print(Text(printable(note)))
    for flag in record.flags:
        console.print(Text(printable(f"{flag.code}: {flag.message}")))
    for failure in record.failures:
        console.print(Text(printable(f"{failure.count} {failure.status}: {failure.cause}\n{failure.rerun}")))
    console.print(Text(str(record.fits)))
