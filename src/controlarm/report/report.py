"""What `audit` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from controlarm.core.record import Record
from controlarm.report.claims import CLAIM_COLUMNS, claim_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Report(Record):
    """An audit's verdicts. It prints as text, and shows itself in a notebook."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each claim."""
        import pandas as pd

        frame = pd.DataFrame(claim_rows(self), columns=CLAIM_COLUMNS)
        return frame.astype(dict.fromkeys(("effect", "low", "high", "p", "wilcoxon_p"), float))

    def __repr__(self) -> str:
        from controlarm.report.terminal import report_text

        return report_text(self)

    def _repr_html_(self) -> str:
        from controlarm.report.html import render_fragment

        return render_fragment(self)
