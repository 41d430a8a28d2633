"""Looking into a user's module: finding its forecast and its two projections, and checking that it is sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from controlarm.core.errors import InputError, unknown
from controlarm.core.text import listing
from controlarm.methods.neural.fitting import diverged
from controlarm.methods.neural.training import same_draws

_BATCH = 16
_ROUNDING = 1e-4  # A change under this share of the largest output, as from a convolution by FFT, is no leak.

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


@torch.no_grad()
def check_fresh(model: Model, device: torch.device) -> Model:
    """The model with its layout filled in. It is refused if it uses other windows, or the row that it forecasts."""
    x, _ = _inputs(model, device)
    layout, notes = find_layout(_output(model.module.eval(), x), tuple(x.shape), model.layout)
    model = replace(model, layout=layout, notes=notes)
    _refuse_leaks(model, device)
    return model


@torch.no_grad()
def check_trained(model: Model, device: torch.device) -> None:
    """Probe again, as a branch that started at 0 could have hidden a leak. Leaves the module in evaluation mode."""
    if not all(parameter.isfinite().all() for parameter in model.module.eval().parameters()):
        raise diverged()
    _refuse_leaks(model, device)
    if model.layout.lookback is None or model.rows < 4:
        return
    # Reordering the inner rows keeps the window's mean, spread and last value, by which a module may normalise.
    x, _ = _inputs(model, device)
    moved = _moved(model, x, torch.cat([x[:, :1], x[:, 1:-1].flip(1), x[:, -1:]], dim=1))
    if moved.shape == x.shape and moved.any() and not moved[:, 0].any():
        raise InputError(
            "with lookback=, step 0 of the output is the row after the window, but this module's step 0 ignores "
            "the order of the window's rows. If its output t forecasts row t + 1, return output[:, -1]."
        )


def _refuse_leaks(model: Model, device: torch.device) -> None:
    (x, other), rows = _inputs(model, device), model.rows
    # A layer that takes the batch for time leaves the first window alone, so the last is tried too.
    for kept in (0, -1):
        changed = other.clone()
        changed[kept] = x[kept]
        if _moved(model, x, changed)[kept].any():
            raise InputError(
                "the module mixes the windows of a batch: changing the others changed its output for one of them. "
                "Its input is (batch, time, K): set batch_first=True in recurrent and attention layers."
            )
    for cut in () if model.layout.lookback else sorted({1, rows // 2, rows - 1} - {0, rows}):
        if _moved(model, x, torch.cat([x[:, :cut], other[:, cut:]], dim=1))[:, :cut].any():
            raise InputError(
                f"the module peeks at the future: changing rows {cut} and later changed its output for earlier rows. "
                f"If its output is the {rows} rows after the window, pass lookback={rows}. If output t forecasts row "
                "t + 1, mask attention and pad convolutions on the left; or, if it normalises over its window, "
                "return only the last output, output[:, -1]."
            )


def _inputs(model: Model, device: torch.device) -> Tensor:
    """Two random batches. One as long as the window would hide a module that takes the batch for time."""
    shape = (2, _BATCH + (model.rows == _BATCH), model.rows, model.variables)
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32).to(device)


def _moved(model: Model, x: Tensor, changed: Tensor) -> Tensor:
    """Which forecasts differ between two inputs."""
    before, after = (model.layout.unwrap(_output(model.module, each)).clone() for each in (x, changed))
    return (after - before).abs() > _ROUNDING * before.abs().max()


def _output(module: nn.Module, x: Tensor) -> Any:
    try:
        return same_draws(module, x)
    except torch.cuda.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        advice = (
            "If forward takes more arguments, wrap it in a module that supplies them, as examples/informer.py does."
            if isinstance(error, TypeError)
            else "Make new tensors with device=x.device, and keep constant ones by register_buffer."
            if "device" in str(error)
            else "If it needs a fixed number of rows, pass that as lookback=."
        )
        raise InputError(
            f"the module failed on input of shape {tuple(x.shape)} ({cause}). It gets one (batch, time, K) tensor. "
            + advice
        ) from error


def find_projections(module: nn.Module, variables: int) -> tuple[str, str]:
    """The names of the only Linear from the variables and of the only one to them."""
    layers = _linear_layers(module)
    ins = [name for name, layer in layers.items() if layer.in_features == variables]
    outs = [name for name, layer in layers.items() if layer.out_features == variables]
    if len(ins) == len(outs) == 1 and ins != outs:
        return ins[0], outs[0]
    ins_text, outs_text = (listing(f'"{name}"' for name in names) or "none" for names in (ins, outs))
    raise InputError(
        f'the "endpoint" signal can\'t tell its two projections. Linear layers from the {variables} variables: '
        f'{ins_text}; to them: {outs_text}. Pass projections=(input, output), or use signal="jacobian".'
    )


def get_projections(module: nn.Module, names: tuple[str, str], variables: int) -> tuple[nn.Linear, nn.Linear]:
    """The Linear layers of these dotted names, refused unless W_out W_in is `(variables, variables)`."""
    layers = _linear_layers(module)
    for name in names:
        if name not in layers:
            raise unknown("Linear layer", name, layers)
    w_in, w_out = (layers[name] for name in names)
    if (w_in.in_features, w_in.out_features, w_out.out_features) != (variables, w_out.in_features, variables):
        raise InputError(
            f'"{names[0]}" maps {w_in.in_features} to {w_in.out_features} and "{names[1]}" maps {w_out.in_features} to '
            f"{w_out.out_features}, but W_out W_in needs {variables} to some width and that width back to {variables}. "
            'Name the input projection first, or use signal="jacobian".'
        )
    return w_in, w_out


def _linear_layers(module: nn.Module) -> dict[str, nn.Linear]:
    return {name: part for name, part in module.named_modules(remove_duplicate=False) if isinstance(part, nn.Linear)}
