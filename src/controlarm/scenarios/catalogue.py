"""From what a user names or passes to a `Scenario`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from controlarm.core.errors import InputError, unknown
from controlarm.scenarios.planted.scenario import PREFIX, planted
from controlarm.scenarios.real.catalogue import load_real, names_real_data
from controlarm.scenarios.real.published import PUBLISHED
from controlarm.scenarios.scenario import Scenario
from controlarm.scenarios.simulated import resized, simulated
from controlarm.scenarios.simulator import simulator
from controlarm.scenarios.systems.catalogue import SYSTEMS
from controlarm.scenarios.violations.catalogue import split_violations

ScenarioLike = str | Scenario | Callable[[int], Any]


def as_scenarios(
    given: Iterable[ScenarioLike], known: Mapping[str, Scenario], variables: int | None = None, rows: int | None = None
) -> tuple[Scenario, ...]:
    """`as_scenario` for several, which must differ in their names."""
    found: dict[str, Scenario] = {}
    for each in given:
        scenario = as_scenario(each, known, variables, rows)
        if found.setdefault(scenario.name, scenario) is not scenario:
            raise InputError(f'two scenarios are called "{scenario.name}". Rename one, or pass Scenario(name, draw).')
    return tuple(found.values())


def as_scenario(
    given: ScenarioLike, known: Mapping[str, Scenario], variables: int | None = None, rows: int | None = None
) -> Scenario:
    """`known` has the protocol's own scenarios. The sizes apply to built-in systems. A name stays as it was typed."""
    if isinstance(given, Scenario):
        return resized(replace(given), variables, rows)  # A copy, so that no sample of an earlier run is kept.
    if callable(given):
        return simulator(given)
    if not isinstance(given, str):
        raise InputError(f'a scenario is a name, "file.py:function" or a function, not {type(given).__name__}.')
    name, violations = split_violations(given)
    scenario = resized(_base(name, known), variables, rows)
    for violation, level in violations:
        scenario = violation(scenario, level)
    # An audit judges a changed scenario by itself, and not pooled with the clean ones of its family.
    return replace(scenario, name=given, family=given if violations else scenario.family)


def _base(name: str, known: Mapping[str, Scenario]) -> Scenario:
    if name in known:
        return known[name]
    if name in SYSTEMS:
        return simulated(name)
    if name.startswith(PREFIX):
        return planted(name)
    if names_real_data(name):
        return replace(load_real(name).scenario(), family=name)
    if ":" in name or name.endswith(".py"):
        return simulator(name)
    raise InputError(
        f"{unknown('scenario', name, {**known, **SYSTEMS, **PUBLISHED})} Or give your own: a simulator (sim.py:draw), "
        "a card (valley.toml), or data to plant edges in (planted:flows.csv)."
    )
