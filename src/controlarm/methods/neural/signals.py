"""Ways to read a graph from a trained forecaster. `windows` is `(batch, time, variable)`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from controlarm.core.arrays import Floats


def endpoint(w_in: nn.Linear, w_out: nn.Linear) -> Floats:
    """|W_out W_in|, as `(cause, effect)`."""
    return abs(_array(w_out.weight) @ _array(w_in.weight)).T


def jacobian(module: nn.Module, windows: Tensor, max_lag: int) -> Floats:
    """The mean absolute derivative of each forecast by each lagged input, as `(cause, effect, lag - 1)`."""
    windows = windows.clone().requires_grad_()
    with torch.backends.cudnn.flags(enabled=False):  # cuDNN's recurrent layers give no gradient outside training.
        forecasts = module(windows)[:, -1].sum(dim=0)
    slopes = [torch.autograd.grad(forecast, windows, retain_graph=True)[0][:, -max_lag:] for forecast in forecasts]
    return _array(torch.stack([slope.abs().mean(dim=0).flip(0).T for slope in slopes], dim=1))


@torch.no_grad()
def occlusion(module: nn.Module, windows: Tensor, max_lag: int) -> Floats:
    """The mean absolute change in each forecast when one lagged input is set to its variable's mean."""
    k, means, forecasts = windows.shape[2], windows.mean(dim=(0, 1)), module(windows.clone())[:, -1]
    changes = torch.empty(k, k, max_lag)
    for cause in range(k):
        for lag in range(1, max_lag + 1):
            occluded = windows.clone()
            occluded[:, -lag, cause] = means[cause]
            changes[cause, :, lag - 1] = (module(occluded)[:, -1] - forecasts).abs().mean(dim=0)
    return _array(changes)


BY_LAG: dict[str, Callable[..., Floats]] = {"jacobian": jacobian, "occlusion": occlusion}


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy()
