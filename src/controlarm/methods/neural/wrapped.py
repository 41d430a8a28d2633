"""A user's PyTorch forecaster as a method, and the two controls derived from it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from controlarm.core.arrays import Floats, Indices, Mask, Singles
from controlarm.core.errors import InputError, real_number, whole_number
from controlarm.core.scores import Forecaster, Scores, as_scores
from controlarm.core.seeds import generator
from controlarm.core.series import Series
from controlarm.core.text import count
from controlarm.methods.method import signature
from controlarm.methods.neural.fitting import (
    Batch,
    evenly_spread,
    finish,
    outcomes,
    readout_windows,
    training_length,
    training_series,
)
from controlarm.methods.neural.inspection import (
    Key,
    Layout,
    Model,
    check_fresh,
    check_trained,
    find_projections,
    get_projections,
)
from controlarm.methods.neural.signals import BY_LAG, endpoint
from controlarm.methods.neural.training import Training, WindowedForecaster, find_device, seeded, train

BATCH = 16

LOOKBACK_BATCH = 64
_NOTED_PADDING = 0.25  # as a share of the windows


@dataclass(eq=False, repr=False)
class Readout:
    """The method that `controlarm.readout` returns. Its state is the user's callables and plain values."""

    make_module: Callable[[int], nn.Module]
    signal: str | Callable[..., Any]
    projections: tuple[str, str] | None
    fit: Callable[..., Any] | None
    window: int
    steps: int
    learning_rate: float
    device: str
    lookback: int | None = None
    output: Key | None = None
    role: Literal["candidate", "untrained", "linear_twin"] = "candidate"

    def __post_init__(self) -> None:
        self.__name__ = f"{_name(self.make_module)}-{_name(self.signal)}"
        if self.role != "candidate":
            self.__name__ += f".{self.role}"
            return
        self.untrained = replace(self, role="untrained")
        # A user's own fit or signal may rely on the very core that a twin lacks.
        if self.fit is None and isinstance(self.signal, str):
            self.linear_twin = replace(self, role="linear_twin")

    def __repr__(self) -> str:
        return f"<controlarm.readout {self.__name__}>"

    @property
    def __signature__(self) -> inspect.Signature:
        """That of a call, less what the user's own `fit` doesn't take, so that the controls are as blind as it is."""
        parameters = signature(self.__call__).parameters
        optional = ("episode", "intervened", "steps", "learning_rate")
        kept = [p for p in parameters.values() if p.name not in optional or self._uses(p.name)]
        return inspect.Signature(
            [p.replace(default=getattr(self, p.name, p.default), annotation=p.empty) for p in kept]
        )

    def __call__(
        self,
        x: Floats,
        max_lag: int,
        *,
        seed: int = 0,
        episode: Indices | None = None,
        intervened: Mask | None = None,
        steps: int | None = None,
        learning_rate: float | None = None,
        device: str | None = None,
    ) -> Scores:
        series, notes = self._as_seen(training_series(x, max_lag, episode, intervened), max_lag)
        where = find_device(self.device if device is None else device)
        training = Training(
            self.steps if steps is None else whole_number("steps", steps, 1),
            self.learning_rate if learning_rate is None else real_number("learning_rate", learning_rate),
            BATCH,
            training_length(series, max(self.window, 2 * max_lag)),
        )
        with seeded(seed, where), torch.enable_grad():
            model, names = self._build(series.variables, training.window, max_lag, where)
            fixed = LookbackWindows(series, model.rows, max_lag) if model.layout.lookback else None
            if self.role != "untrained":
                if self.fit is None:
                    batches = fixed.batches(seed) if fixed else training.batches(series, seed)
                    train(model.adapted, batches, training, where)
                else:
                    offered = {"max_lag": max_lag, "seed": seed, "lookback": model.layout.lookback}
                    model = replace(model, module=_own_fit(self.fit, model.module, series, training, where, offered))
                check_trained(model, where)
            if names:
                scores = Scores(endpoint(*get_projections(model.module, names, series.variables)))
            else:
                scores = self._read(model, fixed, series, max_lag, where)
        notes += model.notes + (fixed.notes() if fixed else ())
        if names and not self.projections and self.role != "linear_twin":
            notes += (f'Read "{names[0]}" as W_in and "{names[1]}" as W_out: the only Linear layers that fit.',)
        forecaster: Forecaster = (
            LookbackForecaster(model.adapted, model.rows, fixed.mean, seed, where)
            if fixed
            else WindowedForecaster(model.adapted, model.rows, seed, where)
        )
        finished = finish(scores.values, forecaster, series, max_lag, trained=self.role != "untrained")
        notes, flags = notes + scores.notes + finished.notes, scores.flags + finished.flags
        return replace(finished, pvalues=scores.pvalues, notes=notes, flags=flags)

    def _uses(self, name: str) -> bool:
        return self.fit is None or name in signature(self.fit).parameters

    def _as_seen(self, series: Series, max_lag: int) -> tuple[Series, tuple[str, ...]]:
        """The series as the user's own `fit` can take it, and notes on what that leaves out."""
        notes = []
        if not self._uses("episode") and len(series.spans) > 1:
            stretch = series.longest_stretch()
            series = training_series(stretch.x, max_lag, None, stretch.intervened)
            notes.append(f"fit takes no episode, so it got the longest one: {count(series.rows, 'row')}.")
        if not self._uses("intervened") and not outcomes(series).all():
            series = replace(series, intervened=None)
            notes.append("fit takes no intervened, so intervened cells counted as outcomes.")
        return series, tuple(notes)

    def _build(
        self, variables: int, window: int, max_lag: int, device: torch.device
    ) -> tuple[Model, tuple[str, str] | None]:
        """A fresh model for this role, with the names of its projections if the signal reads them."""
        if self.role == "linear_twin" and self.signal != "endpoint":
            return Model(_LaggedLinear(variables, max_lag).to(device).float(), window, variables), None
        module = self.make_module(variables)
        if not isinstance(module, nn.Module):
            raise InputError(f"make_module({variables}) returned {type(module).__name__}; expected a torch.nn.Module.")
        if vars(module).get("_controlarm_used"):
            raise InputError("make_module returned a module that an earlier fit used. Build a new one in each call.")
        vars(module)["_controlarm_used"] = True
        asked = Layout(self.lookback, self.output)
        model = check_fresh(Model(module.to(device).float(), self.lookback or window, variables, asked), device)
        if self.signal != "endpoint":
            return model, None
        names = self.projections or find_projections(module, variables)
        projections = get_projections(module, names, variables)
        if self.role == "linear_twin":
            return Model(nn.Sequential(*projections), window, variables), ("0", "1")
        return model, names

    def _read(
        self, model: Model, fixed: LookbackWindows | None, series: Series, max_lag: int, device: torch.device
    ) -> Scores:
        signal, module, rows = self.signal, model.module, model.rows
        if isinstance(signal, str):
            signal, module, rows = BY_LAG[signal], model.adapted, max(rows, max_lag)
        windows = torch.from_numpy(fixed.for_reading(rows) if fixed else readout_windows(series, rows, max_lag))
        returned = _call_with_named(signal, module, windows.to(device), {"max_lag": max_lag})
        return as_scores(returned, series.names, max_lag)


