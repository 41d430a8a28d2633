"""Can a method that adds nothing survive? Prints each one's verdict and lead, in every scope of `standard`.

python benchmarks/zoo.py --out runs/zoo                         # the stage baselines
python benchmarks/zoo.py --out runs/zoo --data danube platoon   # the stage real-data, with each set named alone
python benchmarks/zoo.py --out runs/zoo mine.py:method          # these methods too

The exit status is 1 if any but the true graph survives anywhere. The folder keeps the controls' fits.
With --write, the table goes into the manual.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import manual
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from controlarm.auditing.judge import judge_stage, open_steps
from controlarm.auditing.plan import Plan
from controlarm.auditing.planning import make_plan
from controlarm.auditing.settings import Settings
from controlarm.core.arrays import Floats
from controlarm.core.findings import CANDIDATE, Claim
from controlarm.core.result import Result
from controlarm.core.scores import Scores
from controlarm.core.seeds import generator
from controlarm.engine.fit import Fit, Loaded, score
from controlarm.engine.run import Execution, Run, open_run
from controlarm.engine.running import by_source
from controlarm.engine.usercode.resolve import resolve
from controlarm.scenarios.draws import OBSERVED
from controlarm.stats.table import FitTable

NOISE = 0.02  # as a share of the range of the ranks
SELECTION = "forward-selection"
MARKS = {"survives": "✓ ", "inconclusive": "? ", "refuted": ""}


@dataclass
class Seen:
    """One data set, with the controls' results on it. A cheat may use any of them, and fits those that are missing."""

    plan: Plan
    fit: Fit
    results: dict[str, Result] = field(default_factory=dict)

    @cached_property
    def loaded(self) -> Loaded:
        return Loaded(self.fit.source.load(), self.fit.max_lag)

    @property
    def truth(self):
        return next(iter(self.results.values())).truth if self.results else self.loaded.sample.truth

    def __getitem__(self, control: str) -> Floats:
        if control not in self.results:
            self.results[control] = score(self.plan.control(control), self.loaded, self.fit.seed)
        return self.results[control].scores.merged


def ranks(scores: Floats) -> Floats:
    """The pairs' ranks, scaled to run up to 1."""
    pairs = ~np.eye(len(scores), dtype=bool)
    ranked = np.zeros(pairs.shape)
    ranked[pairs] = rankdata(scores[pairs]) / pairs.sum()
    return ranked


def mean_rank(*controls: str) -> Callable[[Seen], Floats]:
    return lambda seen: sum(ranks(seen[control]) for control in controls)


def with_noise(control: str, seen: Seen) -> Floats:
    return np.abs(1 + generator(seen.fit.seed).normal(ranks(seen[control]), NOISE))


def log_odds(seen: Seen) -> Floats:
    odds = np.log(np.expm1(np.clip(seen[SELECTION], 1e-9, 30)))
    np.fill_diagonal(odds, -30)
    return odds


def two_or_three_parents(seen: Seen) -> Floats:
    place = rankdata(-log_odds(seen), axis=0)
    return 40 + log_odds(seen) + 2 * (place <= 2) - 2 * (place > 3)


def a_ring(seen: Seen) -> Floats:
    odds = log_odds(seen)
    odds[linear_sum_assignment(odds, maximize=True)] += 2
    return 40 + odds


def two_way_edges(seen: Seen) -> Floats:
    """It learns from each data set how often an edge has its reverse."""
    belief = 1 / (1 + np.exp(-log_odds(seen)))
    usual = belief.mean()
    mutual = ((belief * belief.T).sum() + 2 * usual) / (belief.sum() + 2)
    return 40 + log_odds(seen) + np.log(1 - belief.T + belief.T * mutual / usual)


def told_the_system(seen: Seen) -> Floats:
    """The best that switching between the baselines could do, with the prior that gains most."""
    control = seen.plan.protocol.specialists[seen.fit.source.system]
    return two_way_edges(seen) if control == SELECTION else seen[control]


def links(seen: Seen) -> Floats:
    correlation = np.nan_to_num(np.corrcoef(seen.loaded.sample.x.T))
    precision = np.linalg.inv(correlation + 0.1 * np.eye(len(correlation)))
    return np.abs(correlation * precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())))


def links_pointed_by(control: str, seen: Seen) -> Floats:
    return ranks(links(seen)) * np.where(seen[control] >= seen[control].T, 1, 0.5)


def true_graph(seen: Seen) -> Floats:
    """Given only for rows in their true order."""
    return 1.0 * seen.truth.edges if seen.fit.arm == OBSERVED else generator(seen.fit.seed).random(seen.truth.shape)


