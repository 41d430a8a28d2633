"""Ways to read a graph from a trained forecaster. `windows` is `(batch, time, variable)`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from controlarm.core.arrays import Floats
from controlarm.core.scores import Scores
from controlarm.methods.neural.fitting import diverged
from controlarm.methods.neural.training import cudnn_settings, same_draws

_STEP = 1e-3  # of a finite difference, as a share of the variable's size
_AGREEMENT = 0.01


def endpoint(w_in: nn.Linear, w_out: nn.Linear) -> Floats:
    """|W_out W_in|, as `(cause, effect)`."""
    return abs(_array(w_out.weight) @ _array(w_in.weight)).T


# cuDNN rounds inputs to TF32, by half as much as a step, and its recurrent layers give no gradient outside training.
@cudnn_settings(enabled=False)
def jacobian(module: nn.Module, windows: Tensor, max_lag: int) -> Scores:
    """The mean absolute derivative of each forecast by each lagged input, as `(cause, effect, lag - 1)`.

    Autograd misses any path that the module detaches, as RevIN does its window's mean. So its answer is checked.
    """
    size = windows.square().mean(dim=(0, 1)).sqrt()
    steps = _STEP * torch.where(size > 0, size, 1.0)
    if (slopes := _checked_gradients(module, windows, max_lag, steps)) is not None:
        return _scores(slopes)

    def slope(cause: int, lag: int) -> Tensor:
        nudge = torch.zeros_like(windows)
        nudge[:, -lag, cause] = steps[cause]
        return _difference(module, windows, nudge) / steps[cause]

    note = "Autograd doesn't give this module's derivative, as after a detach(), so finite differences were used."
    return _scores(_each_input(slope, windows.shape[2], max_lag), note)


def occlusion(module: nn.Module, windows: Tensor, max_lag: int) -> Scores:
    """The mean absolute change in each forecast when one lagged input is set to its variable's mean."""
    means, forecasts = windows.mean(dim=(0, 1)), _forecast(module, windows)

    def change(cause: int, lag: int) -> Tensor:
        occluded = windows.clone()
        occluded[:, -lag, cause] = means[cause]
        return _forecast(module, occluded) - forecasts

    return _scores(_each_input(change, windows.shape[2], max_lag))


BY_LAG: dict[str, Callable[..., Scores]] = {"jacobian": jacobian, "occlusion": occlusion}


def _checked_gradients(module: nn.Module, windows: Tensor, max_lag: int, steps: Tensor) -> Tensor | None:
    """Autograd's mean absolute derivatives, unless it fails or doesn't predict the effect of a random nudge."""
    nudge = torch.zeros_like(windows)
    recent = nudge[:, -max_lag:]
    recent += steps * torch.randn(recent.shape, generator=torch.Generator().manual_seed(0)).to(steps)
    inputs, slopes, predicted = windows.clone().requires_grad_(), [], []
    forecasts = same_draws(module, inputs)[:, -1].sum(dim=0)
    for forecast in forecasts:
        try:
            slope = torch.autograd.grad(forecast, inputs, retain_graph=True)[0][:, -max_lag:]
        except torch.cuda.OutOfMemoryError:
            raise  # The GPU's free memory must not decide how the scores are computed.
        except RuntimeError:  # as after `x /= std`, which overwrites what the gradient needs
            return None
        slopes.append(slope.abs().mean(dim=0).flip(0).T)
        predicted.append((slope * recent).sum(dim=(1, 2)))
    seen = _difference(module, windows, nudge)
    # The median, because in some windows the nudge crosses a kink, such as a ReLU's.
    missed = (torch.stack(predicted, dim=1) - seen).abs().mean(dim=1).median()
    return torch.stack(slopes, dim=1) if missed <= _AGREEMENT * seen.abs().mean() else None


def _each_input(effects: Callable[[int, int], Tensor], variables: int, max_lag: int) -> Tensor:
    """The mean size of `effects(cause, lag)`, which are `(batch, effect)`, as `(cause, effect, lag - 1)`."""
    means = [effects(cause, lag).abs().mean(dim=0) for cause in range(variables) for lag in range(1, max_lag + 1)]
    return torch.stack(means).view(variables, max_lag, variables).mT


def _difference(module: nn.Module, windows: Tensor, nudge: Tensor) -> Tensor:
    return (_forecast(module, windows + nudge) - _forecast(module, windows - nudge)) / 2


@torch.no_grad()
def _forecast(module: nn.Module, windows: Tensor) -> Tensor:
    return same_draws(module, windows)[:, -1]


def _scores(values: Tensor, *notes: str) -> Scores:
    if not values.isfinite().all():
        raise diverged()
    own = values.diagonal().count_nonzero()
    if len(values) > 1 and own and own == values.count_nonzero():
        notes += (
            "The module forecasts each variable from its own past alone, as DLinear and PatchTST do. "
            "So it can show a variable's own lags, but no edge between two variables.",
        )
    return Scores(_array(values.contiguous()), notes=notes)


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy()
