"""Does the candidate have a niche: a place along a sweep where it leads, and leads by more than at the easy end?

Each later point of a sweep is its own hypothesis. The claim survives if one does, and is refuted if all are.
"""

from collections.abc import Sequence
from dataclasses import replace

from controlarm.core.figure_data import SweepCurve, SweepPoint
from controlarm.core.findings import CANDIDATE, Claim, finite
from controlarm.fits import Fit
from controlarm.judging.claims import Hypothesis, judge_all, not_tested
from controlarm.judging.comparisons import case_of, leads_over, measured
from controlarm.judging.plan import Findings, Plan
from controlarm.judging.sentences import Wording
from controlarm.protocols.protocol import Sweep
from controlarm.scenarios.draws import OBSERVED
from controlarm.scenarios.scenario import Scenario
from controlarm.stats.paired import estimate
from controlarm.stats.table import FitTable
from controlarm.stats.verdict import Comparison

NAME = "character"
QUESTION = "Does it have a niche?"
CONTROLS = "The classical methods along each sweep, and the candidate's own lead at the sweep's easy end."

_CLAIM = "has-niche"

Points = dict[float, Scenario]


def list_fits(plan: Plan) -> list[Fit]:
    scenarios = [point for _, points in _sweeps(plan) for point in points.values()]
    return plan.fits(NAME, scenarios, plan.beside(plan.baselines))


def judge(plan: Plan, table: FitTable) -> Findings:
    if not plan.preset.sweeps:
        remedy = f"The {plan.preset.name} preset has no sweeps. Use --preset standard."
        sweeps = plan.protocol.presets["standard"].sweeps
        return Findings(tuple(not_tested(NAME, plan, _CLAIM, sweep.name, remedy) for sweep in sweeps))
    swept = _sweeps(plan)
    names = [point.name for _, points in swept for point in points.values()]
    leads = {name: leads_over(table, [name], plan.baselines) for name in names}
    judged, flags = judge_all(NAME, plan, [h for sweep in swept for h in _hypotheses(plan, table, *sweep, leads)])
    claims = {sweep.name: _best_point(sweep, points, judged) for sweep, points in swept}
    unrun = "Fewer than two points of this sweep can run at these sizes."
    return Findings(
        tuple(claims.get(s.name) or not_tested(NAME, plan, _CLAIM, s.name, unrun) for s in plan.preset.sweeps),
        flags,
        tuple(_curve(plan, *sweep, leads) for sweep in swept),
    )


def _sweeps(plan: Plan) -> list[tuple[Sweep, Points]]:
    """The sweeps that can run, with their points. They have scenarios of their own, so none runs beside named ones."""
    found = [(sweep, plan.points(sweep)) for sweep in (() if plan.named else plan.preset.sweeps)]
    return [(sweep, points) for sweep, points in found if len(points) > 1]


def _over_best(comparisons: Sequence[Comparison]) -> Comparison:
    return max(comparisons, key=lambda comparison: finite(comparison.bar) or 0.0)


def _hypotheses(
    plan: Plan, table: FitTable, sweep: Sweep, points: Points, leads: dict[str, list[Comparison]]
) -> list[Hypothesis]:
    (easy_value, easy), *later = points.items()
    phrases = {"easy-end": f"the lead that it has at {sweep.axis} {easy_value:g}"}
    hypotheses = []
    for value, scenario in later:
        name, comparisons = scenario.name, []
        if leads[name] and leads[easy.name]:
            growth = _over_best(leads[name]).leads - _over_best(leads[easy.name]).leads
            capped = measured(table, [name], CANDIDATE).mean > plan.rule.ceiling
            comparisons = [*leads[name], Comparison("easy-end", growth, capped=capped)]
        wording = Wording(f"At {sweep.axis} {value:g}, the candidate", phrases=phrases)
        case = case_of(table, [name], comparisons, itself_on=[(easy.name, OBSERVED)])
        hypotheses.append(Hypothesis(_CLAIM, name, [name], case, wording, against_baselines=True))
    return hypotheses


def _best_point(sweep: Sweep, points: Points, judged: Sequence[Claim]) -> Claim:
    order = ("survives", "inconclusive", "refuted", "not tested")
    ours = [claim for claim in judged if claim.scope in {point.name for point in points.values()}]
    best = min(ours, key=lambda claim: (order.index(claim.verdict), -(claim.effect or 0.0)))
    elsewhere = " No other point of the sweep is a niche either." if best.verdict == "refuted" else ""
    return replace(best, scope=sweep.name, reason=best.reason + elsewhere)


def _curve(plan: Plan, sweep: Sweep, points: Points, leads: dict[str, list[Comparison]]) -> SweepCurve:
    curve = []
    for value, scenario in points.items():
        if not leads[scenario.name]:
            curve.append(SweepPoint(value, None, None, None, None))
            continue
        best = _over_best(leads[scenario.name])
        lead = estimate(best.leads.known[0], cautious=True)
        curve.append(SweepPoint(value, best.control, *map(finite, (lead.mean, *lead.interval(plan.rule.level)))))
    return SweepCurve(sweep.name, sweep.axis, tuple(curve))