def _own_fit(
    fit: Callable[..., Any],
    module: nn.Module,
    series: Series,
    training: Training,
    device: torch.device,
    offered: dict[str, Any],
) -> nn.Module:
    """The module after the user's own training, which gets what it names."""
    episode = np.zeros(series.rows, np.int64) if series.episode is None else series.episode.copy()
    offered = offered | {"episode": episode, "intervened": torch.tensor(~outcomes(series), device=device)}
    offered |= {"steps": training.steps, "learning_rate": training.learning_rate, "device": device}
    x = torch.tensor(series.x, dtype=torch.float32, device=device)
    returned = _call_with_named(fit, module.train(), x, offered)
    return (returned if isinstance(returned, nn.Module) else module).to(device)


class _LaggedLinear(nn.Module):
    """The twin under a signal that resolves lags. The projections alone see one lag: they would be a straw man."""

    def __init__(self, variables: int, lags: int) -> None:
        super().__init__()
        self.map = nn.Conv1d(variables, variables, lags, padding=lags - 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.map(x.mT)[:, :, : x.shape[1]].mT


def _call_with_named(function: Callable[..., Any], module: nn.Module, x: Tensor, offered: dict[str, Any]) -> Any:
    named = list(signature(function).parameters)[2:]
    return function(module, x, **{name: value for name, value in offered.items() if name in named})


def _name(thing: Any) -> str:
    thing = getattr(thing, "func", thing)  # of a functools.partial
    return thing if isinstance(thing, str) else getattr(thing, "__name__", type(thing).__name__).strip("<>")


# Windows of one fixed length, for a module that forecasts the row after them.
#
# No window crosses an episode. Where it would, the rows before the episode's first count as each variable's mean. So
# the module learns from the same rows as a method with `max_lag` lags does, however long its lookback is.


class LookbackWindows:
    """The windows before each row that has `max_lag` earlier rows in its episode."""

    def __init__(self, series: Series, lookback: int, max_lag: int) -> None:
        if series.rows <= lookback:
            raise InputError(
                f"lookback is {lookback:,}, but the data has only {series.rows:,} rows, which fill no window with a "
                "row after it. Lower lookback, or give more rows."
            )
        self._series, self._lookback, self._max_lag = series, lookback, max_lag
        self._rows = series.windows(max_lag)
        self._starts = np.array([start for start, _ in series.spans])
        self.mean = series.x.mean(axis=0)
        self._x = np.vstack([series.x, self.mean]).astype(np.float32)

    def batches(self, seed: int) -> Iterator[Batch]:
        """Endless random windows, with the row after each and its weights as `(batch, 1, variable)`."""
        random, counted = generator("windows", seed), outcomes(self._series)
        while True:
            rows = random.choice(self._rows, LOOKBACK_BATCH)
            weights = counted[rows, None].astype(np.float32)
            yield self._before(rows, self._lookback), self._x[rows, None], weights / np.float32(max(weights.sum(), 1))

    def for_reading(self, length: int) -> Singles:
        """Evenly spread windows of this length."""
        return self._before(evenly_spread(self._rows), length)

    def notes(self) -> tuple[str, ...]:
        notes = []
        if (padded := np.mean(self._rows - self._start_of(self._rows) < self._lookback)) > _NOTED_PADDING:
            notes.append(
                f"{padded:.0%} of the windows of {self._lookback} rows reach back past the start of their episode, "
                "and were filled with each variable's mean."
            )
        if self._lookback < self._max_lag:
            notes.append(f"The module sees no lag beyond its lookback of {self._lookback}, so longer lags score 0.")
        return tuple(notes)

    def _start_of(self, rows: Indices) -> Indices:
        return self._starts[self._starts.searchsorted(rows, "right") - 1]

    def _before(self, rows: Indices, length: int) -> Singles:
        earlier = rows[:, None] + np.arange(-length, 0)
        return self._x[np.where(earlier < self._start_of(rows)[:, None], -1, earlier)]  # The last row is the mean.


@dataclass(frozen=True, eq=False)
class LookbackForecaster:
    """Row `t` predicts row `t + 1`, from the `lookback` rows that end at `t`. Rows before the first count as `mean`."""

    module: nn.Module
    lookback: int
    mean: Floats
    seed: int
    device: torch.device

    def __call__(self, x: Floats) -> Floats:
        padded = np.vstack([np.tile(self.mean, (self.lookback - 1, 1)), x])
        windows = torch.tensor(padded, dtype=torch.float32, device=self.device).unfold(0, self.lookback, 1).mT
        with torch.no_grad(), seeded(self.seed, self.device):
            parts = [self.module(part.clone())[:, -1] for part in windows.tensor_split(1 + len(x) // 256)]
        return torch.cat(parts).cpu().double().numpy()
