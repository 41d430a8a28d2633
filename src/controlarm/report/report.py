"""What `audit` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from controlarm.core.record import Record

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Report(Record):
    """An audit's verdicts. It prints as text, and shows itself in a notebook."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each claim."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["claims"]).drop(columns="leads")
