"""Everything that can be asked for by name."""

from controlarm.methods.catalogue import BUILTINS
from controlarm.stages.catalogue import STAGES
from controlarm.stages.presets import PRESETS
from controlarm.systems.catalogue import SYSTEMS


def catalogue() -> dict[str, dict[str, str]]:
    """A line on each name, by kind."""
    return {
        "Methods": {
            name: entry.summary + (f" (needs the {entry.extra} extra)" if entry.extra else "")
            for name, entry in BUILTINS.items()
        },
        "Systems": {name: f"{entry.summary} ({entry.family})" for name, entry in SYSTEMS.items()},
        "Stages": {name: stage.QUESTION for name, stage in STAGES.items()},
        "Presets": {
            name: f"{preset.summary}: {len(preset.scenarios)} scenarios of {preset.systems} systems each"
            for name, preset in PRESETS.items()
        },
    }
