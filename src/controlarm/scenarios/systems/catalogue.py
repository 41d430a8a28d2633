"""The table of simulated systems, and `simulate`. A new system is a function, and a line here."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError, real_number, unknown, whole_number
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.core.text import listing
from controlarm.core.truth import Sample
from controlarm.scenarios.systems.process import Process, Setting
from controlarm.scenarios.systems.var import causeme_density

MOST_DRAWS = 1000
MOST_VARIABLES = 1000
MOST_CELLS = 200_000_000


@dataclass(frozen=True)
class System:
    home: str  # module:function, under controlarm.scenarios.systems; called as function(rng, setting, **own)
    family: Literal["linear", "nonlinear", "interacting", "chaotic"]
    sizes: Mapping[int, int]  # the usual rows by number of variables; the first is the default
    summary: str
    fewest: int = 2
    most: int = MOST_VARIABLES
    takes_interventions: bool = False


_CAUSEME = {10: 800, 5: 500, 20: 1000}
_USUAL = {10: 500}

# fmt: off
SYSTEMS = {
    "chain": System("var:chain", "linear", {5: 2000}, "Each variable drives the next"),
    "fork": System("var:fork", "linear", {5: 2000}, "The first variable drives all others"),
    "random": System("var:random", "linear", {10: 3000}, "A random sparse VAR(1)", fewest=3),
    "var2": System("var:var2", "linear", {5: 3000}, "A random sparse VAR(2)", fewest=3),
    "regime": System("var:regime", "linear", {3: 4000}, "A chain that reverses halfway", fewest=3),
    "block": System("var:block", "linear", {20: 300}, "Three rank-one blocks of edges, at lags 1, 3 and 5", fewest=3),
    "delayed": System("var:delayed", "linear", {20: 300}, "Two edges, at lags 3 and 4", fewest=4),
    "causeme-linear": System("var:causeme_linear", "linear", _CAUSEME, "CauseMe-style: linear edges at lags 1 to 3"),
    "causeme-nonlinear": System("var:causeme_nonlinear", "nonlinear", _CAUSEME, "CauseMe-style: some edges squared"),
    "additive": System("var:additive", "nonlinear", _USUAL, "A sum of tanh and bump edges at lags 1 to 3"),
    "product": System("var:product", "interacting", _USUAL, "Each variable follows a product of two", fewest=4),
    "blend": System("var:blend", "interacting", _USUAL, "From linear edges to products, by degrees", fewest=4),
    "random-additive": System("mechanisms:random_additive", "nonlinear", _USUAL,
                              "Each edge is a random function of its cause", fewest=4),
    "random-interactions": System("mechanisms:random_interactions", "interacting", _USUAL,
                                  "Each variable follows a random function of two or three", fewest=5),
    "kuramoto": System("recurrences:kuramoto", "nonlinear", _USUAL, "Oscillators that pull on each other", fewest=4),
    "lotka-volterra": System("recurrences:lotka_volterra", "nonlinear", _USUAL, "Competing species", fewest=4),
    "counts": System("recurrences:counts", "nonlinear", _USUAL, "Poisson counts that excite and inhibit", fewest=4),
    "genes": System("recurrences:genes", "interacting", _USUAL, "Genes whose regulators' Hill curves multiply",
                    fewest=4),
    "logistic-maps": System("recurrences:logistic_maps", "chaotic", _USUAL, "Coupled chaotic logistic maps",
                            fewest=4),
    "lorenz63": System("lorenz:lorenz63", "chaotic", {3: 1000}, "The Lorenz-63 attractor", fewest=3, most=3),
    "lorenz63-network": System("lorenz:lorenz63_network", "chaotic", _USUAL,
                               "Coupled Lorenz-63 attractors, one variable of each", fewest=4),
    "lorenz96": System("lorenz:lorenz96", "chaotic", {10: 1500}, "The Lorenz-96 ring", fewest=5),
    "intervention-var": System("var:intervention_var", "linear", {10: 300}, "A persistent VAR(3) to intervene on",
                               takes_interventions=True),
    "hidden-cause": System("var:hidden_cause", "linear", _USUAL, "A VAR(2) with hidden common causes",
                           takes_interventions=True),
}
# fmt: on


@dataclass(frozen=True, eq=False)
class Drawn:
    """A system with its first trajectory. `spread` is each variable's standard deviation before observation noise."""

    process: Process
    sample: Sample
    spread: Floats
    observation_noise: float


