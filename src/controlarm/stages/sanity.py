"""Do the scores say anything about this graph, more than a statistic that ignores time, and the right way round?"""

from collections.abc import Sequence

import numpy as np

from controlarm.core.findings import CANDIDATE
from controlarm.fits import Fit, Results
from controlarm.stages.claims import Hypothesis, judge_all
from controlarm.stages.comparisons import by_family, case_of, comparable, lead_over, leads_over, measured
from controlarm.stages.design import TRIVIAL, Design, Findings, controls
from controlarm.stages.scenarios import SHIFTED
from controlarm.stages.sentences import Wording
from controlarm.stats.bounded import Bounded
from controlarm.stats.nulls import CHANCE
from controlarm.stats.verdict import Comparison

NAME = "sanity"
QUESTION = "Do the scores carry information about the graph, beyond trivial statistics, and the right way round?"
CONTROLS = (
    "Relabelled nodes, the candidate on time-shifted columns, and its untrained copy if it has one; "
    "absolute correlation and R² ordering; a coin toss for the direction of each one-way edge."
)

_CHANCE = Wording(
    phrases={
        "relabelled": "its own scores with the nodes relabelled",
        "time-shifted": "itself on time-shifted columns",
        "untrained": "its untrained copy",
    }
)
_TRIVIAL = Wording(phrases={"correlation": "absolute correlation", "r2-order": "R² ordering"})
_DIRECTION = Wording(
    unit="in the share of arrows that point the right way",
    phrases={"one-half": "a coin toss"},
    empty="These graphs have no one-way edge. Add a scenario that has some.",
)


def plan(design: Design) -> list[Fit]:
    roles = design.beside(controls(TRIVIAL))
    if untrained := design.candidate.companion("untrained"):
        roles["untrained"] = untrained
    scenarios = design.preset.scenarios
    return design.fits(NAME, scenarios, roles) + design.fits(NAME, scenarios, design.beside({}), SHIFTED)


def judge(design: Design, results: Results) -> Findings:
    tests = (
        ("above-chance", _over_chance, _CHANCE),
        ("beats-trivial", _over_trivial, _TRIVIAL),
        ("direction", _over_coin_toss, _DIRECTION),
    )
    hypotheses = [
        Hypothesis(claim, family, scenarios, case_of(results, scenarios, compare(design, results, scenarios)), wording)
        for claim, compare, wording in tests
        for family, scenarios in by_family(design.preset.scenarios).items()
    ]
    return Findings(*judge_all(NAME, design, hypotheses))


def _over_chance(design: Design, results: Results, scenarios: Sequence[str]) -> list[Comparison]:
    candidate = measured(results, scenarios, CANDIDATE)
    nulls = {"relabelled": _chance(candidate), "time-shifted": measured(results, scenarios, CANDIDATE, SHIFTED)}
    if design.candidate.companion("untrained"):
        nulls["untrained"] = measured(results, scenarios, "untrained")
    return [lead_over(name, candidate, null) for name, null in nulls.items()]


def _over_trivial(design: Design, results: Results, scenarios: Sequence[str]) -> list[Comparison]:
    return leads_over(results, scenarios, TRIVIAL)


def _over_coin_toss(design: Design, results: Results, scenarios: Sequence[str]) -> list[Comparison]:
    right_way = measured(results, scenarios, CANDIDATE, metric="direction")
    return comparable([lead_over("one-half", right_way, _chance(right_way))])


def _chance(like: Bounded) -> Bounded:
    return Bounded.exact(np.full_like(like.low, CHANCE))
