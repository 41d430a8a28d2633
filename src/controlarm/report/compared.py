"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from controlarm.core.findings import Lead, Standing
from controlarm.core.record import PlanRecord
from controlarm.core.text import count, signed

if TYPE_CHECKING:
    import pandas as pd

_LEGEND = "Ahead and behind are corrected for the number of rows. Level means that the interval is within the margin."


@dataclass(frozen=True)
class Difference:
    """The first candidate's lead over the second in one place. `dropped` counts replicates that either lost."""

    place: str
    first: float | None
    second: float | None
    lead: Lead
    standing: Standing
    dropped: int


@dataclass(frozen=True, repr=False)
class Compared:
    """Two audits' plans, and the differences in AUROC between their candidates. It prints as a table."""

    first: PlanRecord
    second: PlanRecord
    differences: tuple[Difference, ...]
    folders: tuple[str, str]

    def to_frame(self) -> pd.DataFrame:
        """A row for each scenario and arm. `effect` is the first less the second. `p` is corrected over the rows."""
        import pandas as pd

        rows = [{**vars(row), **vars(row.lead)} for row in self.differences]
        columns = ["place", "first", "second", "effect", "low", "high", "n", "p", "standing", "dropped"]
        return pd.DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        ours, theirs = self.first, self.second
        lines = [
            f"AUROC of A, {ours.candidate} ({self.folders[0]}), and of B, {theirs.candidate} ({self.folders[1]}).",
            "",
        ]
        width = max((len(row.place) for row in self.differences), default=0)
        lines.append(f"{'':{width}}      A      B   A − B  {f'{1 - ours.level:.0%} interval':16}  replicates  A is")
        for row in self.differences:
            lead = row.lead
            means = "  ".join("    –" if mean is None else f"{mean:.3f}" for mean in (row.first, row.second))
            interval = "" if lead.low is None else f"{signed(lead.low)} to {signed(lead.high)}"
            lost = f" ({count(row.dropped, 'replicate')} lost to failed fits)" if row.dropped else ""
            figures = f"{means}  {signed(lead.effect):>6}  {interval:16}  {lead.n:10}"
            lines.append(f"{row.place:{width}}  {figures}  {row.standing}{lost}")
        lines += ["", _LEGEND]
        if {"episode", "intervened"} & (set(ours.takes) ^ set(theirs.takes)):
            lines.append("Only one of the two is told of episodes or of intervention targets.")
        return "\n".join(lines)
