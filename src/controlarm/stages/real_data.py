"""Does the candidate win on the benchmarks that the field reports: the paper's Lorenz-96, and real series with cards?

Lorenz-96 is simulated, so its trajectories are replicates under the ordinary rule. A real series is one replicate.
"""

from controlarm.fits import Fit
from controlarm.judging import one_series
from controlarm.judging.claims import Hypothesis, judge_all, not_tested
from controlarm.judging.comparisons import case_of, leads_over
from controlarm.judging.plan import Findings, Plan, methods_of
from controlarm.scenarios.crossing import Roles
from controlarm.scenarios.simulated import simulated
from controlarm.stats.table import FitTable

NAME = "real-data"
QUESTION = "Does it win on benchmark data?"
CONTROLS = "The classical methods and the trivial statistics, under every reading of each data set's card."

_CLAIM = "wins-on-benchmark"
_LORENZ = simulated("lorenz96", lineage="benchmark lorenz96")


def list_fits(plan: Plan) -> list[Fit]:
    roles = plan.beside(_controls(plan))
    real = [fit for dataset in plan.datasets for fit in one_series.list_fits(NAME, plan, dataset, roles)]
    return plan.fits(NAME, [] if plan.named else [_LORENZ], roles) + real


def judge(plan: Plan, table: FitTable) -> Findings:
    roles = list(_controls(plan))
    findings = Findings(()) if plan.named else _on_lorenz(plan, table, roles)
    for dataset in plan.datasets:
        findings += one_series.judge(NAME, _CLAIM, plan, dataset, table, roles, 1 + _deciding(plan))
    absent = [not_tested(NAME, plan, _CLAIM, name, remedy) for name, remedy in plan.absent.items()]
    return findings + Findings(tuple(absent))


def _on_lorenz(plan: Plan, table: FitTable, roles: list[str]) -> Findings:
    scenarios = [_LORENZ.name]
    case = case_of(table, scenarios, leads_over(table, scenarios, roles))
    return Findings(
        *judge_all(NAME, plan, [Hypothesis(_CLAIM, _LORENZ.name, scenarios, case)], others=_deciding(plan)),
        notes=("lorenz96 is simulated, and its truth is the graph of the continuous equations.",),
    )


def _controls(plan: Plan) -> Roles:
    return {**plan.baselines, **methods_of(plan.protocol.trivial)}


def _deciding(plan: Plan) -> int:
    return sum(map(one_series.can_decide, plan.datasets))
