"""How often does the stage `false-alarms` err? Prints the share of audits with each verdict.

python benchmarks/false_alarms.py

First for made-up p-values whose true rate is known, and then for PCMCI on the stage's two clean scenarios, where its
assumptions hold. The seeds played no part in designing the rule.
"""

import numpy as np
from scipy.special import ndtri

from controlarm.core.seeds import derive_seed, generator
from controlarm.methods.catalogue import builtin
from controlarm.scenarios.scenario import Replicate
from controlarm.scenarios.violations.null_data import simulated_nulls
from controlarm.stats.alarm_rates import Rates, decide_rates
from controlarm.stats.bounded import Bounded
from controlarm.stats.metrics import METRICS

AUDITS, SCOPES, PAIRS = 1000, 9, 56
PCMCI_REPLICATES = 2000


def summary(shares: np.ndarray, pairs: float) -> str:
    """`shares` is `(audit, scope, replicate)`."""
    decided = [decide_rates([Rates(Bounded.exact(scope), pairs) for scope in audit], 0.05) for audit in shares]
    verdicts = np.array([[verdict for verdict, _ in audit] for audit in decided])
    refuted, survives = verdicts == "refuted", verdicts == "survives"
    return (
        f"{len(shares)} audits: some claim refuted in {refuted.any(axis=1).mean():.1%}, some survives in "
        f"{survives.any(axis=1).mean():.1%}; of the claims, {refuted.mean():.1%} refuted, {survives.mean():.1%} survive"
    )


def made_up(rate: float, dependence: float, replicates: int) -> np.ndarray:
    """Test statistics that have this correlation within a replicate."""
    shape, rng = (AUDITS, SCOPES, replicates), generator("false alarms", rate, dependence, replicates)
    shared = np.sqrt(dependence) * rng.standard_normal((*shape, 1))
    return (shared + np.sqrt(1 - dependence) * rng.standard_normal((*shape, PAIRS)) < ndtri(rate)).mean(axis=-1)


def of_pcmci() -> np.ndarray:
    """`(scope, replicate)` shares."""
    method, metric = builtin("pcmci"), METRICS["false_positive_rate"].function
    clean = [scenario for scenario in simulated_nulls() if scenario.name in ("no-edges", "beside-edges")]
    shares = np.empty((len(clean), PCMCI_REPLICATES))
    for scope, index in np.ndindex(shares.shape):
        sample = clean[scope].draw(Replicate(index, derive_seed("false alarms", scope, index)))
        shares[scope, index] = metric(method.run(sample.series, 3, 0), sample.truth)
    return shares


if __name__ == "__main__":
    pcmci = of_pcmci()
    for replicates in (8, 50):
        for rate, dependence in ((0.05, 0), (0.05, 0.5), (0.075, 0), (0.1, 0)):
            found = summary(made_up(rate, dependence, replicates), PAIRS)
            print(f"{replicates} replicates, rate {rate:g}, dependence {dependence:g}, {found}", flush=True)
        found = summary(pcmci.reshape(len(pcmci), -1, replicates).swapaxes(0, 1), PAIRS)
        print(f"{replicates} replicates, PCMCI at a rate of {pcmci.mean():.4f}, {found}", flush=True)
