"""One training loop for the built-in networks and for users' own: next-step squared error on random windows."""

import math
import random
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from controlarm.core.arrays import Floats
from controlarm.core.errors import InputError
from controlarm.core.seeds import derive_seed
from controlarm.core.series import Series
from controlarm.core.text import count
from controlarm.methods.neural.adamw import GRADIENT, MAX_NORM, WEIGHT_DECAY, WEIGHTS, adamw_step, new_state
from controlarm.methods.neural.fitting import Batch, covering_windows, diverged, training_batches

# Called with a loss, the number of the step and a learning rate. False if the gradient isn't finite.
Optimiser = Callable[[Tensor, int, float], bool]


@dataclass(frozen=True)
class Training:
    """`steps` of `batch` windows. With `cosine`, the rate follows half a cosine wave to 0 at that step."""

    steps: int
    learning_rate: float
    batch: int
    window: int
    cosine: int | None = None

    def rate(self, step: int) -> float:
        return self.learning_rate * ((1 + math.cos(math.pi * step / self.cosine)) / 2 if self.cosine else 1)

    def batches(self, series: Series, seed: int) -> Iterator[Batch]:
        return training_batches(series, self.window, self.batch, seed)


def device_name(name: object) -> str:
    """`name` as text, refused unless it names the CPU or a CUDA device, here or on a worker."""
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", str(name)):
        raise InputError(f'device must be "cpu", "cuda" or "cuda:N", not {name!r}.')
    return str(name)


def find_device(name: object) -> torch.device:
    """The device of this name, refused unless it is present."""
    device = torch.device(device_name(name))
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(
            f'device "{name}" is not available: PyTorch {torch.__version__} finds {count(found, "CUDA device")}. '
            'Use device="cpu", or a CUDA build of PyTorch on a machine with a GPU.'
        )
    return device


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators that a module may draw from, and make cuDNN repeatable, until the end."""
    start, cuda = derive_seed("network", seed), [device] if device.type == "cuda" else []
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(cuda), cudnn_settings(deterministic=True, benchmark=False):
        random.seed(start)
        np.random.seed(start)  # noqa: NPY002
        torch.default_generator.manual_seed(start)
        if cuda:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(start)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def cudnn_settings(**settings: bool) -> Iterator[None]:
    """Change these alone. `cudnn.flags` resets all the others, and fails if the user has set an `fp32_precision`."""
    with ExitStack() as stack:
        for name, value in settings.items():
            stack.callback(setattr, torch.backends.cudnn, name, getattr(torch.backends.cudnn, name))
            setattr(torch.backends.cudnn, name, value)
        yield


def same_draws(module: nn.Module, x: Tensor) -> Any:
    """The module's output for a copy of `x`. If it draws from PyTorch's generator, each call draws the same."""
    with torch.random.fork_rng([x.device] if x.is_cuda else []):
        return module(x.clone())


def train(module: nn.Module, batches: Iterator[Batch], training: Training, device: torch.device) -> None:
    """Train `module`, which is on `device`, in place."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    if not parameters:
        raise InputError("the module has no parameter to train. If it learns in another way, pass your own fit.")
    plain = all(parameter.device.type == "cpu" and parameter.dtype == torch.float32 for parameter in parameters)
    optimiser = flat_optimiser(parameters) if plain else torch_optimiser(parameters)
    step = stepper(module.train(), optimiser, batches, training, device)
    for _ in range(training.steps):
        step()


def stepper(
    module: nn.Module, descend: Optimiser, batches: Iterator[Batch], training: Training, device: torch.device
) -> Callable[[], None]:
    """A function that takes the next step of training."""
    numbered = enumerate(batches)

    def step() -> None:
        number, batch = next(numbered)
        loss = squared_error(module, *(torch.from_numpy(part).to(device) for part in batch))
        if not descend(loss, number, training.rate(number)):
            raise diverged()

    return step


def squared_error(module: nn.Module, inputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    errors = module(inputs) - targets
    return (errors * errors * weights).sum()


def flat_optimiser(parameters: list[nn.Parameter]) -> Optimiser:
    """Move CPU parameters into one array, and step it in one kernel: for a small model, PyTorch's takes longer than
    the gradient does."""
    sizes = [parameter.numel() for parameter in parameters]
    state = new_state(sum(sizes))
    weights, gradients = (torch.from_numpy(state[row, : sum(sizes)]).split(sizes) for row in (WEIGHTS, GRADIENT))
    for parameter, weight, gradient in zip(parameters, weights, gradients, strict=True):
        parameter.data = weight.view(parameter.shape).copy_(parameter.detach())
        parameter.grad = gradient.view(parameter.shape)

    def descend(loss: Tensor, step: int, rate: float) -> bool:
        state[GRADIENT] = 0
        loss.backward()
        return adamw_step(state, step, rate)

    return descend


def torch_optimiser(parameters: list[nn.Parameter]) -> Optimiser:
    """The same steps for any device and type."""
    adamw = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY)

    def descend(loss: Tensor, step: int, rate: float) -> bool:
        adamw.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(parameters, MAX_NORM)
        adamw.param_groups[0]["lr"] = rate
        adamw.step()
        return bool(norm.isfinite())

    return descend


@dataclass(frozen=True, eq=False)
class WindowedForecaster:
    """One-step forecasts from windows no longer than those that the module was trained on."""

    module: nn.Module
    length: int
    seed: int
    device: torch.device

    def __call__(self, x: Floats) -> Floats:
        rows, places = covering_windows(len(x), self.length)
        series = torch.tensor(np.ascontiguousarray(x), dtype=torch.float32, device=self.device)
        with torch.no_grad(), seeded(self.seed, self.device):
            parts = [self.module(series[part]) for part in torch.from_numpy(rows).split(max(1, 8192 // self.length))]
        return torch.cat(parts).flatten(0, 1).cpu().double().numpy()[places]