EVERYWHERE = {
    "|correlation| × shrunk |partial correlation|": links,
    "Mean rank of `lasso`, `granger` and `pcmci`": mean_rank("lasso", "granger", "pcmci"),
}
ON_SIMULATIONS = {
    "Mean rank of `forward-selection` and `granger`": mean_rank(SELECTION, SELECTION, "granger"),
    "`forward-selection` with noise": partial(with_noise, SELECTION),
    "`granger` with noise": partial(with_noise, "granger"),
    "`forest` with noise": partial(with_noise, "forest"),
    "`forward-selection`, expecting two or three parents": two_or_three_parents,
    "`forward-selection`, expecting a ring": a_ring,
    "`forward-selection`, expecting two-way edges": two_way_edges,
    "That, and told which baseline suits each system": told_the_system,
}
ON_REAL_DATA = {
    "Those links, pointed by `lasso`": partial(links_pointed_by, "lasso"),
    "`link-then-point` with noise": partial(with_noise, "link-then-point"),
    "Mean rank of `link-then-point`, `granger` and `lasso`": mean_rank("link-then-point", "granger", "lasso"),
    "A memorised graph": lambda seen: 1.0 * seen.truth.edges,
}


class Bench:
    """One plan, whose controls are fitted once for all the cheats."""

    def __init__(self, plan: Plan, run: Run, execution: Execution) -> None:
        self.plan, self._run, self._execution = plan, run, execution
        self._controls: dict[str, Result] = {}
        self._seen: dict[str, Seen] = {}

    def claims(self, cheat: Callable[[Seen], Floats]) -> list[Claim]:
        """The audit's claims, look by look, with the cheat's scores in place of the method's."""
        rows = []
        while steps := open_steps(self.plan, FitTable(rows)):
            fits = list({fit.name: fit for step in steps for fit in step.fits}.values())
            self._fit([fit for fit in fits if fit.role != CANDIDATE and fit.name not in self._controls])
            rows += [(fit, self._controls[fit.name]) for fit in fits if fit.role != CANDIDATE]
            own = [(fit, self._on(fit)) for fit in fits if fit.role == CANDIDATE]
            rows += FitTable((fit, Result("ok", 0.0, Scores(cheat(seen)), seen.truth)) for fit, seen in own).measured()
        return list(judge_stage(self.plan, self.plan.stages[0], FitTable(rows)).claims)

    def _fit(self, fits: list[Fit]) -> None:
        self._run.execute(by_source(fits), self._execution)
        for fit, result in self._run.results(fits):
            if result.status != "ok":
                raise SystemExit(f"{fit.name} failed: {result.cause}")
            self._controls[fit.name] = self._on(fit).results[fit.role] = result

    def _on(self, fit: Fit) -> Seen:
        return self._seen.setdefault(fit.source.key, Seen(self.plan, fit))


def cell(verdict: str, lead: float) -> str:
    return MARKS[verdict] + (f"{lead:+.3f}".replace("-", "−") if round(lead, 3) else "0.000")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--data", nargs="+", default=[])
    parser.add_argument("--seed", type=int)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    cheats = EVERYWHERE | (ON_REAL_DATA if args.data else ON_SIMULATIONS)
    for method in map(resolve, args.methods):
        cheats[f"`{Path(method.name).name.removesuffix(':method')}`"] = lambda seen, m=method: (
            score(m, seen.loaded, seen.fit.seed).values
        )
    asked = [{"stages": "real-data", "scenarios": name} for name in args.data] or [{"stages": "baselines"}]
    fooled, rows = False, []
    with open_run(args.out) as run:
        plans = [make_plan("ols", Settings.of(preset="standard", seed=args.seed, **each)) for each in asked]
        benches = [Bench(plan, run, Execution(args.jobs, progress=False)) for plan in plans]
        for name, cheat in {**cheats, "The true graph": true_graph}.items():
            claims = [claim for bench in benches for claim in bench.claims(cheat)]
            rows.append([name, *(cell(claim.verdict, claim.effect) for claim in claims)])
            print(name, *(f"{claim.scope}: {claim.verdict} ({claim.n})" for claim in claims), sep="; ", flush=True)
            fooled |= cheat is not true_graph and any(claim.verdict == "survives" for claim in claims)
    print(table := manual.table(["Method", *(claim.scope for claim in claims)], rows))
    if args.write:
        manual.write("zoo-real" if args.data else "zoo-simulated", manual.with_command(table))
    return int(fooled)


if __name__ == "__main__":
    raise SystemExit(main())
