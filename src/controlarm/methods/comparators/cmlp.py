"""cMLP neural Granger causality (Tank et al. 2022): a cause is an input whose weights survive a group penalty."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import real_number, whole_number
from controlarm.core.scores import Scores
from controlarm.core.seeds import generator
from controlarm.methods.comparators.componentwise import SHRINKS, Examples, Networks, Trainer
from controlarm.methods.comparators.structural import as_lagged, row_numbers
from controlarm.methods.linear.lagged import Lagged
from controlarm.methods.linear.notes import Notes
from controlarm.methods.linear.parameters import choice
from controlarm.methods.linear.tuning import Folds, Penalties, describe_choice, given_penalties
from controlarm.methods.neural.fitting import diverged, finish, outcomes
from controlarm.methods.neural.training import find_device

GRID = np.geomspace(0.32, 0.0025, 8)


def cmlp(
    x: Floats,
    max_lag: int,
    *,
    seed: int = 0,
    episode: Indices | None = None,
    intervened: Mask | None = None,
    penalties: Penalties = None,
    structure: str = "mixed",
    width: int = 16,
    steps: int = 100,
    learning_rate: float = 0.03,
    device: str = "cpu",
) -> Scores:
    """The norm of each lagged input's first-layer weights, `(K, K, max_lag)`.

    `structure` names the paper's penalty: "group", "mixed" or "hierarchical". Each penalty is tried for `steps`, from
    the weights that the next smaller one left; the best then trains on all rows for three times as many.
    """
    choice("structure", structure, tuple(SHRINKS))
    lagged, where = as_lagged(x, max_lag, episode, intervened), find_device(device)
    series = lagged.series
    grid, steps = GRID if penalties is None else given_penalties(penalties), whole_number("steps", steps, 1)
    trainer = Trainer(SHRINKS[structure], real_number("learning_rate", learning_rate), generator("cmlp", seed))
    folds = Folds(lagged, "cmlp", "episodes", (0.75, 1.0), 1.0)
    networks = Networks.drawn(series.variables, max_lag, whole_number("width", width, 1), trainer.random, where)
    best, tuned = 0, len(grid) > 1
    if tuned:
        best, networks = _tune(trainer, networks, folds, grid, steps)
    networks = trainer.train(networks, _examples(lagged, folds.refit_rows, where), grid[best], 3 * steps)
    strengths = networks.strengths
    if not np.isfinite(strengths).all():
        raise diverged()
    at_edge = tuned and bool(strengths.any()) and best in (0, len(grid) - 1)
    notes: tuple[str, ...] = (describe_choice("Penalty", grid, best, at_edge),) if tuned else ()
    notes += () if strengths.any() else ("The penalty leaves no edge: every score is 0.",)
    scores = finish(strengths, _Forecaster(networks, *lagged.scaling), series, max_lag, trained=True)
    undertrained = scores.notes[-1:] if scores.flags else ()  # Its other notes repeat those on the columns.
    notes += _column_notes(lagged) + undertrained
    return replace(scores, notes=notes, flags=scores.flags + ("grid-edge",) * at_edge)


def _column_notes(lagged: Lagged) -> tuple[str, ...]:
    notes = Notes(lagged)
    notes.inspect(lagged.moments(lagged.windows(0), 0).cov)
    return notes.sentences()


def _tune(trainer: Trainer, networks: Networks, folds: Folds, grid: Floats, steps: int) -> tuple[int, Networks]:
    """The place in `grid` with the least held-out error, and its networks."""
    folds.require_held_out()
    fit, held = (_examples(folds.lagged, runs, networks.first.device) for runs in (folds.fit_rows, folds.held_rows))
    best, chosen, least = 0, networks, np.inf
    for place in reversed(range(len(grid))):  # Penalties rise, because a unit that has lost its inputs never recovers.
        networks = trainer.train(networks, fit, grid[place], steps)
        if (error := networks.error(held)) <= least:
            best, chosen, least = place, networks, error
    return best, chosen


def _examples(lagged: Lagged, runs: Indices, device: torch.device) -> Examples:
    centre, gain = lagged.scaling
    z, times = (lagged.x - centre) * gain, row_numbers(runs)
    parts = _inputs(z, times, lagged.max_lag), z[times].T, outcomes(lagged.series)[times].T
    return Examples(*(_tensor(part, device) for part in parts))


def _inputs(z: Floats, times: Indices, lags: int) -> Floats:
    return np.vstack([*(z[times - lag].T for lag in range(1, lags + 1)), np.ones(len(times))])


def _tensor(values: Floats | Mask, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32)).to(device)


@dataclass(frozen=True, eq=False)
class _Forecaster:
    """Row `t` predicts row `t + 1`, in the data's units. Rows before the first count as the mean."""

    networks: Networks
    centre: Floats
    gain: Floats

    def __call__(self, x: Floats) -> Floats:
        networks, lags = self.networks, self.networks.by_lag.shape[2]
        z = np.pad((x - self.centre) * self.gain, ((lags - 1, 0), (0, 0)))
        inputs = _tensor(_inputs(z, lags + np.arange(len(x)), lags), networks.first.device)
        forecast = torch.cat([networks.output(networks.hidden(part)) for part in inputs.split(4096, dim=1)], dim=1)
        return self.centre + forecast.T.cpu().numpy() / np.where(self.gain > 0, self.gain, np.inf)
