"""Checks on a user's module, and finding its two projections."""

import torch
from torch import Tensor, nn

from controlarm.core.errors import InputError, unknown
from controlarm.core.text import listing

_CONTRACT = "a module must map (batch, time, K) to (batch, time, K)"


@torch.no_grad()
def check_forecaster(module: nn.Module, shape: tuple[int, int, int], device: torch.device) -> None:
    """Refuse a module whose output for inputs of this shape has another shape, or uses later rows or other windows."""
    x, other = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32).to(device)
    module.eval()
    expected = _output(module, x)
    rows = shape[1]
    tolerance = 1e-4 * expected.abs().max()  # Rounding, as in a convolution by FFT, is no leak.
    if (_output(module, torch.cat([x[:1], other[1:]])) - expected)[0].abs().max() > tolerance:
        raise InputError(
            "the module mixes the windows of a batch: changing the others changed its output for the first. "
            "Its input is (batch, time, K): set batch_first=True in recurrent and attention layers."
        )
    for cut in sorted({1, rows // 2, rows - 1} - {0, rows}):
        changed = _output(module, torch.cat([x[:, :cut], other[:, cut:]], dim=1))
        if (changed - expected)[:, :cut].abs().max() > tolerance:
            raise InputError(
                f"the module peeks at the future: changing rows {cut} and later changed its output for earlier rows. "
                "Output t may use rows up to t: mask attention, pad convolutions on the left, normalise row by row."
            )


def _output(module: nn.Module, x: Tensor) -> Tensor:
    try:
        # A module that draws random numbers gets the same ones each time.
        with torch.random.fork_rng([x.device] if x.is_cuda else []):
            output = module(x.clone())
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise InputError(f"the module failed on input of shape {tuple(x.shape)} ({cause}); {_CONTRACT}.") from error
    if not isinstance(output, Tensor):
        raise InputError(f"the module returned {type(output).__name__}; {_CONTRACT}. Return the forecasts alone.")
    if output.shape != x.shape:
        raise InputError(
            f"the module returned shape {tuple(output.shape)} for input of shape {tuple(x.shape)}; {_CONTRACT}. "
            "Return a forecast of the next row at every time."
        )
    return output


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
