"""Paired differences between the candidates of two runs of the same plan."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from controlarm.auditing import wiring_check
from controlarm.auditing.record import PlanRecord, Record
from controlarm.auditing.stages import real_data
from controlarm.auditing.stages.one_series import RESAMPLED
from controlarm.core.arguments import PathLike
from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError
from controlarm.core.findings import CANDIDATE, Lead, Standing, finite
from controlarm.core.text import count, listing, signed
from controlarm.runs.saved import finished_run
from controlarm.scenarios.draws import OBSERVED, SHIFTED, SHUFFLED
from controlarm.stats.metrics import METRICS
from controlarm.stats.paired import estimate, holm
from controlarm.stats.verdict import Rule, standing

Cells = dict[str, dict[int, float]]


def compare(first: PathLike, second: PathLike) -> Compared:
    """Compare the methods of two audits' run folders, on each scenario and arm of their plan.

    Standings are corrected, by Holm's method, for the number of places compared. Where claims stopped one by one,
    it pairs the replicates that both runs reached, and its intervals allow for the stopping.

    Returns:
        The differences, first less second, which print as a table. `to_frame()` has its rows.
    """
    (plan, ours), (other, theirs) = _load(Path(first)), _load(Path(second))
    _refuse_different_plans(plan, other)
    pairs = {label: _paired(ours[label], theirs[label]) for label in ours if label in theirs}
    rule = Rule(plan.margin, plan.level, share=1 / (len(plan.looks or other.looks) or 1))
    leads = [estimate(a - b, cautious=True) for a, b in pairs.values()]
    two_sided = [2 * estimate(np.stack([a - b, b - a]), cautious=True).p_above_zero().min() for a, b in pairs.values()]
    differences = []
    for (label, (a, b)), lead, p in zip(pairs.items(), leads, holm(np.array(two_sided)), strict=True):
        mean, (low, high), clear = float(lead.mean), map(float, lead.interval(rule.spent)), bool(p <= rule.spent)
        stands = standing(mean, low, high, ahead=clear, behind=clear and mean < 0, rule=rule)
        figures = Lead(other.candidate, finite(mean), finite(low), finite(high), int(lead.n), min(p / rule.share, 1.0))
        means = finite(estimate(a + 0 * b).mean), finite(estimate(b + 0 * a).mean)
        differences.append(Difference(label, *means, figures, stands, len(a) - int(lead.n)))
    return Compared(plan, other, tuple(differences), (str(first), str(second)))


def _load(folder: Path) -> tuple[PlanRecord, Cells]:
    stored = finished_run(folder)
    if stored.report is None or stored.report.get("kind") != "audit":
        raise InputError(f"{folder} holds no finished audit. Run `controlarm audit` into it, to the end.")
    record = Record.from_dict(stored.report)
    if record.stopped:
        raise InputError(f"the audit in {folder} stopped early, so it has little to compare: {record.stopped}")
    plan = record.plan
    cells: Cells = defaultdict(dict)
    rows = [row for row in stored.table().measured([METRICS["auroc"]]) if row[0].stage != wiring_check.NAME]
    for fit, result in sorted(rows, key=lambda row: plan.stages.index(row[0].stage)):
        if fit.role == CANDIDATE and fit.arm not in (SHIFTED, SHUFFLED, RESAMPLED):
            cells[_label(fit.stage, fit.scenario, fit.arm)][fit.replicate] = (
                result.metrics.get("auroc", np.nan) if result else np.nan
            )
    return plan, dict(cells)


def _refuse_different_plans(first: PlanRecord, second: PlanRecord) -> None:
    if first.protocol != second.protocol:
        raise InputError(
            f"the first run used protocol {first.protocol} and the second protocol {second.protocol}, so their fits "
            f"don't pair. Audit both with the same one, as in --protocol {first.protocol}."
        )
    reasons = [
        f"{name} ({getattr(first, name)} against {getattr(second, name)})"
        for name in ("preset", "seed", "systems", "margin", "level", "stages")
        if getattr(first, name) != getattr(second, name)
    ]
    ours, theirs = (
        [(s.name, s.stages, s.system, s.params, s.max_lag, s.hashes) for s in p.scenarios] for p in (first, second)
    )
    odd = [one[0] for one in ours + theirs if one not in ours or one not in theirs]
    if odd and not reasons:
        reasons = [f"their scenarios or data ({', '.join(dict.fromkeys(odd))})"]
    if reasons:
        remedy = "Audit both alike."
        if first.seed != second.seed and (confirmed := next((plan for plan in (first, second) if plan.confirm), None)):
            remedy = f"--confirm drew the seed of {confirmed.candidate}: audit the other with --seed {confirmed.seed}."
        raise InputError(f"the two plans differ in {listing(reasons)}, so their fits don't pair. {remedy}")


def _label(stage: str, scenario: str, arm: str) -> str:
    """Stages that share a scenario's fits get one label. The benchmarks have scenarios of their own."""
    if stage == real_data.NAME:
        return f"{scenario} (benchmark)"
    return scenario if arm == OBSERVED else f"{scenario}, {arm}"


def _paired(ours: dict[int, float], theirs: dict[int, float]) -> tuple[Floats, Floats]:
    replicates = sorted(ours.keys() & theirs.keys())
    first, second = (np.array([aurocs[index] for index in replicates]) for aurocs in (ours, theirs))
    return first, second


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
