"""A built-in system's replicate, run again from the same noise with its equations changed."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError
from controlarm.core.seeds import derive_seed, generator
from controlarm.core.series import Series
from controlarm.core.truth import Sample
from controlarm.scenarios.scenario import Replicate
from controlarm.scenarios.simulated import HOLDOUT_ROWS, SystemDraw
from controlarm.scenarios.systems.autoregression import Autoregression
from controlarm.scenarios.systems.catalogue import draw_system, observed
from controlarm.scenarios.systems.equations import Equations

MOST_DRAWS = 100

Step = tuple[str, Callable[[Equations, float, Generator], Equations], float]  # a violation's name, change and level


def rerun(draw: object, replicate: Replicate, steps: Sequence[Step]) -> Sample:
    """Where the changed system is unusable, another is drawn, and counted in `redraws`."""
    if not isinstance(draw, SystemDraw):
        raise InputError("it changes a system's equations, and only those of a built-in system are known.")
    for attempt in range(MOST_DRAWS):
        seed = derive_seed(replicate.seed, attempt) if attempt else replicate.seed
        drawn = draw_system(draw.system, seed, **draw.params)
        if type(drawn.process) is not Autoregression:
            raise InputError(f"it changes a system that is one fixed sum of lagged terms, and {draw.system} is not.")
        try:
            equations = Equations.of(drawn.process, drawn.sample.series.rows, HOLDOUT_ROWS)
            for name, change, level in steps:
                equations = change(equations, level, generator(seed, name))
            x = _trajectory(equations, generator("trajectory", draw.system, seed, drawn.sample.redraws))
        except InputError as error:
            why = error
            continue
        rows = equations.rows
        if drawn.observation_noise:
            x = observed(x, drawn.observation_noise * x[:rows].std(axis=0), generator("observation", draw.system, seed))
        return Sample(Series.of(x[:rows]), equations.truth, x[rows:], drawn.sample.redraws + attempt)
    raise InputError(f"none of {MOST_DRAWS} draws was usable. In the last, {why}")


def _trajectory(equations: Equations, rng: Generator) -> Floats:
    truth = equations.truth
    if truth.edges[truth.scored].all() or not truth.edges[truth.scored].any():
        raise InputError("no absent pair, or no edge, was left to score. Lower the level, or use more variables.")
    if equations.radius < 1:
        x = equations.trajectory(rng)
        if np.abs(x).max() < 1e100 and equations.system.shows_graph(x[: equations.rows]):
            return x
    raise InputError("the system exploded. Lower the level, or the coupling.")
