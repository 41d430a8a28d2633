"""Finding the forecast of the next row in whatever a user's module returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from controlarm.core.errors import InputError
from controlarm.core.text import listing

Key = int | str

SHAPES = "(batch, time, K), (batch, horizon, K) or (batch, K)"
_FORECAST_NAMES = ("forecast", "forecasts", "prediction", "predictions", "prediction_outputs", "pred", "y_hat")


@dataclass(frozen=True)
class Layout:
    """Where a module puts its forecasts. `key` is their place in a tuple or dict, if it returns one.

    With a `lookback`, the module reads that many rows and forecasts what follows them. Without one, it forecasts the
    next row at every time.
    """

    lookback: int | None = None
    key: Key | None = None

    def unwrap(self, returned: Any) -> Tensor:
        return returned if self.key is None else returned[self.key]


@dataclass(frozen=True, eq=False)
class Model:
    """A module that gets windows of `rows` rows. `notes` say what was worked out about it."""

    module: nn.Module
    rows: int
    variables: int
    layout: Layout = field(default_factory=Layout)
    notes: tuple[str, ...] = ()

    @property
    def adapted(self) -> nn.Module:
        """The module as one whose output is `(batch, time, K)`, and ends in the forecast of the row after its input."""
        return self.module if self.layout == Layout() else _Adapted(self.module, self.layout)


class _Adapted(nn.Module):
    def __init__(self, module: nn.Module, layout: Layout) -> None:
        super().__init__()
        self.module, self.layout = module, layout

    def forward(self, x: Tensor) -> Tensor:
        if self.layout.lookback is None:
            return self.layout.unwrap(self.module(x))
        forecasts = self.layout.unwrap(self.module(x[:, -self.layout.lookback :].contiguous()))
        return forecasts[:, None] if forecasts.ndim == 2 else forecasts[:, :1]


def find_layout(returned: Any, shape: tuple[int, ...], asked: Layout) -> tuple[Layout, tuple[str, ...]]:
    """The layout of what a module returned for input of this shape, and notes on what the user didn't say."""
    key, notes = _find_key(returned, shape, asked)
    forecasts = Layout(key=key).unwrap(returned)
    if not _is_forecast(forecasts, shape):
        raise InputError(
            f"the module returned {_described(forecasts)} for input of shape {shape}; expected {SHAPES}. "
            "The batch comes first and the variables last: set batch_first=True in recurrent and attention layers."
        )
    if asked.lookback is None and forecasts.shape != shape:
        note = f"The module forecasts from a whole window, so it got windows of {shape[1]} rows. Set that by lookback=."
        return Layout(shape[1], key), (*notes, note)
    return Layout(asked.lookback, key), notes


def _find_key(returned: Any, shape: tuple[int, ...], asked: Layout) -> tuple[Key | None, tuple[str, ...]]:
    if not isinstance(returned, tuple | list | Mapping):
        if asked.key is not None:
            raise InputError(f"output={asked.key!r} picks from a tuple or dict, but the module returned neither.")
        return None, ()
    entries = dict(returned) if isinstance(returned, Mapping) else dict(enumerate(returned))
    held = listing(f"{_described(entry)} at {key!r}" for key, entry in entries.items()) or "nothing"
    found = f"the module returned a {type(returned).__name__} that holds {held}"
    if asked.key is not None:
        if asked.key not in entries:
            raise InputError(f"{found}; there is no output={asked.key!r}.")
        return asked.key, ()
    keys = [key for key, entry in entries.items() if _is_forecast(entry, shape)]
    if not keys:
        raise InputError(f"{found}. For input of shape {shape}, a forecast is {SHAPES}.")
    if len(keys) == 1:
        return keys[0], ()
    if isinstance(returned, Mapping):
        likely = [key for key in keys if key in _FORECAST_NAMES]
    else:  # The forecast comes first by custom, but N-BEATS and its like put a rebuilt input before it.
        rebuilt = entries[keys[0]].shape == shape and (
            asked.lookback is not None or any(entries[key].shape != shape for key in keys)
        )
        likely = [] if rebuilt else keys[:1]
    if len(likely) != 1:
        raise InputError(f"{found}, and more than one could be the forecast. Say which, as in output={keys[-1]!r}.")
    return likely[0], (f"Read output {likely[0]!r} of the module as its forecast. To choose another, pass output=.",)


def _is_forecast(entry: Any, shape: tuple[int, ...]) -> bool:
    return (
        isinstance(entry, Tensor)
        and entry.is_floating_point()
        and entry.ndim in (2, 3)
        and (entry.shape[0], entry.shape[-1]) == (shape[0], shape[2])
        and entry.numel() > 0
    )


def _described(entry: Any) -> str:
    return f"shape {tuple(entry.shape)}" if isinstance(entry, Tensor) else type(entry).__name__
