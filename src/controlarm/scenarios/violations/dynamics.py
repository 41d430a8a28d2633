"""Violations of the dynamics. Each changes the equations of a built-in system, which then runs on the same noise."""

from dataclasses import replace
from math import ceil

import numpy as np
import scipy
from numpy.random import Generator

from controlarm.core.errors import InputError
from controlarm.core.truth import SAME_TIME_NOTE
from controlarm.scenarios.systems.autoregression import PHASES, Equations
from controlarm.scenarios.systems.process import LINEAR, self_terms, terms
from controlarm.scenarios.violations.sensors import signs
from controlarm.scenarios.violations.violation import SAME_GRAPH, OfDynamics


def _same_time(equations: Equations, weight: float, rng: Generator) -> Equations:
    edges, k = equations.truth.edges, equations.system.variables
    order = rng.permutation(k)  # Edges run from earlier to later in it, so they form no cycle.
    free = np.argwhere(np.triu(~(edges | edges.T)[np.ix_(order, order)], 1))
    if not len(free):
        raise InputError("every pair was linked already. Use more variables.")
    cause, effect = order[free[np.sort(rng.permutation(len(free))[: min(k, ceil(len(free) / 2))])]].T
    return equations.with_terms(terms(cause, effect, 0, weight * signs(rng, len(cause))))


def _heavy_tails(equations: Equations, level: float, rng: Generator) -> Equations:
    # A Gaussian over the root of a mean chi-square is Student's t. Quantiles keep the levels paired.
    mean_square = level * scipy.special.chdtri(1 / level, rng.random(equations.loudness.shape))
    return replace(equations, loudness=equations.loudness / np.sqrt(mean_square))


def _changing_variance(equations: Equations, level: float, rng: Generator) -> Equations:
    length, k = equations.loudness.shape
    wave = np.sin(2 * np.pi * (2 * np.arange(length)[:, None] / equations.rows + rng.random(k)))
    return replace(equations, loudness=equations.loudness * np.exp(level * wave))


def _drifting_weights(equations: Equations, level: float, rng: Generator) -> Equations:
    progress = np.linspace(0, 1, PHASES)[:, None]
    progress = np.where(rng.random(len(equations.terms)) < 0.5, progress, 1 - progress)
    return replace(equations, strength=equations.strength * (1 - level * progress * equations.lagged_edges))


def _regime_change(equations: Equations, share: float, rng: Generator) -> Equations:
    truth, edges = equations.truth, rng.permutation(np.flatnonzero(equations.lagged_edges))
    free, moved, effects = truth.scored & ~truth.edges, [], []
    for index in edges[: ceil(share * len(edges))]:
        cause, partner = equations.terms[index]["cause"], equations.terms[index]["partner"]
        if len(options := np.flatnonzero(free[cause] & free[partner])):
            moved.append(index)
            effects.append(rng.choice(options))
            free[[cause, partner], effects[-1]] = False
    if not moved:
        raise InputError("no edge had an absent pair to move to. Use more variables.")
    new, strength = equations.terms[moved], equations.strength.copy()
    new["effect"] = effects
    later = strength[:, moved] * (np.arange(PHASES)[:, None] >= PHASES // 2)
    strength[:, moved] -= later
    return replace(equations, strength=strength).with_terms(new, later)


def _unit_root(equations: Equations, share: float, rng: Generator) -> Equations:
    def raised(by: float) -> Equations:
        return equations.with_terms(self_terms(equations.system.variables, by))

    if (radius := equations.radius) >= 1:
        return equations
    return raised(scipy.optimize.brentq(lambda by: raised(by).radius - radius - share * (1 - radius), 0, 4, xtol=1e-9))


def _cancelling_paths(equations: Equations, share: float, rng: Generator) -> Equations:
    truth, changed = equations.truth, equations.terms.copy()
    edges = rng.permutation(np.flatnonzero(equations.lagged_edges & (changed["shape"] == LINEAR)))
    free, detours = truth.scored & ~truth.edges, []
    for index in edges[: ceil(share * len(edges))]:
        cause, effect, weight = (changed[field][index] for field in ("cause", "effect", "weight"))
        if len(options := np.flatnonzero(free[cause] & free[:, effect])):
            via, size = rng.choice(options), np.sqrt(abs(weight))
            free[cause, via] = free[via, effect] = False
            changed["lag"][index] = lag = max(changed["lag"][index], 2)
            detours.append(terms([cause, via], [via, effect], [1, lag - 1], [size, -np.sign(weight) * size]))
    if not detours:
        raise InputError("no linear edge had a third variable to go round by.")
    return replace(equations, system=replace(equations.system, terms=changed)).with_terms(np.concatenate(detours))


DYNAMICS = (
    OfDynamics(
        "same-time",
        _same_time,
        sentence="Edges of this weight act within one row: about one for each variable, between pairs with no other.",
        on_truth=f"The lagged edges stay. {SAME_TIME_NOTE}",
    ),
    OfDynamics(
        "heavy-tails",
        _heavy_tails,
        sentence="The noise that drives the system is Student's t, with 1 / level degrees of freedom.",
        on_truth=SAME_GRAPH,
    ),
    OfDynamics(
        "changing-variance",
        _changing_variance,
        sentence="The noise that drives each variable swells and fades twice, by a factor of exp(level) each way.",
        on_truth=SAME_GRAPH,
        range=(0.0, 3.0),
    ),
    OfDynamics(
        "drifting-weights",
        _drifting_weights,
        sentence="Each edge has its whole weight at one end of the record, and steadily loses this share of it "
        "towards the other. Above 1, its sign turns.",
        on_truth=SAME_GRAPH,
        range=(0.0, 2.0),
    ),
    OfDynamics(
        "regime-change",
        _regime_change,
        sentence="Halfway through, this share of the edges moves to another effect, where an absent pair is free.",
        on_truth="The graph has the edges of both halves.",
    ),
    OfDynamics(
        "unit-root",
        _unit_root,
        sentence="Every variable follows its own last value more closely, until the spectral radius has gone this "
        "share of the way to 1.",
        on_truth=SAME_GRAPH,
        range=(0.0, 0.99),
    ),
    OfDynamics(
        "cancelling-paths",
        _cancelling_paths,
        sentence="This share of the linear edges gets a path through a third variable, where one is free, that "
        "arrives at the same row with the opposite effect.",
        on_truth="The graph gains both edges of each path, and a cancelled edge of lag 1 moves to lag 2.",
    ),
)
