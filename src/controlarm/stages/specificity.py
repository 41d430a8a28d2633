"""Is the gain from interventions the candidate's own, or do classical methods get it too?

It takes both a larger gain and a lead on the combined arm. On the gain alone, a method would pass by spoiling its own
observational fit.
"""

from controlarm.core.findings import CANDIDATE
from controlarm.fits import Fit, Results
from controlarm.stages.claims import Hypothesis, judge_all
from controlarm.stages.comparisons import case_of, comparable, control_scores, leads_over, measured
from controlarm.stages.design import Design, Findings
from controlarm.stages.sentences import Wording
from controlarm.stats.verdict import Comparison
from controlarm.systems.arms import SEMANTICS

NAME = "specificity"
QUESTION = "Is that gain its own?"
CONTROLS = (
    "The classical methods on the same arms. The candidate must gain more than each, and lead each on the combined arm."
)


def plan(design: Design) -> list[Fit]:
    roles, arms = design.beside(design.baselines), ("matched", *SEMANTICS)
    return [fit for arm in arms for fit in design.fits(NAME, design.preset.intervention_scenarios, roles, arm)]


def judge(design: Design, results: Results) -> Findings:
    scenarios = [scenario.name for scenario in design.preset.intervention_scenarios]
    roles = list(design.baselines)
    phrases = {role: f"{role} on the combined arm" for role in roles}
    phrases |= {f"{role} (gain)": f"{role} in what it gains from the interventions" for role in roles}
    matched = measured(results, scenarios, CANDIDATE, "matched")
    hypotheses = []
    for semantics in SEMANTICS:
        gain = measured(results, scenarios, CANDIDATE, semantics) - matched
        comparisons = leads_over(results, scenarios, roles, semantics)
        for role in roles:
            theirs = control_scores(results, scenarios, role, semantics) - measured(results, scenarios, role, "matched")
            comparisons.append(Comparison(f"{role} (gain)", gain - theirs, capped=matched.mean > design.rule.ceiling))
        case = case_of(
            results, scenarios, comparable(comparisons), semantics, [(name, "matched") for name in scenarios]
        )
        hypotheses.append(Hypothesis("gain-is-specific", semantics, scenarios, case, Wording(phrases=phrases)))
    return Findings(*judge_all(NAME, design, hypotheses))