def simulate(
    name: str,
    seed: int = 0,
    *,
    variables: int | None = None,
    rows: int | None = None,
    coupling: float = 1.0,
    observation_noise: float = 0.0,
    holdout: int = 0,
    **own: Any,
) -> Sample:
    """Draw the system `name`, and return its raw trajectory `.x` with its graph `.truth`.

    A draw that is unstable, or whose graph is empty or complete, is drawn again and counted in `.redraws`.

    Args:
        name: A system from `controlarm list`.
        seed: Picks the graph, the weights and the noise.
        variables: How many variables; the system's own number by default.
        rows: How many rows; the system's own number by default.
        coupling: Multiplies the weight of every edge between different variables.
        observation_noise: Gaussian measurement error, in each variable's standard deviations.
        holdout: Adds this many later rows as `.holdout`, and leaves `.x` as it is.
        **own: The system's own parameters, such as `density`.
    """
    shared = {"variables": variables, "rows": rows, "coupling": coupling, "observation_noise": observation_noise}
    return draw_system(name, seed, holdout=holdout, **shared, **own).sample


def draw_system(name: str, seed: int, *, observation_noise: Any = 0.0, holdout: Any = 0, **parameters: Any) -> Drawn:
    """`simulate`, keeping the process so that it can run again."""
    system = lookup(name)
    seed, holdout = whole_number("seed", seed, 0), whole_number("holdout", holdout, 0)
    noise = real_number("observation_noise", observation_noise, zero=True)
    setting = _setting(name, holdout, *map(parameters.pop, ("variables", "rows", "coupling"), (None, None, 1.0)))
    draw, accepted = _drawing_function(system.home)
    for parameter in parameters.keys() - accepted:
        raise unknown(f"parameter of {name}", parameter, [*setting_names(name), "holdout"])

    rng, rows = generator("system", name, seed), setting.rows
    for redraws in range(MOST_DRAWS):
        process = draw(rng, setting, **parameters)
        if 0 < process.truth.edges.sum() < process.truth.scored.sum() and process.stable:
            x = process.trajectory(generator("trajectory", name, seed, redraws), rows + holdout)
            if np.abs(x[:rows]).max() < 1e100 and process.shows_graph(x[:rows]):
                break
    else:
        raise InputError(
            f'none of {MOST_DRAWS:,} draws of "{name}" with {setting.variables} variables at coupling '
            f"{setting.coupling:g} was usable: each exploded, came to rest, or had an empty or complete graph. "
            f"Change one of {listing(['coupling', *accepted, 'variables'])}."
        )
    spread = x[:rows].std(axis=0)
    if noise:
        x = observed(x, noise * spread, generator("observation", name, seed))
    sample = Sample(Series.of(x[:rows]), process.truth, x[rows:] if holdout else None, redraws)
    return Drawn(process, sample, spread, noise)


def all_settings(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, and the default of every other setting that is in effect."""
    setting = _setting(name, 0, given.get("variables"), given.get("rows"), 1.0)
    own = dict(_drawing_function(lookup(name).home)[1])
    if own.get("density", 0) is None:  # It follows the number of variables.
        own["density"] = causeme_density(setting, None)
    found = {**vars(setting), "observation_noise": 0.0, **own, **given}
    return {key: value for key, value in found.items() if value is not None}


def setting_names(name: str) -> tuple[str, ...]:
    return "variables", "rows", "coupling", "observation_noise", *_drawing_function(lookup(name).home)[1]


def lookup(name: str) -> System:
    if not isinstance(name, str) or name not in SYSTEMS:
        raise unknown("system", name, SYSTEMS)
    return SYSTEMS[name]


def observed(x: Floats, noise: Floats, rng: Generator) -> Floats:
    """`x` as measured, with Gaussian errors of the `(variable,)` standard deviations `noise`."""
    return x + noise * rng.standard_normal(x.shape)


def _setting(name: str, holdout: int, variables: object, rows: object, coupling: object) -> Setting:
    system = SYSTEMS[name]
    k = (
        next(iter(system.sizes))
        if variables is None
        else whole_number(f"variables of {name}", variables, system.fewest)
    )
    if k > system.most:
        raise InputError(f'"{name}" has at most {system.most:,} variables, not {k:,}.')
    nearest = min(system.sizes, key=lambda usual: abs(usual - k))
    length = system.sizes[nearest] if rows is None else whole_number("rows", rows, 2)
    if (length + holdout) * k > MOST_CELLS:
        raise InputError(f"{length + holdout:,} rows of {k} variables are over the limit of {MOST_CELLS:,} values.")
    return Setting(k, length, real_number("coupling", coupling))


@cache
def _drawing_function(home: str) -> tuple[Callable[..., Process], Mapping[str, Any]]:
    """The function, and its own parameters with their defaults."""
    module, name = home.split(":")
    function = getattr(import_module(f"controlarm.scenarios.systems.{module}"), name)
    return function, {own.name: own.default for own in list(inspect.signature(function).parameters.values())[2:]}
