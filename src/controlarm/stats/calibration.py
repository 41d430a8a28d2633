"""How often the verdict rule errs, measured by running it on leads whose truth is known.

A pool is one scope's `(control, scenario, system)` leads. Shifted to a chosen mean, it is a population whose true lead
is known exactly, and systems drawn from it with replacement are a fresh audit.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.stats.bounded import Bounded
from controlarm.stats.paired import mean_of_present
from controlarm.stats.sequential import Look, Schedule, take_look
from controlarm.stats.verdict import Case, Comparison, Rule, decide, weigh

POWER_LEADS = (0.02, 0.05)
UNTIED_EVERY = 4


@dataclass(frozen=True)
class Rates:
    """Shares of resampled audits. `coverage` is of the interval for the lead over the truly closest control, and
    `coverage_shown` of the interval in the sentence, whose control is picked after the fact. `replicates` is the mean
    number that a claim takes at the smaller of the `POWER_LEADS`."""

    mixture: str
    scope: str
    false_survives: float
    false_refuted: float
    coverage: float
    coverage_shown: float
    power: tuple[float, ...]
    replicates: float


def _as_fitted(noise: Floats, means: Floats) -> Floats:
    return noise + means


def _jumping(noise: Floats, means: Floats, size: float, every: int) -> Floats:
    """Steady but for a jump on one replicate in `every`."""
    jumps = size * (np.arange(noise.shape[-1]) % every == 0)
    return noise / 4 + jumps - jumps.mean() + means


def _tied(noise: Floats, means: Floats) -> Floats:
    """Exactly level on three systems in four."""
    untied = np.arange(noise.shape[-1]) % UNTIED_EVERY == 0
    centred = noise - noise[..., untied].mean(axis=-1, keepdims=True)
    return untied * (centred + means / untied.mean())


MIXTURES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "as fitted": _as_fitted,
    "collapsing": partial(_jumping, size=-0.3, every=10),
    "lucky": partial(_jumping, size=0.3, every=10),
    "tied": _tied,
    "rare fall of 0.3": partial(_jumping, size=-0.3, every=25),
    "rare fall of 0.5": partial(_jumping, size=-0.5, every=25),
}


def shifted(pool: Floats, lead: float, mixture: str, keep_gaps: bool = True) -> Floats:
    """The pool with this true lead over its closest control, in every scenario.

    The other controls stay as far behind that one as they were; without `keep_gaps` they are all as close.
    """
    by_scenario = pool.mean(axis=2, keepdims=True)
    by_control = mean_of_present(by_scenario, axis=1)[:, None]
    return MIXTURES[mixture](pool - by_scenario, lead + keep_gaps * (by_control - by_control.min()))


def rates(
    pools: Mapping[str, Floats],
    mixture: str,
    sizes: Sequence[int],
    resamples: int,
    rule: Rule,
    rng: np.random.Generator,
) -> list[Rates]:
    """Each scope's rates, with the scopes as the claims of one stage. `sizes` are the looks, or one fixed size.

    Errors are taken at their worst. A false claim is judged alone, with no help from the correction over a stage's
    claims. A true one sits at the margin over every control, so that each could refute it.
    """
    null = [shifted(pool, 0.0, mixture) for pool in pools.values()]
    marginal = [shifted(pool, rule.margin, mixture, keep_gaps=False) for pool in pools.values()]
    leading = [[shifted(pool, lead, mixture) for pool in pools.values()] for lead in POWER_LEADS]
    true_leads = [mean_of_present(pool.mean(axis=2), axis=1) for pool in null]

    counts = np.zeros((len(pools), 5 + len(POWER_LEADS)))
    for _ in range(resamples):
        for scope, population in enumerate(null):
            (look,) = _audit([population], sizes, rule, rng)
            low, high = look.decision.evidence.leads.interval(look.rule.spent)
            covered = (low <= true_leads[scope] + 1e-9) & (true_leads[scope] - 1e-9 <= high)
            counts[scope, 0] += look.decision.verdict == "survives"
            counts[scope, 2:4] += covered[[int(true_leads[scope].argmin()), look.decision.decisive]]
        counts[:, 1] += [look.decision.verdict == "refuted" for look in _audit(marginal, sizes, rule, rng)]
        audits = [_audit(populations, sizes, rule, rng) for populations in leading]
        counts[:, 4] += [look.decision.evidence.replicates for look in audits[0]]
        counts[:, 5:] += np.transpose([[look.decision.verdict == "survives" for look in looks] for looks in audits])
    means = (counts / resamples).tolist()
    return [Rates(mixture, s, m[0], m[1], m[2], m[3], tuple(m[5:]), m[4]) for s, m in zip(pools, means, strict=True)]


def _audit(populations: Sequence[Floats], sizes: Sequence[int], rule: Rule, rng: np.random.Generator) -> list[Look]:
    """Each claim's last look."""
    drawn = [pool[..., rng.integers(pool.shape[-1], size=sizes[-1])] for pool in populations]
    if len(sizes) == 1:
        return [Look(decision, rule) for decision in decide([weigh(_case(leads), rule) for leads in drawn], rule)]
    return [last_look(leads, Schedule(sizes), rule, len(drawn)) for leads in drawn]


def last_look(leads: Floats, schedule: Schedule, rule: Rule, claims: int) -> Look:
    """Where a claim with these `(control, scenario, replicate)` leads stops."""
    replicates = schedule.looks[0]
    while (look := take_look(_case(leads[..., :replicates]), replicates, schedule, rule, claims)).following:
        replicates = look.following
    return look


def _case(leads: Floats) -> Case:
    return Case([Comparison("", Bounded.exact(each)) for each in leads])
