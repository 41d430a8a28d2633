"""The verdict rule over planned looks: each spends an equal share of the level, and says whether to go on.

The errors of the looks add up to at most the level, however the looks depend on each other and whenever a claim stops.
A stage's claims share the level by Bonferroni's correction, so that no claim's course depends on another's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from controlarm.stats.paired import ROUNDING
from controlarm.stats.verdict import FEWEST_FINAL_REPLICATES, Case, Decision, Evidence, Rule, decide, weigh

FUTILE = 0.2  # Going on is futile when a verdict by the last look is less likely than this.
_NEARLY = 1.02  # A set of 51 years is looked at whole, and not at 50 and again at 51.


@dataclass(frozen=True)
class Schedule:
    """The `planned` numbers of replicates, for a claim on data that has `available` of them, or any number."""

    planned: Sequence[int]
    available: int | None = None

    @property
    def looks(self) -> tuple[int, ...]:
        last = min(self.planned[-1], self.available or self.planned[-1])
        return (*(size for size in self.planned if size * _NEARLY < last), last)

    def rule_at(self, replicates: int, rule: Rule) -> Rule:
        """The last look also spends the shares of those for which the data ran out."""
        earlier, share = self.looks.index(replicates), 1 / len(self.planned)
        interim = replicates < self.looks[-1]
        return replace(rule, share=share if interim else 1 - earlier * share, interim=interim)


@dataclass(frozen=True)
class Look:
    """`following` is the size of the next look, or 0 if the claim stops. `chance` is that of a verdict there."""

    decision: Decision
    rule: Rule
    following: int = 0
    chance: float = 0.0


def take_look(case: Case, replicates: int, schedule: Schedule, rule: Rule, claims: int) -> Look:
    """One of a stage's `claims`, on its first `replicates`."""
    here = schedule.rule_at(replicates, rule)
    (decision,) = decide([weigh(case, here)], here, others=claims - 1)
    large = decision.evidence.leads.mean.min() >= here.least_lead(replicates) - ROUNDING
    if not here.interim or decision.obstacle in (None, "undertrained") or (decision.obstacle == "scenario" and large):
        return Look(decision, here)

    def chance_at(size: int) -> float:
        return _chance_of_verdict(decision.evidence, size, schedule.rule_at(size, rule), claims)

    if replicates >= FEWEST_FINAL_REPLICATES and (
        decision.obstacle == "failures" or chance_at(schedule.looks[-1]) < FUTILE
    ):
        return Look(decision, here)
    following = next(size for size in schedule.looks if size > replicates)
    return Look(decision, here, following, chance_at(following))


def _chance_of_verdict(evidence: Evidence, size: int, rule: Rule, claims: int) -> float:
    """By the normal approximation, allowing for what is not yet known about each lead. It decides no verdict."""
    leads, ratio = evidence.leads, evidence.replicates / size
    error = leads.error * np.sqrt(ratio)  # that the lead will have at that look
    drift = leads.error * np.sqrt(1 - ratio)  # how far the lead may move until then
    to_survive = np.maximum(rule.least_lead(size), -scipy.special.ndtri(rule.spent / max(claims, 2)) * error)
    to_refute = (0.0 if evidence.at_ceiling else rule.margin) + scipy.special.ndtri(rule.tail(len(error))) * error
    to_refute = np.minimum(to_refute, -rule.least_deficit(size))
    with np.errstate(divide="ignore", invalid="ignore"):
        surviving, refuting = np.nan_to_num(
            scipy.special.ndtr(np.array([leads.mean - to_survive, to_refute - leads.mean]) / drift)
        )
    may_refute = ~leads.all_zero & [not comparison.capped for comparison in evidence.case.comparisons]
    may_survive = not evidence.at_ceiling and not evidence.lost
    return float(surviving.min() * may_survive + (refuting * may_refute).max())
