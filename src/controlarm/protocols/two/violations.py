"""The sweeps and violations of protocol 2, by preset, and the stages that protocol 1 lacks."""

from controlarm.protocols.one import ONE

SWEEPS = {name: preset.sweeps for name, preset in ONE.presets.items()}
VIOLATIONS: dict[str, tuple[str, ...]] = dict.fromkeys(ONE.presets, ())
STAGES: tuple[str, ...] = ()
