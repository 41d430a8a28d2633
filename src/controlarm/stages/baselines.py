"""Does the candidate beat tuned classical methods on the same rows?"""

from controlarm.fits import Fit, Results
from controlarm.stages.claims import Hypothesis, judge_all
from controlarm.stages.comparisons import by_family, case_of, leads_over
from controlarm.stages.design import Design, Findings
from controlarm.stages.heatmaps import heatmaps

NAME = "baselines"
QUESTION = "Does it beat tuned classical methods?"
CONTROLS = (
    "Least squares at lag 1 and at all lags, Ridge, Lasso, group Lasso, reduced-rank regression, pairwise Granger, "
    "additive spline Granger, PCMCI and any added controls, on the same rows and tuned by held-out prediction."
)


def plan(design: Design) -> list[Fit]:
    return design.fits(NAME, design.preset.scenarios, design.beside(design.baselines))


def judge(design: Design, results: Results) -> Findings:
    families = by_family(design.preset.scenarios)
    hypotheses = [
        Hypothesis(
            "beats-baselines",
            family,
            scenarios,
            case_of(results, scenarios, leads_over(results, scenarios, design.baselines)),
        )
        for family, scenarios in families.items()
    ]
    claims, flags = judge_all(NAME, design, hypotheses)
    exhibits = [
        exhibit
        for claim in claims
        if claim.control
        for exhibit in heatmaps(results, families[claim.scope][0], [claim.control])
    ]
    return Findings(claims, flags, tuple(exhibits))
