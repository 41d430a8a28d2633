"""`controlarm compare`."""

from pathlib import Path
from typing import Annotated

import typer

from controlarm.core.text import count, printable

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A finished audit's run folder.", show_default=False)]


def command(first: Folder, second: Folder) -> None:
    """Show paired differences between two candidates that were audited on the same plan."""
    from controlarm.judging.sentences import signed
    from controlarm.studies.compare import compare

    compared = compare(first, second)
    ours, theirs = compared.first, compared.second
    lines = [f"AUROC of A, {ours.candidate} ({first}), and of B, {theirs.candidate} ({second}).", ""]
    width = max((len(row.place) for row in compared.differences), default=0)
    lines.append(f"{'':{width}}      A      B   A − B  {f'{1 - ours.level:.0%} interval':16}  systems  A is")
    for row in compared.differences:
        lead = row.lead
        means = "  ".join("    –" if mean is None else f"{mean:.3f}" for mean in (row.first, row.second))
        interval = "" if lead.low is None else f"{signed(lead.low)} to {signed(lead.high)}"
        lost = f" ({count(row.dropped, 'system')} lost to failed fits)" if row.dropped else ""
        lines.append(
            f"{row.place:{width}}  {means}  {signed(lead.effect):>6}  {interval:16}  {lead.n:7}  {row.standing}{lost}"
        )
    lines += [
        "",
        "Ahead and behind are corrected for the number of rows. Level means that the interval is within the margin.",
    ]
    if {"episode", "intervened"} & (set(ours.takes) ^ set(theirs.takes)):
        lines.append("Only one of the two is told of episodes or of intervention targets.")
    print(printable("\n".join(lines)))
