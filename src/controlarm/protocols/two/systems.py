"""The simulated scenarios of protocol 2, by preset."""

from controlarm.protocols.one import ONE

SCENARIOS = {name: preset.scenarios for name, preset in ONE.presets.items()}
INTERVENTION_SCENARIOS = {name: preset.intervention_scenarios for name, preset in ONE.presets.items()}
