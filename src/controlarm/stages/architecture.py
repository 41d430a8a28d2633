"""Does the architecture matter, or does a linear model that is trained and read alike do as well?"""

from importlib.util import find_spec

from controlarm.fits import Fit, Results
from controlarm.methods.method import Method
from controlarm.stages.claims import Hypothesis, judge_all
from controlarm.stages.comparisons import by_family, case_of, leads_over
from controlarm.stages.design import Design, Findings, control, controls
from controlarm.stages.heatmaps import heatmaps
from controlarm.stages.sentences import Wording

NAME = "architecture"
QUESTION = "Does the architecture matter?"
CONTROLS = (
    "The candidate's linear twin, with the same projections, data, training and readout; "
    "for a candidate that has none, the lagged linear bottleneck."
)

_WORDING = Wording(
    phrases={"linear-twin": "its linear twin", "bottleneck": "the lagged linear bottleneck"},
    empty="The linear twin's scores all tie here, so beating it would be no win. Give the candidate a twin that ranks.",
)


def plan(design: Design) -> list[Fit]:
    role, simpler = _simpler(design)
    shown = controls(_other_networks(design)) if find_spec("torch") else {}
    return design.fits(NAME, design.preset.scenarios, design.beside({role: simpler, **shown}))


def judge(design: Design, results: Results) -> Findings:
    role, _ = _simpler(design)
    hypotheses = [
        Hypothesis(
            "architecture-matters",
            family,
            scenarios,
            case_of(results, scenarios, leads_over(results, scenarios, [role])),
            _WORDING,
        )
        for family, scenarios in by_family(design.preset.scenarios).items()
    ]
    notes: tuple[str, ...] = ()
    if _other_networks(design):
        shown = "are scored beside the candidate, and decide nothing" if find_spec("torch") else "need the torch extra"
        notes = (f"The other networks ({', '.join(_other_networks(design))}) {shown}.",)
    exhibits = heatmaps(results, design.preset.scenarios[0].name, [role])
    return Findings(*judge_all(NAME, design, hypotheses), exhibits=exhibits, notes=notes)


def _simpler(design: Design) -> tuple[str, Method]:
    twin = design.candidate.companion("linear_twin")
    return ("linear-twin", twin) if twin else ("bottleneck", control("bottleneck"))


def _other_networks(design: Design) -> tuple[str, ...]:
    is_network = design.candidate.kind != "light" and design.candidate.companion("untrained")
    return design.preset.other_networks if is_network else ()
