"""The built-in sequence models: a core between two projections, read out as |W_out W_in|."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib.util import find_spec

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError, unknown, whole_number
from controlarm.core.scores import Scores
from controlarm.methods.neural.fitting import finish, training_length, training_series
from controlarm.methods.neural.mamba import GAIN, Block, Scan, parallel_scan
from controlarm.methods.neural.replay import train_by_replay
from controlarm.methods.neural.signals import endpoint
from controlarm.methods.neural.training import Training, WindowedForecaster, find_device, seeded, train


@dataclass(frozen=True)
class Recipe:
    """A size of network. The fields after `training` are Mamba's alone: the others train at a constant rate."""

    width: int
    training: Training
    blocks: int
    state: int
    dropout: float
    cosine: int | None = None  # The steps over which the rate decays, if not all of them.
    scan: Scan = parallel_scan  # off the CPU

    def training_of(self, name: str, steps: int | None = None) -> Training:
        steps = self.training.steps if steps is None else whole_number("steps", steps, 1)
        return replace(self.training, steps=steps, cosine=(self.cosine or steps) if name == "mamba" else None)


RECIPES = {
    "quick": Recipe(32, Training(steps=100, learning_rate=1e-2, batch=16, window=32), blocks=1, state=8, dropout=0.5),
    "paper": Recipe(
        64, Training(steps=150, learning_rate=1e-3, batch=32, window=200), blocks=4, state=16, dropout=0.1, cosine=100
    ),
}


class _Lstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.LSTM(width, width, num_layers=2, batch_first=True)

    def forward(self, h: Tensor) -> Tensor:
        return self.layers(h)[0]


class _Transformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, batch_first=True)

    def forward(self, h: Tensor) -> Tensor:
        future = torch.ones(h.shape[1], h.shape[1], dtype=torch.bool, device=h.device).triu(1)
        # CUDA's fused attention adds up its gradient in no fixed order.
        with nullcontext() if h.is_cpu else sdpa_kernel(SDPBackend.MATH):
            return self.block(h, src_mask=future, is_causal=True)


CORES: dict[str, Callable[[Recipe], nn.Module]] = {
    "mamba": lambda r: nn.Sequential(*(Block(r.width, r.state, r.dropout, r.scan) for _ in range(r.blocks))),
    "linear": lambda r: nn.Identity(),
    "mlp": lambda r: nn.Sequential(*(part for _ in range(4) for part in (nn.Linear(r.width, r.width), nn.ReLU()))),
    "lstm": lambda r: _Lstm(r.width),
    "transformer": lambda r: _Transformer(r.width),
}


class Network(nn.Module):
    """The network of this name. The projections are drawn first, so that a twin starts from the same ones."""

    def __init__(self, name: str, variables: int, recipe: Recipe, twin: bool = False) -> None:
        super().__init__()
        self.w_in, self.w_out = nn.Linear(variables, recipe.width), nn.Linear(recipe.width, variables)
        if name == "mamba":
            for projection in (self.w_in, self.w_out):
                nn.init.xavier_uniform_(projection.weight, GAIN)
        self.core = CORES["linear" if twin else name](recipe)

    def forward(self, x: Tensor) -> Tensor:
        return self.w_out(self.core(self.w_in(x)))


def _scan(experimental: object, name: str, device: torch.device) -> Scan:
    """The scan that `experimental_cuda` asks for. The switch is refused where it can't be followed."""
    if not isinstance(experimental, bool):
        raise InputError(f"experimental_cuda must be True or False, not {experimental!r}.")
    if experimental and device.type != "cuda":
        raise InputError('experimental_cuda is for a GPU. Give device="cuda" too, or leave it out.')
    if not experimental or name != "mamba":
        return parallel_scan
    if not find_spec("triton"):
        raise InputError("experimental_cuda needs the package triton for mamba. Install it, or leave the switch out.")
    from controlarm.methods.neural.triton_scan import triton_scan

    return triton_scan


def _method(name: str, *, twin: bool = False, trained: bool = True) -> Callable[..., Scores]:
    def method(
        x: Floats,
        max_lag: int,
        *,
        seed: int = 0,
        episode: Indices | None = None,
        intervened: Mask | None = None,
        size: str = "quick",
        steps: int | None = None,
        device: str = "cpu",
        experimental_cuda: bool = False,
    ) -> Scores:
        """|W_out W_in| of the network at this `size`, "quick" or "paper". `steps` overrides the size's own.

        `experimental_cuda` replays the training step as a CUDA graph, with Mamba's scan as a Triton kernel. Neither
        has been run on a GPU.
        """
        if not isinstance(size, str) or size not in RECIPES:
            raise unknown("size", size, RECIPES)
        series, where, recipe = training_series(x, max_lag, episode, intervened), find_device(device), RECIPES[size]
        training, recipe = recipe.training_of(name, steps), replace(recipe, scan=_scan(experimental_cuda, name, where))
        with seeded(seed, where), torch.enable_grad():
            network = Network(name, series.variables, recipe, twin).to(where, torch.float32)
            if trained:
                (train_by_replay if experimental_cuda else train)(
                    network, training.batches(series, seed), training, where
                )
        forecaster = WindowedForecaster(network.eval(), training_length(series, training.window), seed, where)
        return finish(endpoint(network.w_in, network.w_out), forecaster, series, max_lag, trained=trained)

    # With these names, pickle finds the function as an attribute of this module.
    method.__name__ = method.__qualname__ = name + (".linear_twin" if twin else "" if trained else ".untrained")
    return method


def _with_controls(name: str) -> Callable[..., Scores]:
    method = _method(name)
    vars(method)["untrained"] = _method(name, trained=False)
    if name != "linear":
        vars(method)["linear_twin"] = _method(name, twin=True)
    return method


mamba = _with_controls("mamba")
linear = _with_controls("linear")
mlp = _with_controls("mlp")
lstm = _with_controls("lstm")
transformer = _with_controls("transformer")
