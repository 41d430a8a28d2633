"""How often the verdict rule errs, measured by running it on leads whose truth is known.

A pool is one scope's `(control, scenario, system)` leads. Shifted to a chosen mean, it is a population whose true lead
is known exactly, and systems drawn from it with replacement are a fresh audit.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.stats.bounded import Bounded
from controlarm.stats.paired import mean_of_present
from controlarm.stats.verdict import Case, Comparison, Rule, Weighed, decide, weigh

POWER_LEADS = (0.02, 0.05)
JUMP, JUMP_EVERY = 0.3, 10
UNTIED_EVERY = 4


@dataclass(frozen=True)
class Rates:
    """Shares of resampled audits. `coverage` is of the interval for the lead over the truly closest control, and
    `coverage_shown` of the interval in the sentence, whose control is picked after the fact."""

    mixture: str
    scope: str
    false_survives: float
    false_refuted: float
    coverage: float
    coverage_shown: float
    power: tuple[float, ...]


def _as_fitted(noise: Floats, means: Floats) -> Floats:
    return noise + means


def _jumping(noise: Floats, means: Floats, size: float) -> Floats:
    """Steady but for a jump on one system in ten."""
    jumps = size * (np.arange(noise.shape[-1]) % JUMP_EVERY == 0)
    return noise / 4 + jumps - jumps.mean() + means


def _tied(noise: Floats, means: Floats) -> Floats:
    """Exactly level on three systems in four."""
    untied = np.arange(noise.shape[-1]) % UNTIED_EVERY == 0
    centred = noise - noise[..., untied].mean(axis=-1, keepdims=True)
    return untied * (centred + means / untied.mean())


MIXTURES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "as fitted": _as_fitted,
    "collapsing": lambda noise, means: _jumping(noise, means, -JUMP),
    "lucky": lambda noise, means: _jumping(noise, means, JUMP),
    "tied": _tied,
}


def shifted(pool: Floats, lead: float, mixture: str, keep_gaps: bool = True) -> Floats:
    """The pool with this true lead over its closest control, in every scenario.

    The other controls stay as far behind that one as they were; without `keep_gaps` they are all as close.
    """
    by_scenario = pool.mean(axis=2, keepdims=True)
    by_control = mean_of_present(by_scenario, axis=1)[:, None]
    return MIXTURES[mixture](pool - by_scenario, lead + keep_gaps * (by_control - by_control.min()))


def rates(
    pools: Mapping[str, Floats], mixture: str, systems: int, resamples: int, rule: Rule, rng: np.random.Generator
) -> list[Rates]:
    """Each scope's rates, with the scopes as the claims of one stage.

    Errors are taken at their worst. A false claim is judged alone, as it is once the stage's other claims have survived
    and Holm's correction is spent. A true one sits at the margin over every control, so that each could refute it.
    """
    null = [shifted(pool, 0.0, mixture) for pool in pools.values()]
    marginal = [shifted(pool, rule.margin, mixture, keep_gaps=False) for pool in pools.values()]
    leading = [[shifted(pool, lead, mixture) for pool in pools.values()] for lead in POWER_LEADS]
    true_leads = [mean_of_present(pool.mean(axis=2), axis=1) for pool in null]

    counts = np.zeros((len(pools), 4 + len(POWER_LEADS)))
    for _ in range(resamples):
        for scope, claim in enumerate(_audit(null, systems, rule, rng)):
            (decision,) = decide([claim], rule)
            low, high = claim.seen.leads.interval(rule.level)
            covered = (low <= true_leads[scope] + 1e-9) & (true_leads[scope] - 1e-9 <= high)
            counts[scope, 0] += decision.verdict == "survives"
            counts[scope, 2:4] += covered[[int(true_leads[scope].argmin()), decision.decisive]]
        counts[:, 1] += [found.verdict == "refuted" for found in decide(_audit(marginal, systems, rule, rng), rule)]
        for column, population in enumerate(leading, 4):
            decisions = decide(_audit(population, systems, rule, rng), rule)
            counts[:, column] += [found.verdict == "survives" for found in decisions]
    shares = (counts / resamples).tolist()
    return [Rates(mixture, scope, s[0], s[1], s[2], s[3], tuple(s[4:])) for scope, s in zip(pools, shares, strict=True)]


def _audit(populations: Sequence[Floats], systems: int, rule: Rule, rng: np.random.Generator) -> list[Weighed]:
    drawn = [pool[..., rng.integers(pool.shape[-1], size=systems)] for pool in populations]
    return [weigh(Case([Comparison("", Bounded.exact(leads)) for leads in sample]), rule) for sample in drawn]
