"""Protocol 2, the default. It is a draft, and so may still change, until its verdict rule is calibrated."""

from dataclasses import replace

from controlarm.protocols.one import ONE
from controlarm.protocols.protocol import Protocol
from controlarm.protocols.two import controls, real, systems, violations

_PRESETS = {
    name: replace(
        preset,
        scenarios=systems.SCENARIOS[name],
        intervention_scenarios=systems.INTERVENTION_SCENARIOS[name],
        real=real.DATA_SETS[name],
        sweeps=violations.SWEEPS[name],
        violations=violations.VIOLATIONS[name],
    )
    for name, preset in ONE.presets.items()
}

TWO = Protocol(
    2,
    _PRESETS,
    stages=(*ONE.stages, *violations.STAGES),
    baselines=controls.BASELINES,
    trivial=ONE.trivial,
    real_data_controls=real.CONTROLS,
    blind_below=0.65,
    draft=True,
)
