"""Is the rate of false edges what the candidate says? It runs alone, on data in which most pairs have no edge."""

from controlarm.fits import Fit
from controlarm.judging import alarms
from controlarm.judging.claims import not_tested
from controlarm.judging.plan import Findings, Plan
from controlarm.scenarios.violations.null_data import simulated_nulls
from controlarm.stats.alarm_rates import STATED
from controlarm.stats.table import FitTable

NAME = "false-alarms"
QUESTION = "Is its rate of false edges what it says?"
CONTROLS = (
    f"The stated rate: at most {STATED:.0%} of the absent pairs may have a p-value of {STATED:g} or less, after "
    "correcting each pair for its lags. A selected graph states no rate, and is held to the same one."
)

_NEITHER = "The candidate returned neither p-values nor a selected graph. Return Scores(values, pvalues) to test them."


def list_fits(plan: Plan) -> list[Fit]:
    if plan.named:
        return plan.fits(NAME, plan.scenarios, plan.beside({}))
    scenarios = list(plan.usable(simulated_nulls(plan.variables, plan.rows)))
    return plan.fits(NAME, scenarios, plan.beside({}))


def judge(plan: Plan, table: FitTable) -> Findings:
    scenarios = list(dict.fromkeys(fit.scenario for fit, _ in table))
    results = [result for _, result in table]
    if not (outputs := alarms.outputs_in(results)):
        failed = results and not any(result and result.scores for result in results)
        reason = "No fit finished: mend the failures, and run the same command again." if failed else _NEITHER
        return Findings((not_tested(NAME, plan, alarms.P_VALUES.claim, "all", reason),))
    return alarms.judge(NAME, plan, table, outputs, scenarios)
