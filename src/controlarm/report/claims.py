"""The claims as a flat table, for a data frame and for CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import fields

from controlarm.core.findings import Claim
from controlarm.core.record import Record
from controlarm.core.text import spreadsheet_text
from controlarm.report.wording import visible

# The sentence goes last, where its length hides nothing.
CLAIM_COLUMNS = [*(field.name for field in fields(Claim) if field.name not in ("reason", "leads")), "reason"]


def claim_rows(record: Record) -> list[list[object]]:
    rows = ([getattr(claim, column) for column in CLAIM_COLUMNS] for claim in record.claims)
    return [[visible(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()
