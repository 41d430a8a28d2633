"""`controlarm list`."""


def command() -> None:
    """Show the methods, systems, real data, violations, metrics, stages, presets and protocols."""
    for heading, entries in _names().items():
        width = max(map(len, entries))
        print(heading, *(f"  {name:{width}}  {text}" for name, text in entries.items()), "", sep="\n")


def _names() -> dict[str, dict[str, str]]:
    """A line on each name, by kind."""
    from controlarm.auditing.protocols.catalogue import DEFAULT, PROTOCOLS
    from controlarm.auditing.stages.catalogue import STAGES
    from controlarm.methods.catalogue import BUILTINS
    from controlarm.methods.catalogue import PUBLISHED as ADAPTERS
    from controlarm.scenarios.real.cards import shipped_card
    from controlarm.scenarios.real.published import PUBLISHED
    from controlarm.scenarios.systems.catalogue import SYSTEMS
    from controlarm.scenarios.violations.catalogue import VIOLATIONS
    from controlarm.stats.metrics import METRICS

    return {
        "Methods": {
            name: entry.summary + (f" (needs the {entry.extra} extra)" if entry.extra else "")
            for name, entry in BUILTINS.items()
        },
        "Published methods, each in its own environment": {
            name: f"{entry.summary} (from {entry.package})" for name, entry in ADAPTERS.items()
        },
        "Systems": {name: f"{entry.summary} ({entry.family})" for name, entry in SYSTEMS.items()},
        "Mixed scenarios": {name: ", ".join(s.systems) for name, s in DEFAULT.scenarios.items() if len(s.systems) > 1},
        "Real data": {name: shipped_card(name).description for name in PUBLISHED},
        "Violations": {name: violation.sentence for name, violation in VIOLATIONS.items()},
        "Metrics": {name: metric.label[0].upper() + metric.label[1:] for name, metric in METRICS.items()},
        "Stages": {name: stage.QUESTION for name, stage in STAGES.items()},
        "Presets": {name: preset.summary for name, preset in DEFAULT.presets.items()},
        "Protocols": {
            name: ("A draft, which may still change" if protocol.draft else "Released, and never changes")
            + (f" (superseded by {protocol.superseded_by})" if protocol.superseded_by else " (the default)")
            for name, protocol in PROTOCOLS.items()
        },
    }
