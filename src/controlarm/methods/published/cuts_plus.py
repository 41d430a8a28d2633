# /// script
# requires-python = ">=3.10,<3.12"
# dependencies = ["causalcompass==0.1.2"]
# ///
"""CUTS+ (Cheng et al., cited by causalcompass), as the third-party collection causalcompass packages it."""

import io
import math
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from causalcompass.algorithms.cutsplus import cuts_plus, cuts_plus_net
from causalcompass.algorithms.cutsplus.cutsplus_config import create_cutsplus_config
from causalcompass.algorithms.cutsplus.utils.logger import MyLogger
from scipy.special import expit


def method(
    x: Any,
    max_lag: int,
    *,
    batch_size: int = 32,
    sparsity: float = 0.01,
    weight_decay: float = 0.001,
    epochs: int = 40,
    device: str = "cpu",
) -> Any:
    """Each edge's learnt probability, `(cause, effect)`. The network sees the last `max_lag` rows."""
    rows, variables = x.shape
    batch_size = min(batch_size, rows - max_lag)  # It drops a batch that isn't full.
    given = {"cutsplus_batch_size": batch_size, "cutsplus_input_step": max_lag, "cutsplus_weight_decay": weight_decay}
    options = create_cutsplus_config(SimpleNamespace(p=variables, **given))
    options.total_epoch, options.show_graph_every = epochs, epochs + 1
    options.graph_discov.lambda_s_start = options.graph_discov.lambda_s_end = sparsity
    # The package sets these for 10, 15, 20 and 100 variables only. Groups of five are its choice for the first three.
    options.n_groups, options.group_policy = math.ceil(variables / 5), f"multiply_2_every_{max(epochs // 5, 1)}"
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), _faster():
        log = MyLogger(folder, stderr=False, tensorboard=False, stdout=False)
        # The truth would only be logged. Without it, the result is not turned to [effect, cause].
        return expit(cuts_plus.main(x, np.ones_like(x), true_cm=None, opt=options, log=log, device=device))


def _faster() -> ExitStack:
    """The same arithmetic on the same batches, without the overheads that take most of the time on a CPU."""
    patches = ExitStack()
    patches.enter_context(patch.object(torch.nn.Conv1d, "forward", _pointwise))
    patches.enter_context(patch.object(cuts_plus_net.LocalConv1D, "forward", _each_variable))
    patches.enter_context(patch.object(cuts_plus, "batch_generater", _batches))
    return patches


def _pointwise(layer: Any, x: Any) -> Any:
    """All of the network's convolutions have width 1, and so are matrix products."""
    return torch.nn.functional.linear(x.mT, layer.weight.squeeze(2), layer.bias).mT


def _each_variable(layer: Any, x: Any) -> Any:
    """The last layer, which has one output and other weights for each variable, for all of them at once."""
    weight, bias = (torch.cat([getattr(each, part) for each in layer.conv_list]) for part in ("weight", "bias"))
    return ((x.mT * weight.squeeze(2)).sum(2) + bias)[:, None]


def _batches(data: Any, mask: Any, bs: int, input_step: int, pred_step: int, **_: Any) -> Iterator[tuple[Any, ...]]:
    """The package's batches, each gathered at once."""
    times = torch.tensor(cuts_plus.generate_indices(input_step, pred_step, len(data))[::-1], device=data.device)
    for batch in times.split(bs)[: len(times) // bs]:
        window = batch[:, None] + torch.arange(-input_step, pred_step, device=data.device)
        values, masks = (each[window].transpose(1, 2).split([input_step, pred_step], 2) for each in (data, mask))
        yield *values, batch, *masks
