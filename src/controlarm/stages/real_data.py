"""Does the candidate win on the benchmarks that the field reports: the paper's Lorenz-96, and real series with cards?

Lorenz-96 is simulated, so its trajectories are replicates under the ordinary rule. A real series is one replicate.
"""

from controlarm.fits import Fit, Results
from controlarm.stages import one_series
from controlarm.stages.claims import Hypothesis, judge_all, not_tested
from controlarm.stages.comparisons import case_of, leads_over
from controlarm.stages.design import TRIVIAL, Design, Findings, Roles, controls
from controlarm.stages.scenarios import Scenario

NAME = "real-data"
QUESTION = "Does it win on benchmark data?"
CONTROLS = "The classical methods and the trivial statistics, under every reading of each data set's card."

_CLAIM = "wins-on-benchmark"
_LORENZ = Scenario("lorenz96", "lorenz96", lineage="benchmark lorenz96")


def plan(design: Design) -> list[Fit]:
    roles = design.beside(_controls(design))
    real = [fit for dataset in design.datasets for fit in one_series.plan(NAME, design, dataset, roles)]
    return design.fits(NAME, [_LORENZ], roles) + real


def judge(design: Design, results: Results) -> Findings:
    roles, scenarios = list(_controls(design)), [_LORENZ.name]
    case = case_of(results, scenarios, leads_over(results, scenarios, roles))
    findings = Findings(
        *judge_all(NAME, design, [Hypothesis(_CLAIM, _LORENZ.name, scenarios, case)], others=_deciding(design)),
        notes=("lorenz96 is simulated, and its truth is the graph of the continuous equations.",),
    )
    for dataset in design.datasets:
        findings += one_series.judge(NAME, _CLAIM, design, dataset, results, roles, 1 + _deciding(design))
    absent = [not_tested(NAME, design, _CLAIM, name, remedy) for name, remedy in design.absent.items()]
    return findings + Findings(tuple(absent))


def _controls(design: Design) -> Roles:
    return {**design.baselines, **controls(TRIVIAL)}


def _deciding(design: Design) -> int:
    return sum(map(one_series.can_decide, design.datasets))
