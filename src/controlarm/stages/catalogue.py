"""The table of stages, in the order of an audit. A new stage is a file, and a line here."""

from typing import Protocol

from controlarm.fits import Fit, Results
from controlarm.stages import architecture, baselines, character, interventions, real_data, sanity, specificity
from controlarm.stages.design import Design, Findings


class Stage(Protocol):
    """What a stage's module holds. `judge` gets the results of that stage's own plan."""

    NAME: str
    QUESTION: str
    CONTROLS: str

    def plan(self, design: Design) -> list[Fit]: ...

    def judge(self, design: Design, results: Results) -> Findings: ...


_IN_ORDER: tuple[Stage, ...] = (
    sanity,
    architecture,
    baselines,
    real_data,
    interventions,
    specificity,
    character,
)
STAGES = {stage.NAME: stage for stage in _IN_ORDER}
