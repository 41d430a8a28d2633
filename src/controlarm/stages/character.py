"""Does the candidate have a niche: a place along a sweep where it leads, and leads by more than at the easy end?

Each later point of a sweep is its own hypothesis. The claim survives if one does, and is refuted if all are.
"""

from collections.abc import Sequence
from dataclasses import replace

from controlarm.core.exhibits import SweepCurve, SweepPoint
from controlarm.core.findings import CANDIDATE, Claim, finite
from controlarm.fits import Fit, Results
from controlarm.stages.claims import Hypothesis, judge_all, not_tested
from controlarm.stages.comparisons import case_of, leads_over, measured
from controlarm.stages.design import Design, Findings
from controlarm.stages.presets import PRESETS, Sweep
from controlarm.stages.scenarios import OBSERVED
from controlarm.stages.sentences import Wording
from controlarm.stats.paired import estimate
from controlarm.stats.verdict import Comparison

NAME = "character"
QUESTION = "Does it have a niche?"
CONTROLS = "The classical methods along each sweep, and the candidate's own lead at the sweep's easy end."

_CLAIM = "has-niche"


def plan(design: Design) -> list[Fit]:
    scenarios = [scenario for sweep in design.preset.sweeps for _, scenario in sweep.points]
    return design.fits(NAME, scenarios, design.beside(design.baselines))


def judge(design: Design, results: Results) -> Findings:
    sweeps = design.preset.sweeps
    if not sweeps:
        remedy = f"The {design.preset.name} preset has no sweeps. Use --preset standard."
        return Findings(tuple(not_tested(NAME, design, _CLAIM, s.name, remedy) for s in PRESETS["standard"].sweeps))
    leads = {
        scenario.name: leads_over(results, [scenario.name], design.baselines)
        for sweep in sweeps
        for _, scenario in sweep.points
    }
    points, flags = judge_all(NAME, design, [h for sweep in sweeps for h in _hypotheses(design, results, sweep, leads)])
    claims = [_best_point(sweep, points) for sweep in sweeps]
    return Findings(tuple(claims), flags, tuple(_curve(design, sweep, leads) for sweep in sweeps))


def _over_best(comparisons: Sequence[Comparison]) -> Comparison:
    return max(comparisons, key=lambda comparison: finite(comparison.bar) or 0.0)


def _hypotheses(design: Design, results: Results, sweep: Sweep, leads: dict[str, list[Comparison]]) -> list[Hypothesis]:
    (easy_value, easy), *later = sweep.points
    phrases = {"easy-end": f"the lead that it has at {sweep.axis} {easy_value:g}"}
    hypotheses = []
    for value, scenario in later:
        name, comparisons = scenario.name, []
        if leads[name] and leads[easy.name]:
            growth = _over_best(leads[name]).leads - _over_best(leads[easy.name]).leads
            capped = measured(results, [name], CANDIDATE).mean > design.rule.ceiling
            comparisons = [*leads[name], Comparison("easy-end", growth, capped=capped)]
        wording = Wording(f"At {sweep.axis} {value:g}, the candidate", phrases=phrases)
        case = case_of(results, [name], comparisons, itself_on=[(easy.name, OBSERVED)])
        hypotheses.append(Hypothesis(_CLAIM, name, [name], case, wording))
    return hypotheses


def _best_point(sweep: Sweep, points: Sequence[Claim]) -> Claim:
    order = ("survives", "inconclusive", "refuted", "not tested")
    ours = [claim for claim in points if claim.scope in {scenario.name for _, scenario in sweep.points}]
    best = min(ours, key=lambda claim: (order.index(claim.verdict), -(claim.effect or 0.0)))
    elsewhere = " No other point of the sweep is a niche either." if best.verdict == "refuted" else ""
    return replace(best, scope=sweep.name, reason=best.reason + elsewhere)


def _curve(design: Design, sweep: Sweep, leads: dict[str, list[Comparison]]) -> SweepCurve:
    points = []
    for value, scenario in sweep.points:
        if not leads[scenario.name]:
            points.append(SweepPoint(value, None, None, None, None))
            continue
        best = _over_best(leads[scenario.name])
        lead = estimate(best.leads.known[0], cautious=True)
        points.append(SweepPoint(value, best.control, *map(finite, (lead.mean, *lead.interval(design.rule.level)))))
    return SweepCurve(sweep.name, sweep.axis, tuple(points))
