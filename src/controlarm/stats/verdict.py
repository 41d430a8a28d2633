"""The verdict rule: from a candidate's paired leads over its controls to survives, refuted or inconclusive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from controlarm.core.arrays import Floats, Mask
from controlarm.core.findings import Standing, Verdict
from controlarm.stats.bounded import Bounded
from controlarm.stats.leave_out import jackknife
from controlarm.stats.paired import ROUNDING, Estimate, estimate, holm, mean_of_present, within_strata

# What kept a claim from a verdict.
Obstacle = Literal["noise", "small", "identical", "ceiling", "scenario", "one system", "failures", "undertrained"]
POWER = 0.8
# With fewer replicates, a method that now and then collapses survives too often.
FEWEST_FINAL_REPLICATES = 50


@dataclass(frozen=True)
class Rule:
    """The smallest lead that matters, and the error rate that is allowed.

    A sample can miss a rare event. `fall` is the size of a rare collapse that a surviving lead must outweigh, and
    `gain` that of a rare gain that a deficit must outweigh to be refuted early. A final verdict needs the `fewest`
    replicates, and with `without_best` a lead must stay positive without its best system. The last two fields are for
    one look of several: the `share` of the level that it spends, and whether it is an `interim` one.
    """

    margin: float = 0.01
    level: float = 0.05
    fall: float = 0.0
    gain: float = 0.0
    fewest: int = FEWEST_FINAL_REPLICATES
    without_best: bool = False
    share: float = 1.0
    interim: bool = False

    @property
    def spent(self) -> float:
        return self.level * self.share

    @property
    def ceiling(self) -> float:
        """The AUROC above which a control leaves no room for a lead."""
        return min(0.98, 1 - self.margin)

    def tail(self, controls: int) -> float:
        """Each tail of a two-sided interval, with Bonferroni's correction over the controls."""
        return self.spent / (2 * controls)

    def least_lead(self, replicates: int) -> float:
        """The mean lead that it takes to survive. On too few replicates, a last look gives a provisional verdict."""
        if replicates < self.fewest:
            return np.inf if self.interim else self.margin
        return max(self.margin, self.fall * self._unseen(replicates))

    def least_deficit(self, replicates: int) -> float:
        """How far behind the candidate must be, on average, to be refuted."""
        early = replicates < FEWEST_FINAL_REPLICATES and (self.interim or replicates >= self.fewest)
        return self.gain * self._unseen(replicates) if early else -np.inf

    def _unseen(self, replicates: int) -> float:
        """The largest rate of an event that this many replicates still miss as often as `level`."""
        return 1 - self.level ** (1 / replicates)


@dataclass(frozen=True)
class Comparison:
    """The candidate's `(scenario, replicate)` leads over one control.

    `bar` is the control's mean AUROC, where a lead needs room above it. A comparison is `capped` when it is of gains
    and the candidate is already too good to gain: it then refutes nothing.
    """

    control: str
    leads: Bounded
    bar: float = 0.0
    capped: bool = False


@dataclass(frozen=True)
class Case:
    """All that is compared for one claim, and whether a network in it was too little trained to count.

    The replicates take turns at so many `systems`.
    """

    comparisons: Sequence[Comparison]
    candidate_undertrained: bool = False
    control_undertrained: bool = False
    systems: int = 1


@dataclass(frozen=True)
class Evidence:
    """What a case's leads show, control by control, before the stage's other claims are counted."""

    case: Case
    leads: Estimate
    p: Floats
    replicates: int
    ahead_by_margin: bool
    refuting: Mask
    behind: Mask
    lost: tuple[int, int] | None  # a control and a scenario in which the candidate is significantly behind
    at_ceiling: bool
    rests_on: tuple[int, int] | None = None  # a control, and the system without which the candidate doesn't lead it


@dataclass(frozen=True)
class Weighed:
    """The evidence as measured, and with failed fits filled in against each of the two verdicts."""

    seen: Evidence
    worst: Evidence
    best: Evidence


