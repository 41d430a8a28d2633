"""`readout`: a PyTorch forecaster becomes a method."""

from collections.abc import Callable, Sequence
from typing import Any

from controlarm.core.errors import InputError, real_number, require_extra, unknown, whole_number
from controlarm.core.scores import Scores
from controlarm.methods.method import signature


def readout(
    make_module: Callable[[int], Any],
    signal: str | Callable[..., Any] | None = None,
    *,
    lookback: int | None = None,
    output: int | str | None = None,
    projections: Sequence[str] | None = None,
    fit: Callable[..., Any] | None = None,
    steps: int = 300,
    learning_rate: float = 3e-3,
    window: int = 32,
    device: str = "cpu",
) -> Callable[..., Scores]:
    """A method that trains `make_module(K)` to forecast, and reads a graph from it.

    The method carries the control `untrained`; and `linear_twin`, unless `signal` or `fit` is your own.

    Args:
        make_module: A function from the number of variables K to a fresh PyTorch module, which gets a
            `(batch, time, K)` tensor. An output of that shape predicts row `t + 1` at each `t`.
        signal: "endpoint", |W_out W_in| of the two `projections`; "jacobian" or "occlusion", both by lag; or a function
            `signal(module, windows)` of the trained module and a `(batch, time, K)` tensor, which also gets `max_lag`
            if it names it. The default is "endpoint", or "jacobian" given `lookback` and no `projections`.
        lookback: The fixed number of rows that the module reads. It then returns `(batch, horizon, K)`, whose step 0
            is the next row, or `(batch, K)`. Without it, such an output is read from windows of `window` rows.
        output: The forecast's index or key in a tuple or dict. By default it is the only entry of a forecast's shape;
            of several, a tuple's first, or a dict's "forecast" or "prediction".
        projections: The names of the input and output `nn.Linear`, such as `("w_in", "head.out")`.
        fit: Your own training loop, `fit(module, x)`, on a `(time, K)` tensor. It also gets those of `max_lag`, `seed`,
            `episode`, `intervened`, `lookback`, `steps`, `learning_rate` and `device` that it names.
        steps: Steps of AdamW on the error of the next row. Each takes 16 random windows, or 64 for a module that
            forecasts from a whole window.
        learning_rate: AdamW's constant rate.
        window: The rows in a window if there is no `lookback`: at least twice `max_lag`, and no more than the longest
            episode allows.
        device: "cpu", "cuda" or "cuda:N".
    """
    require_extra("torch", "torch", "controlarm.readout")
    from torch import nn

    from controlarm.methods.neural.signals import BY_LAG
    from controlarm.methods.neural.training import device_name
    from controlarm.methods.neural.wrapped import Readout

    if isinstance(make_module, nn.Module):
        name = type(make_module).__name__
        raise InputError(
            f"readout got an instance of {name}, but every fit needs a fresh module for its own K variables. "
            f"Pass the class, or a function such as lambda k: {name}(...)."
        )
    _check_callable("make_module", make_module, "K")
    if fit is not None:
        _check_callable("fit", fit, "module", "x")
    if signal is None:
        signal = "endpoint" if lookback is None or projections is not None else "jacobian"
    if not isinstance(signal, str):
        _check_callable("signal", signal, "module", "windows")
    elif signal not in ("endpoint", *BY_LAG):
        raise unknown("signal", signal, ["endpoint", *BY_LAG])
    return Readout(
        make_module,
        signal,
        _projection_names(projections, signal),
        fit,
        whole_number("window", window, 2),
        whole_number("steps", steps, 1),
        real_number("learning_rate", learning_rate),
        device_name(device),
        None if lookback is None else whole_number("lookback", lookback, 1),
        output if output is None or isinstance(output, str) else whole_number("output", output, 0),
    )


def _check_callable(name: str, function: Any, *arguments: str) -> None:
    try:
        signature(function).bind_partial(*arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be callable as {name}({', '.join(arguments)}): {error}.") from None


def _projection_names(projections: Any, signal: object) -> tuple[str, str] | None:
    if projections is None:
        return None
    if signal != "endpoint":
        raise InputError('projections are read by signal="endpoint" alone. Leave them out for any other signal.')
    match projections:
        case [str(first), str(second)]:
            return first, second
    raise InputError(f'projections must name two Linear layers, such as ("w_in", "w_out"), not {projections!r}.')