@dataclass(frozen=True)
class Decision:
    """A verdict, with the index of the comparison that it turns on, and the claim's Holm-adjusted p-value."""

    verdict: Verdict
    standing: Standing
    decisive: int
    p: float
    obstacle: Obstacle | None
    evidence: Evidence


def weigh(case: Case, rule: Rule) -> Weighed:
    leads = Bounded.stack([comparison.leads for comparison in case.comparisons])
    seen = _evidence(case, leads.known, rule)
    if leads.complete:
        return Weighed(seen, seen, seen)
    return Weighed(seen, _evidence(case, leads.low, rule), _evidence(case, leads.high, rule))


def decide(claims: Sequence[Weighed], rule: Rule | Sequence[Rule], others: int = 0) -> list[Decision]:
    """The verdicts on the claims of one stage, which may make `others` that have no p-value."""
    rules = [rule] * len(claims) if isinstance(rule, Rule) else rule
    # A claim must beat every control, so its p-value is the largest of theirs and needs no correction for them.
    seen = holm(np.array([claim.seen.p.max() for claim in claims] + [1.0] * others))
    worst = holm(np.array([claim.worst.p.max() for claim in claims] + [1.0] * others))
    return [
        _decision(claim, float(seen[index]), float(worst[index]), rules[index]) for index, claim in enumerate(claims)
    ]


def standing(lead: float, low: float, high: float, *, ahead: bool, behind: bool, rule: Rule) -> Standing:
    """How the candidate stands to one control. `level` needs the whole interval within the margin."""
    if behind:
        return "behind"
    if low > -rule.margin and high < rule.margin:
        return "level"
    return "ahead" if ahead and lead > 0 else "unclear"


def replicates_needed(evidence: Evidence, claims: int, rule: Rule) -> float:
    """About how many replicates a fresh run needs to decide, if the leads are what they seem."""
    leads = evidence.leads
    spread = leads.error * np.sqrt(leads.n)
    if evidence.ahead_by_margin:
        lead = leads.mean.min()
        outweighing = np.log(rule.level) / np.log1p(-lead / rule.fall) if lead < rule.fall else 0.0
        return float(max(_sample_size(leads.mean, spread, rule.level / max(claims, 2)).max(), outweighing))
    short = rule.margin - leads.mean
    needed = _sample_size(short, spread, rule.level / (2 * len(short)))
    return float(np.min(needed, where=(short > 0) & (spread > 0), initial=np.inf))


def _sample_size(distance: Floats, spread: Floats, tail: float) -> Floats:
    """The normal approximation, with its usual allowance for a t-test's estimated spread."""
    z = scipy.special.ndtri(1 - tail)
    with np.errstate(divide="ignore", invalid="ignore"):
        return ((z + scipy.special.ndtri(POWER)) * spread / distance) ** 2 + z * z / 2


def _evidence(case: Case, leads: Floats, rule: Rule) -> Evidence:
    """`leads` is `(control, scenario, replicate)`."""
    controls, scenarios, replicates = leads.shape
    # On plain t bounds, collapsing methods survive, and mostly tied ones are refuted, twice as often as allowed.
    pooled = estimate(mean_of_present(leads, axis=1), cautious=True)
    if 1 < case.systems < replicates and not replicates % case.systems:
        # A method leads by much on some systems and by little on others, which would hide a steady lead or loss.
        pooled = within_strata(pooled, mean_of_present(leads, axis=1), case.systems)
    if any(each.leads.without is not None for each in case.comparisons):
        without = [each.leads.without for each in case.comparisons]
        pooled = pooled.widened(*np.transpose([(0.0, np.inf) if each is None else jackknife(each) for each in without]))
    upper = pooled.mean + pooled.reach(rule.tail(controls))
    free = np.array([not comparison.capped for comparison in case.comparisons])
    at_ceiling = any(comparison.bar > rule.ceiling for comparison in case.comparisons)
    behind = upper < 0
    refuting = free & (behind if at_ceiling else (upper < rule.margin) & ~pooled.all_zero)
    refuting &= -pooled.mean >= rule.least_deficit(replicates)

    apart = estimate(leads)
    losses = np.argwhere(apart.mean + apart.reach(rule.spent / (controls * scenarios)) < 0)
    lost = (int(losses[0, 0]), int(losses[0, 1])) if len(losses) else None
    ahead_by_margin = bool((pooled.mean >= rule.margin - ROUNDING).all())
    rests_on = _rests_on(leads, case.systems) if rule.without_best else None
    p = pooled.p_above_zero()
    return Evidence(case, pooled, p, replicates, ahead_by_margin, refuting, behind, lost, at_ceiling, rests_on)


def _rests_on(leads: Floats, systems: int) -> tuple[int, int] | None:
    """The systems are the scenarios, or those that one scenario's replicates take turns at."""
    controls, scenarios, replicates = leads.shape
    system = (np.arange(scenarios)[:, None] * systems + np.arange(replicates) % systems).ravel()
    if not system.any():
        return None
    flat = leads.reshape(controls, -1)
    rest = np.transpose([mean_of_present(flat[:, system != each], axis=1) for each in range(system.max() + 1)])
    failing = np.argwhere(rest <= ROUNDING)
    return (int(failing[0, 0]), int(np.nanargmin(rest[failing[0, 0]]))) if len(failing) else None


def _leads_all(evidence: Evidence, p: float, rule: Rule) -> bool:
    # Holm's last step spends the whole level on one side. Then a claim could survive beside an interval that holds
    # zero, and skewed leads would take the error rate just over the level.
    above_zero = bool(evidence.p.max() <= rule.spent / 2)
    return p <= rule.spent and above_zero and evidence.ahead_by_margin and not evidence.at_ceiling


def _decision(claim: Weighed, p: float, worst_p: float, rule: Rule) -> Decision:
    seen = claim.seen
    obstacle = _obstacle(claim, p, worst_p, rule)
    verdict: Verdict = "inconclusive" if obstacle else "refuted" if seen.refuting.any() else "survives"
    means = np.where(np.isnan(seen.leads.mean), np.inf, seen.leads.mean)
    if seen.refuting.any():
        clear = seen.refuting & seen.behind
        index = int(np.argmin(np.where(clear if clear.any() else seen.refuting, means, np.inf)))
    elif obstacle == "noise" and seen.ahead_by_margin:
        index = int(np.argmax(seen.p))
    else:
        index = int(np.argmin(means))
    low, high = seen.leads.interval(rule.spent)
    ahead, behind = bool(low[index] > 0), bool(seen.behind[index])
    stands = standing(means[index], low[index], high[index], ahead=ahead, behind=behind, rule=rule)
    return Decision(verdict, stands, index, min(p / rule.share, 1.0), obstacle, seen)


def _obstacle(claim: Weighed, p: float, worst_p: float, rule: Rule) -> Obstacle | None:
    seen, case = claim.seen, claim.seen.case
    if seen.refuting.any():
        if not (seen.refuting & claim.best.refuting).any():
            return "failures"
        return "undertrained" if case.candidate_undertrained else None
    if _leads_all(seen, p, rule):
        least = rule.least_lead(seen.replicates) - ROUNDING
        if seen.lost:
            return "scenario"
        if seen.rests_on:
            return "one system"
        if seen.leads.mean.min() < least:
            return "small"
        if (
            not _leads_all(claim.worst, worst_p, rule)
            or claim.worst.lost
            or claim.worst.rests_on
            or claim.worst.leads.mean.min() < least
        ):
            return "failures"
        return "undertrained" if case.control_undertrained else None
    if claim.worst is not seen and (seen.leads.n < 2).any():
        return "failures"
    if seen.at_ceiling or any(comparison.capped for comparison in case.comparisons):
        return "ceiling"
    return "identical" if seen.leads.all_zero.any() else "noise"
